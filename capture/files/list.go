// Package files finds the files that hold traffic, opens them, and accounts for those that cannot be read.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/woulddeny/woulddeny/capture/internal/bucket"
)

// Stdin is the path that stands for [Options.Stdin].
const Stdin = "-"

// File is one source of traffic.
type File struct {
	Path string
	// Size is the number of bytes that a local file had when it was found.
	Size int64
	// InFolder says that the user named the folder, not this file.
	InFolder bool
	// Hidden says that it is, or lies in, a hidden entry of that folder. It is counted, but not read.
	Hidden bool
	// Drained, if set, has all that a pipe gave, and is read in its place.
	Drained *os.File
	// Object is set if the file lies in a bucket.
	Object *bucket.Object
}

// List finds the files that paths name, each once, and their total size.
// Of the hidden entries in a folder, it lists only the files that look like traffic.
func List(ctx context.Context, paths []string) (files []File, size int64, err error) {
	list := listing{seen: map[string]bool{}}
	for _, path := range paths {
		if err := list.addNamed(ctx, path); err != nil {
			return nil, 0, err
		}
		if len(list.files) == 0 {
			return nil, 0, fmt.Errorf("%s: the folder has no files, hidden ones aside", path)
		}
	}
	// These come last, since another path may name them, or a visible link lead to them.
	for _, path := range list.hidden {
		list.addHidden(path)
	}
	return list.files, list.size, nil
}

type listing struct {
	files  []File
	size   int64
	seen   map[string]bool
	hidden []string
}

func (l *listing) addNamed(ctx context.Context, path string) error {
	if !bucket.IsURL(path) {
		return l.add(File{Path: path})
	}
	// An object appears only once it is whole, so one with a hidden name is read like any other.
	objects, err := bucket.List(ctx, path)
	for _, object := range objects {
		if !l.seen[object.Place] {
			l.seen[object.Place] = true
			l.files = append(l.files, File{Path: object.URL, InFolder: object.InFolder, Object: &object})
			l.size += object.Size
		}
	}
	return err
}

func (l *listing) add(file File) error {
	name := canonical(file.Path)
	if l.seen[name] {
		return nil
	}
	l.seen[name] = true
	if file.Path == Stdin {
		l.files = append(l.files, File{Path: Stdin})
		return nil
	}
	info, err := os.Stat(file.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such file or folder", file.Path)
	case err != nil:
		return err
	case info.IsDir():
		return l.addFolder(file.Path)
	case !file.InFolder || info.Mode().IsRegular(): // a pipe is read only if the user names it
		file.Size = info.Size()
		l.files = append(l.files, file)
		l.size += info.Size()
	}
	return nil
}

func (l *listing) addFolder(path string) error {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		inside := filepath.Join(path, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			l.hidden = append(l.hidden, inside)
		} else {
			err = errors.Join(err, l.add(File{Path: inside, InFolder: true}))
		}
	}
	return err
}

// canonical is the same for every way of naming a file.
func canonical(path string) string {
	if path == Stdin {
		return "stdin"
	}
	if bucket.IsURL(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
