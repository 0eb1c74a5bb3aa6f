package capture

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
)

// Erase removes the lines for which unwanted is true. A line may be torn.
func (s *Spool) Erase(unwanted func(line []byte) bool) error {
	return s.locked(func() error {
		sealed, _, err := s.list()
		for _, name := range append(sealed, tailName) {
			err = errors.Join(err, s.eraseIn(name, unwanted))
		}
		return err
	})
}

// eraseIn may bring back a segment that is being sent. That is harmless, since delivery is at least once.
func (s *Spool) eraseIn(name string, unwanted func(line []byte) bool) error {
	text, err := os.ReadFile(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var kept []byte
	for line := range bytes.Lines(text) {
		if !unwanted(line) {
			kept = append(kept, line...)
		}
	}
	if len(kept) == len(text) {
		return nil
	}
	file, err := os.OpenFile(s.path("erasing"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(kept)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.path(name))
}
