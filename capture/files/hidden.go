package files

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

var errHidden = errors.New("it looks like traffic, but is hidden and was not read; " +
	"name it or its hidden folder too, or move it away")

// toolFolders belong to programs that keep no traffic there, or only copies.
var toolFolders = strings.Fields(`.git .hg .svn .woulddeny .venv .tox .cache .mypy_cache .ruff_cache .pytest_cache
	.ipynb_checkpoints .idea .vscode node_modules`)

// addHidden lists the files in or below a hidden entry that look like traffic. They are not read, since hidden files
// are often half-written copies, but to leave them out in silence could earn a GO.
func (l *listing) addHidden(root string) {
	// An entry that cannot be opened was never asked for, so it is no error.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && slices.Contains(toolFolders, entry.Name()) {
			return fs.SkipDir
		}
		if name := canonical(path); !l.seen[name] && looksLikeTraffic(path) {
			l.seen[name] = true
			l.files = append(l.files, File{Path: path, InFolder: true, Hidden: true})
		}
		return nil
	})
}

func looksLikeTraffic(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || isSideFile(path) {
		return false
	}
	// macOS keeps a file's attributes in ._NAME, and Vim its edits in .NAME.swp.
	if strings.HasPrefix(filepath.Base(path), "._") || filepath.Ext(path) == ".swp" {
		return false
	}
	if slices.Contains(trafficExtensions, extension(path)) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	plain, err := decompress(bufio.NewReader(file))
	if err != nil {
		return false
	}
	defer plain.Close()
	head := Options{}.input(plain, reader.BufferSize).Head()
	// Hidden JSON and scripts are mostly settings, with commands that have not run.
	isProse := slices.Contains(proseExtensions, extension(path)) || extension(path) == ".log"
	return !isDocument(path, head) && formats.Recognised(head) || isProse && isAgentLog(path, head)
}
