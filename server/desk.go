package server

import (
	"bytes"
	"context"
	"fmt"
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
	follower, err := s.rollouts.Follow(ctx, func(format string, args ...any) { s.Log.Debug(fmt.Sprintf(format, args...)) })
	if err != nil {
		return err
	}
	s.desk = desk.New(desk.Options{Rollout: follower, Sink: liveSink{s.live}, Warn: warn})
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
type liveSink struct{ live *live.Service }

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

func (liveSink) Close() error { return nil }
