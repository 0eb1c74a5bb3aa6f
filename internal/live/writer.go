package live

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/worker"
)

type delivery struct {
	isCalls  bool
	sequence uint64
	msg      jetstream.Msg
	batch    []byte
	err      error
}

func (s *Service) positionName(isCalls bool) string {
	return s.streams.Epoch + map[bool]string{true: "/calls", false: "/decisions"}[isCalls]
}

// write is the one writer of live rows. It commits them with their positions in
// the streams and starts from those, so that each is stored exactly once.
func (s *Service) write(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.Folder.With(ctx, func(db *store.Store) error {
		deliveries := make(chan delivery)
		for isCalls, source := range map[bool]jetstream.Stream{true: s.streams.Calls, false: s.streams.Log} {
			position, err := db.Position(s.positionName(isCalls))
			if err != nil {
				return err
			} else if isCalls {
				s.stored.Store(position)
			} else {
				s.logStored.Store(position)
			}
			go s.tail(ctx, source, position, isCalls, deliveries)
		}
		for took := time.Duration(0); ; {
			all, err := gather(ctx, deliveries, min(max(300*time.Millisecond, 5*took), 3*time.Second))
			if start := time.Now(); err == nil {
				err = db.Write(func() error { return s.storeAll(db, all) })
				took = time.Since(start)
			}
			if err != nil {
				return err
			}
			for _, d := range all {
				if d.isCalls {
					s.stored.Store(d.sequence)
				} else if s.logStored.Store(d.sequence); d.msg.Headers().Get(stream.SnapshotHeader) == "true" {
					s.snapshots[stream.PartitionOf(d.msg.Subject())].Store(d.sequence)
				}
			}
			s.commits.Add(1)
			s.trouble("storing", nil)
		}
	})
}

// tail sends every message after position, in order, and then the error that ends it.
func (s *Service) tail(ctx context.Context, source jetstream.Stream, position uint64, isCalls bool, to chan<- delivery) {
	consumer, err := source.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: position + 1})
	var messages jetstream.MessagesContext
	if err == nil {
		if messages, err = consumer.Messages(jetstream.PullMaxBytes(8<<20), jetstream.PullExpiry(4*time.Second), jetstream.PullHeartbeat(time.Second)); err == nil {
			defer messages.Stop()
		}
	}
	for d := (delivery{isCalls: isCalls, err: err}); ; {
		var meta *jetstream.MsgMetadata
		if d.err == nil {
			d.msg, d.err = messages.Next(jetstream.NextContext(ctx))
		}
		if d.err == nil {
			meta, d.err = d.msg.Metadata()
		}
		if d.err == nil {
			if meta.Sequence.Stream <= position {
				continue
			}
			position, d.sequence = meta.Sequence.Stream, meta.Sequence.Stream
			d.batch, d.err = s.streams.Batch(ctx, d.msg)
		}
		select {
		case to <- d:
		case <-ctx.Done():
			return
		}
		if d.err != nil {
			return
		}
	}
}

// gather waits for a delivery, and then that long for more: a commit costs the same for one batch as for many.
func gather(ctx context.Context, deliveries <-chan delivery, wait time.Duration) (all []delivery, err error) {
	var due <-chan time.Time
	for size := 0; size < 48<<20; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-due:
			return all, nil
		case d := <-deliveries:
			if d.err != nil {
				return nil, d.err
			}
			if all, size = append(all, d), size+len(d.batch); due == nil {
				due = time.After(wait)
			}
		}
	}
	return all, nil
}

func (s *Service) storeAll(db *store.Store, all []delivery) error {
	records, err := db.Import()
	if err != nil {
		return err
	}
	seq, positions, writers := records.First, map[bool]uint64{}, map[string]*store.DecisionWriter{}
	for _, d := range all {
		positions[d.isCalls] = d.sequence
		if !d.isCalls {
			err = addDecisions(db, writers, d)
		} else if d.msg.Headers().Get(stream.StoredHeader) != "true" {
			var batch []record.Record
			batch, err = record.Decode(d.batch)
			for i := 0; err == nil && i < len(batch); i, seq = i+1, seq+1 {
				batch[i].Seq = seq
				err = records.Add(&batch[i])
			}
		}
		if err != nil {
			return err
		}
	}
	if seq > records.First {
		err = records.Finish(nil, store.Traffic)
	}
	for _, w := range writers {
		if w != nil {
			err = errors.Join(err, w.Finish(), w.DropRepeats())
		}
	}
	for isCalls, position := range positions {
		err = errors.Join(err, db.SavePosition(s.positionName(isCalls), position))
	}
	return err
}

// addDecisions passes over those of a run that has been pruned.
func addDecisions(db *store.Store, writers map[string]*store.DecisionWriter, d delivery) error {
	id := d.msg.Headers().Get(stream.RunHeader)
	if _, known := writers[id]; !known {
		r, err := db.Run(id)
		if writers[id] = nil; err == nil {
			writers[id] = db.DecisionWriter(r.Number)
		} else if !errors.Is(err, store.ErrNoRun) {
			return err
		}
	}
	if writers[id] == nil {
		return nil
	}
	return writers[id].Add(worker.Decisions(d.batch))
}
