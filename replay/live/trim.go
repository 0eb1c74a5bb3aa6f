package live

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// stallAfter is how long calls may wait for a worker before the verdict stops being current.
const stallAfter = 30 * time.Second

// retain returns the step that deletes the oldest traffic. Deleting holds up commits, and in a folder that has
// reached its age there is always something to delete. So age is looked at hourly, or ten times within a shorter one.
func (s *Service) retain() func(context.Context) error {
	var last time.Time
	return func(ctx context.Context) error {
		var before time.Time
		if s.options.Retain > 0 && time.Since(last) >= min(time.Hour, s.options.Retain/10) {
			before = time.Now().Add(-s.options.Retain)
		}
		err := s.folder.With(ctx, func(db *store.Store) error { return db.Retain(before, s.options.MaxSize) })
		if err == nil && !before.IsZero() {
			last = time.Now()
		}
		return err
	}
}

// trimArrivals returns the step that removes the arrivals that are decided. Keeping them until then is what makes
// senders wait for workers that are slow or away.
func (s *Service) trimArrivals() func(context.Context) error {
	var trimmed uint64
	return func(ctx context.Context) error {
		return purge(ctx, s.streams.Arrivals, stream.ArrivalsSubject, &trimmed, s.progress.lastCovered().arrival)
	}
}

// purge removes a subject's messages up to a sequence number, unless trimmed says that they are gone.
func purge(ctx context.Context, from jetstream.Stream, subject string, trimmed *uint64, upTo uint64) error {
	if upTo <= *trimmed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := from.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(upTo+1)); err != nil {
		return err
	}
	*trimmed = upTo
	return nil
}

// A trimmedPartition is what the trimming remembers of a partition.
type trimmedPartition struct {
	// done is the last work that a worker has acknowledged, and moved is when it was last seen to keep up.
	done  uint64
	moved time.Time
	// work and log are the last messages that were removed.
	work, log uint64
}

// trimPartitions returns the step that removes finished work and outdated state, and notices a partition that no
// worker takes.
func (s *Service) trimPartitions() func(context.Context) error {
	partitions := make([]trimmedPartition, s.streams.Partitions)
	swept := time.Now()
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		var stalled error
		for number := range partitions {
			if err := s.trimPartition(ctx, number, &partitions[number]); err != nil {
				return err
			}
			if time.Since(partitions[number].moved) > stallAfter {
				stalled = fmt.Errorf("no worker has taken partition %d for over %v", number, stallAfter)
			}
		}
		s.trouble(replaying, stalled)
		if time.Since(swept) < time.Minute {
			return nil
		}
		swept = time.Now()
		return s.streams.Sweep(ctx)
	}
}

func (s *Service) trimPartition(ctx context.Context, number int, p *trimmedPartition) error {
	consumer, err := s.streams.Calls.Consumer(ctx, stream.ReplayConsumer(number))
	if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	idle := info.NumPending == 0 && info.NumAckPending == 0
	if idle || info.AckFloor.Stream != p.done || p.moved.IsZero() {
		p.done, p.moved = info.AckFloor.Stream, time.Now()
	}
	suffix := strconv.Itoa(number)
	if err := purge(ctx, s.streams.Calls, stream.CallsSubject+suffix, &p.work, p.done); err != nil {
		return err
	}
	snapshot := s.progress.lastSnapshot(number)
	if snapshot == 0 {
		return nil
	}
	return purge(ctx, s.streams.Log, stream.LogSubject+suffix, &p.log, snapshot-1)
}
