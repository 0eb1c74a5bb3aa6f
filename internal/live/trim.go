package live

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/stream"
)

// stallAfter is how long calls may wait for a worker before the verdict stops being current.
const stallAfter = 30 * time.Second

// trimmer returns the step that removes from the streams what is decided and
// stored, and notices a partition that no worker takes.
func (s *Service) trimmer() func(context.Context) error {
	type progress struct {
		decided, trimmed, snapshot uint64
		moved                      time.Time
	}
	partitions, swept := make([]progress, s.streams.Partitions), time.Now()
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		var stalled error
		for number := range partitions {
			p, suffix := &partitions[number], strconv.Itoa(number)
			consumer, err := s.streams.Calls.Consumer(ctx, stream.ReplayConsumer(number))
			if err != nil {
				return err
			}
			info := consumer.CachedInfo()
			if idle := info.NumPending == 0 && info.NumAckPending == 0; idle || info.AckFloor.Stream != p.decided || p.moved.IsZero() {
				p.decided, p.moved = info.AckFloor.Stream, time.Now()
			} else if time.Since(p.moved) > stallAfter {
				stalled = fmt.Errorf("no worker has taken partition %d for over %v", number, stallAfter)
			}
			if done := min(p.decided, s.stored.Load()); done > p.trimmed {
				if err := s.streams.Calls.Purge(ctx, jetstream.WithPurgeSubject(stream.CallsSubject+suffix), jetstream.WithPurgeSequence(done+1)); err != nil {
					return err
				}
				p.trimmed = done
			}
			if snapshot := s.snapshots[number].Load(); snapshot > max(p.snapshot, 1) { // purging up to 1 would mean all
				if err := s.streams.Log.Purge(ctx, jetstream.WithPurgeSubject(stream.LogSubject+suffix), jetstream.WithPurgeSequence(snapshot)); err != nil {
					return err
				}
				p.snapshot = snapshot
			}
		}
		if s.trouble("replaying", stalled); time.Since(swept) < time.Minute {
			return nil
		}
		swept = time.Now()
		return s.streams.Sweep(ctx)
	}
}
