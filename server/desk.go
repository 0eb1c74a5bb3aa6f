package server

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/live"
)

const (
	// storeTimeout is how long a batch of answered calls is tried before it counts as lost.
	storeTimeout = 20 * time.Second
	// flushTimeout is how long a verdict waits for the answered calls.
	flushTimeout = 3 * time.Second
)

// openDesk follows the rollout until ctx ends.
func (s *server) openDesk(ctx context.Context) error {
	warn := func(format string, args ...any) { s.Log.Warn(fmt.Sprintf(format, args...)) }
	note := func(format string, args ...any) { s.Log.Debug(fmt.Sprintf(format, args...)) }
	follower, err := s.rollouts.Follow(ctx, note)
	if err != nil {
		return err
	}
	s.rollouts = follower.Store // so that hooks and gateways obey serve's own steps at once
	pending, wasPending, err := openPendingMark(s.folder.Dir)
	if err != nil {
		return err
	}
	s.desk = desk.New(desk.Options{
		Rollout: follower, Sink: liveSink{s.live, pending}, Pending: pending.set, Stored: s.live.Session, Warn: warn,
	})
	if wasPending {
		s.desk.Lose(1, "serve stopped before it had recorded every call that it had answered")
	}
	return nil
}

// catchUp comes before every verdict, which must cover the rollbacks and the answered calls.
func (s *server) catchUp(ctx context.Context) error {
	flushing, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if err := s.desk.Flush(flushing); err != nil {
		return err
	}
	return s.saveRollbacks(ctx)
}

// liveSink hands the desk's records to the live run, as a sender would.
type liveSink struct {
	live    *live.Service
	pending pendingMark
}

func (s liveSink) Write(lines []byte, lost int) (err error) {
	if lost > 0 {
		lines = slices.Concat(lines, capture.DroppedLine(lost))
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	return stream.Retry(ctx, func(error) {}, func() error {
		_, err := s.live.Accept(ctx, bytes.NewReader(lines), "calls")
		return err
	})
}

func (s liveSink) Close() error { return s.pending.Close() }

// A pendingMark is a file that is "1" while answered calls are in memory only, so that a serve which is killed then is
// found out by the next. It is never synced, since no answer may wait for the disk.
type pendingMark struct{ *os.File }

func openPendingMark(dataDir string) (mark pendingMark, wasSet bool, err error) {
	file, err := os.OpenFile(filepath.Join(dataDir, "unrecorded"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return mark, false, err
	}
	state := []byte{'0'}
	if n, _ := file.Read(state); n == 0 {
		_, _ = file.WriteAt(state, 0) // on a full disk, serve must still start
	}
	return pendingMark{file}, state[0] == '1', nil
}

func (m pendingMark) set(pending bool) {
	state := "0"
	if pending {
		state = "1"
	}
	_, _ = m.WriteAt([]byte(state), 0)
}
