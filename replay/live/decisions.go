package live

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/internal/decide"
	"github.com/woulddeny/woulddeny/replay/worker"
)

func (s *Service) logPosition() string { return s.streams.Epoch + "/decisions" }

// storeDecisions is the one writer of live decisions. It commits them with their position in the workers' log and
// starts from that position, so that each is stored exactly once.
func (s *Service) storeDecisions(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.folder.With(ctx, func(db *store.Store) error {
		position, err := db.Position(s.logPosition())
		if err != nil {
			return err
		}
		log, err := follow(ctx, s.streams, s.streams.Log, position)
		if err != nil {
			return err
		}
		if log.upToDate {
			s.trouble(storingDecisions, nil)
		}
		var took time.Duration
		for {
			entries, err := log.gather(nil, took)
			if err != nil {
				return err
			}
			start := time.Now()
			if err := db.Append(func() error { return s.addDecisions(db, entries) }); err != nil {
				return err
			}
			took = time.Since(start)
			s.noteStored(entries)
		}
	})
}

func (s *Service) addDecisions(db *store.Store, entries []delivery) error {
	byRun := map[string][]delivery{}
	for _, entry := range entries {
		id := entry.header.Get(stream.RunHeader)
		byRun[id] = append(byRun[id], entry)
	}
	for id, entries := range byRun {
		r, err := db.LiveRun(id)
		if errors.Is(err, store.ErrNoRun) {
			continue // it has been pruned
		}
		if err != nil {
			return err
		}
		writer := db.NewDecisions(r)
		for _, entry := range entries {
			if err := decide.Store(worker.Decisions(entry.body), writer); err != nil {
				return err
			}
		}
		if err := writer.Settle(); err != nil {
			return err
		}
	}
	return db.SavePosition(s.logPosition(), entries[len(entries)-1].sequence)
}

func (s *Service) noteStored(entries []delivery) {
	for _, entry := range entries {
		partition := stream.PartitionOf(entry.subject)
		if work, err := strconv.ParseUint(entry.header.Get(stream.WorkHeader), 10, 64); err == nil {
			s.progress.done(partition, work)
		}
		if entry.header.Get(stream.SnapshotHeader) == "true" {
			s.progress.storedSnapshot(partition, entry.sequence)
		}
	}
	s.trouble(storingDecisions, nil)
}
