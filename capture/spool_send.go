package capture

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Destination takes JSON Lines. Without an error it has stored them.
type Destination func(ctx context.Context, lines []byte) error

// Send hands over everything in the folder, oldest first, and stops at the first failure.
// It waits while another process is sending.
func (s *Spool) Send(ctx context.Context, to Destination) error {
	lock := flock.New(s.path("send.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	for {
		path, err := s.oldest()
		if path == "" || err != nil {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		lines := wholeLines(text, int64(len(text)))
		if len(lines) < len(text) {
			lines = append(lines, DroppedLine(1)...) // its writer died in mid-line
		}
		if len(lines) > 0 {
			if err := to(ctx, lines); err != nil {
				return err
			}
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
}

// Empty reports whether nothing waits to be sent. A folder that cannot be read holds nothing.
func (s *Spool) Empty() bool {
	sealed, used, _ := s.list()
	_, noCount := os.Stat(s.path(droppedName))
	return len(sealed) == 0 && used == 0 && noCount != nil
}

// oldest is the segment to send next, if any. The tail is sealed only when nothing
// else waits, so a long outage makes few large files.
func (s *Spool) oldest() (path string, err error) {
	err = s.locked(func() error {
		sealed, _, err := s.list()
		if err == nil && len(sealed) == 0 {
			err = errors.Join(s.seal(tailName), s.seal(droppedName))
			if err == nil {
				sealed, _, err = s.list()
			}
		}
		if len(sealed) > 0 {
			path = s.path(sealed[0])
		}
		return err
	})
	return path, err
}
