package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// A segment is sent in one piece. It is no larger than this unless it is a single line.
const segmentSize = 4 << 20

// The files of a folder. Sealed segments are numbered in the order of sending.
const (
	tailName    = "tail"
	droppedName = "dropped"
	sealedExt   = ".jsonl"
)

// A Spool is a folder that keeps call records until their destination has them.
//
// All processes on a folder append to one file and one of them sends at a time, so records stay in order even when
// a client starts a proxy for each call. Delivery is at least once. Records that do not fit are counted, and the
// count is sent as a [DroppedLine].
type Spool struct {
	dir   string
	limit int64
}

// OpenSpool makes the folder if need be. It will hold at most limit bytes of records.
func OpenSpool(dir string, limit int64) (*Spool, error) {
	s := &Spool{dir: dir, limit: limit}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = errors.Join(os.Chmod(dir, 0o700), os.WriteFile(s.path(".gitignore"), []byte("*\n"), 0o600))
	}
	return s, err
}

const droppedLine = "{\"dropped\":%d}\n"

// DroppedLine is the line that stands among call records for n calls that could not be recorded.
func DroppedLine(n int) []byte { return fmt.Appendf(nil, droppedLine, n) }

func (s *Spool) path(name string) string { return filepath.Join(s.dir, name) }

// locked runs do with the folder to itself. The kernel frees the lock of a process that dies.
func (s *Spool) locked(do func() error) error {
	lock := flock.New(s.path("write.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// Append stores whole lines, and a count of others that were lost before they got here.
// It returns how many of the lines did not fit. After an error, none of this is certain.
func (s *Spool) Append(lines []byte, lost int) (overflow int, err error) {
	err = s.locked(func() error {
		_, used, err := s.list()
		if err != nil {
			return err
		}
		fits := wholeLines(lines, s.limit-used)
		overflow = bytes.Count(lines[len(fits):], []byte("\n"))
		for len(fits) > 0 {
			piece := wholeLines(fits, segmentSize)
			if len(piece) == 0 {
				piece = fits[:bytes.IndexByte(fits, '\n')+1]
			}
			if err := s.write(piece); err != nil {
				return err
			}
			fits = fits[len(piece):]
		}
		return s.addDropped(lost + overflow)
	})
	return overflow, err
}

// wholeLines is as many of the first lines as fit in size.
func wholeLines(lines []byte, size int64) []byte {
	lines = lines[:max(0, min(size, int64(len(lines))))]
	return lines[:bytes.LastIndexByte(lines, '\n')+1]
}

func (s *Spool) write(piece []byte) error {
	size, whole := s.tail()
	// Nothing may follow the half line that a crash has left.
	if size > 0 && (!whole || size+int64(len(piece)) > segmentSize) {
		if err := s.seal(tailName); err != nil {
			return err
		}
		size = 0
	}
	file, err := os.OpenFile(s.path(tailName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(piece); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	return file.Sync()
}

// tail reports the size of the open segment, and whether it ends with a whole line.
func (s *Spool) tail() (size int64, whole bool) {
	file, err := os.Open(s.path(tailName))
	if err != nil {
		return 0, true
	}
	defer file.Close()
	last := []byte{0}
	if info, err := file.Stat(); err == nil {
		size = info.Size()
		_, _ = file.ReadAt(last, size-1)
	}
	return size, last[0] == '\n'
}

// addDropped keeps the count as the line that will be sent.
func (s *Spool) addDropped(n int) error {
	if n == 0 {
		return nil
	}
	text, err := os.ReadFile(s.path(droppedName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var before int
	_, _ = fmt.Sscanf(string(text), droppedLine, &before) // 0 if there is no count yet
	next := s.path(droppedName + ".new")
	if err := os.WriteFile(next, DroppedLine(before+n), 0o600); err != nil {
		return err
	}
	return os.Rename(next, s.path(droppedName))
}

// list returns the sealed segments, oldest first, and the bytes of all records.
func (s *Spool) list() (sealed []string, used int64, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		isSealed := strings.HasSuffix(entry.Name(), sealedExt)
		if info, err := entry.Info(); err == nil && (isSealed || entry.Name() == tailName) {
			used += info.Size()
			if isSealed {
				sealed = append(sealed, entry.Name())
			}
		}
	}
	return sealed, used, err
}

// seal makes a file, if it is there, the newest segment.
func (s *Spool) seal(name string) error {
	sealed, _, err := s.list()
	if err != nil {
		return err
	}
	last := 0
	if len(sealed) > 0 {
		last, _ = strconv.Atoi(strings.TrimSuffix(sealed[len(sealed)-1], sealedExt))
	}
	segment := fmt.Sprintf("%012d%s", last+1, sealedExt)
	if err := os.Rename(s.path(name), s.path(segment)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
