// Package stamp notes what was read from the disk, so that a later process can tell whether it would read the same.
//
// A stamp is a hash of the very bytes that a reader was given. Sizes and times of files would be quicker to compare,
// but they can stay the same when the content does not.
package stamp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

// A Stamp is what was found under one name.
type Stamp struct {
	// Folder, if set, is the folder that Name may not lead out of.
	Folder, Name string
	// Pattern says that Name is one, and that it was only asked whether anything matches it.
	Pattern bool
	Found   bool
	// Hash is of the first Size bytes, and AtEnd says that the reader saw that no more follow.
	Size  int64
	Hash  xxh3.Uint128
	AtEnd bool
}

// A Set collects stamps, and is safe for concurrent use. The nil Set gives the same access to files, and notes nothing.
type Set struct {
	mutex   sync.Mutex
	stamps  []Stamp
	spoiled bool
}

// Stamps lists what was found in the files that have been closed. It is not ok if that does not cover all reading.
func (s *Set) Stamps() (_ []Stamp, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.stamps), !s.spoiled
}

// Spoil notes reading that no stamp can stand for, such as that of a pipe, or reading that may go better next time.
func (s *Set) Spoil() {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.spoiled = true
}

func (s *Set) add(stamp Stamp) {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stamps = append(s.stamps, stamp)
}

// Open opens a regular file.
func (s *Set) Open(path string) (io.ReadCloser, error) { return s.OpenIn("", path) }

// OpenIn opens a regular file in or below a folder, whatever its name and links say. Its absence is noted too.
func (s *Set) OpenIn(folder, name string) (io.ReadCloser, error) {
	stamp := Stamp{Folder: folder, Name: name}
	file, err := stamp.open()
	if err != nil {
		s.add(stamp)
		return nil, err
	}
	if s == nil {
		return file, nil
	}
	stamp.Found = true
	return &stamping{set: s, file: file, stamp: stamp, hash: xxh3.New()}, nil
}

// Has reports whether anything in or below a folder matches a pattern of [fs.Glob].
func (s *Set) Has(folder, pattern string) bool {
	stamp := Stamp{Folder: folder, Name: pattern, Pattern: true}
	stamp.Found = stamp.matches()
	s.add(stamp)
	return stamp.Found
}

func (s Stamp) matches() bool {
	found, _ := fs.Glob(os.DirFS(s.Folder), s.Name) // a name that is no pattern finds nothing
	return len(found) > 0
}

var errNotRegular = errors.New("not a regular file")

// open looks first, since opening a pipe would wait for a writer.
func (s Stamp) open() (*os.File, error) {
	path := s.Name
	if s.Folder != "" {
		path = filepath.Join(s.Folder, s.Name)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	if s.Folder == "" {
		return os.Open(path)
	}
	return os.OpenInRoot(s.Folder, s.Name)
}

// A stamping is a file that hashes what is read from it.
type stamping struct {
	set   *Set
	file  *os.File
	stamp Stamp
	hash  *xxh3.Hasher
}

func (f *stamping) Read(p []byte) (int, error) {
	// A reader that met the end in the middle of a line must not go on into what was written since:
	// the stamp would then fit the whole file, and the reading would not.
	if f.stamp.AtEnd {
		return 0, io.EOF
	}
	n, err := f.file.Read(p)
	_, _ = f.hash.Write(p[:n])
	f.stamp.Size += int64(n)
	f.stamp.AtEnd = errors.Is(err, io.EOF)
	if err != nil && !f.stamp.AtEnd {
		f.set.Spoil()
	}
	return n, err
}

func (f *stamping) Close() error {
	f.stamp.Hash = f.hash.Sum128()
	f.set.add(f.stamp)
	return f.file.Close()
}

// Hold reports whether the disk still has all that the stamps say.
func Hold(ctx context.Context, stamps []Stamp) bool {
	buffer := make([]byte, 128<<10)
	for _, stamp := range stamps {
		if !stamp.holds(ctx, buffer) {
			return false
		}
	}
	return true
}

func (s Stamp) holds(ctx context.Context, buffer []byte) bool {
	if s.Pattern {
		return s.matches() == s.Found
	}
	file, err := s.open()
	if err != nil {
		return !s.Found
	}
	defer file.Close()
	if !s.Found {
		return false
	}
	hash := xxh3.New()
	for left := s.Size; left > 0; {
		part := buffer[:min(left, int64(len(buffer)))]
		if _, err := io.ReadFull(file, part); err != nil || ctx.Err() != nil {
			return false
		}
		_, _ = hash.Write(part)
		left -= int64(len(part))
	}
	_, err = file.Read(buffer[:1])
	return hash.Sum128() == s.Hash && (!s.AtEnd || errors.Is(err, io.EOF))
}
