package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// The limits of one policy, whose texts are stored with each run and sent to workers and proxies.
const (
	mostFiles = 1000
	mostBytes = 4 << 20
)

// Paths splits what names a policy into its files and folders. Commas separate them, unless the whole is a path that
// exists.
func Paths(list string) []string {
	if _, err := os.Stat(list); err == nil {
		return []string{list}
	}
	var paths []string
	for path := range strings.SplitSeq(list, ",") {
		paths = append(paths, expandHome(strings.TrimSpace(path)))
	}
	return paths
}

// expandHome does what a shell does not do after a comma or an equals sign.
func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil || path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	return filepath.Join(home, path[1:])
}

// readSources reads the files of a list in its order, each once.
func readSources(list string) ([]engine.Source, error) {
	var sources []engine.Source
	size := 0
	for _, path := range Paths(list) {
		if path == "" {
			return nil, fmt.Errorf("%q has an empty name; write a policy's files as a.json,b.json, without spaces",
				list)
		}
		files, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			isFile := func(s engine.Source) bool { return filepath.Clean(s.File) == filepath.Clean(file) }
			if slices.ContainsFunc(sources, isFile) {
				continue
			}
			read, err := sourcesIn(file, path)
			if err != nil {
				return nil, err
			}
			sources = append(sources, read...)
			for _, source := range read {
				size += len(source.Text)
			}
			if len(sources) > mostFiles || size > mostBytes {
				return nil, fmt.Errorf("%s: a policy has at most 1,000 files and 4 MiB", list)
			}
		}
	}
	// Links go last, since the first file names the policy and is stored by its name and text alone.
	linked := slices.DeleteFunc(slices.Clone(sources), func(s engine.Source) bool { return !s.Linked })
	if len(linked) > 0 && len(linked) == len(sources) {
		return nil, fmt.Errorf("%s is a symbolic link, which Gemini CLI passes over, so %s has no policy; "+
			"replace the link with a copy, or name the file itself", linked[0].File, list)
	}
	return append(slices.DeleteFunc(sources, func(s engine.Source) bool { return s.Linked }), linked...), nil
}

// filesAt is the file at a path, or the policy's files in the folder there.
func filesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return []string{path}, nil // reading it tells so
	case err != nil:
		return nil, err
	case info.IsDir():
		return filesInFolder(path)
	}
	return []string{path}, nil
}

// sourcesIn is the file itself, or those that it holds if it is a bundle.
func sourcesIn(file, path string) ([]engine.Source, error) {
	if isBundle(file) {
		return readBundle(file)
	}
	source, err := readSource(file, path)
	return []engine.Source{source}, err
}

// readSource reads a file that the user has named by path, which may be a folder above it.
func readSource(file, path string) (engine.Source, error) {
	if file != path && isUnfollowedLink(file) {
		return engine.Source{File: file, Linked: true}, nil
	}
	text, err := textfile.Read(file, textfile.Limit)
	if err != nil {
		return engine.Source{}, err
	}
	source := engine.Source{File: file, Text: text}
	if file != path && isRegoData(file) {
		return underItsFolder(source, path)
	}
	return source, nil
}
