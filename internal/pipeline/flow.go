// Package pipeline wires the stages together: calls go onto a JetStream stream,
// through the policies, back onto a stream as decisions, and into DuckDB.
package pipeline

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/shadow"
	"github.com/woulddeny/woulddeny/internal/store"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// A flow is one pass of some traffic through the stream.
type flow struct {
	bus *stream.Bus

	// produce gives the calls in traffic order.
	produce func(ctx context.Context, emit func(*record.Record) error) error
	// records, if set, stores the calls.
	records *store.Import
	// run and decisions, if set, replay them.
	run       *run.Run
	decisions *store.DecisionWriter

	// writing takes turns at the one connection that records and decisions share.
	writing sync.Mutex
	read    int64
}

func (f *flow) do(ctx context.Context, s *store.Store) error {
	// A pass makes much short-lived garbage and keeps little.
	defer debug.SetGCPercent(debug.SetGCPercent(250))
	err := s.Loading(func() error { return f.pass(ctx) })
	if f.read > 500_000 {
		debug.FreeOSMemory() // DuckDB needs it next
	}
	return err
}

func (f *flow) pass(ctx context.Context) error {
	calls, err := f.bus.NewPipe(ctx, "calls")
	if err != nil {
		return err
	}
	defer calls.Close()
	decisions, err := f.bus.NewPipe(ctx, "decisions")
	if err != nil {
		return err
	}
	defer decisions.Close()

	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error { return f.capture(ctx, calls) })
	stages.Go(func() error { return f.replay(ctx, calls, decisions) })
	stages.Go(func() error {
		return decisions.Receive(ctx, func(_ int, batch []byte) error {
			f.writing.Lock()
			defer f.writing.Unlock()
			return f.decisions.Add(batch)
		})
	})
	if err := stages.Wait(); err != nil || f.decisions == nil {
		return err
	}
	return f.decisions.Finish()
}

func (f *flow) partitions() int {
	if f.run != nil && f.run.Ordered() {
		return 1
	}
	return stream.Partitions
}

// capture publishes each session's calls to its partition, in batches.
func (f *flow) capture(ctx context.Context, calls *stream.Pipe) error {
	batches := make([][]byte, f.partitions())
	send := func(partition int) error {
		batch := batches[partition]
		if batches[partition] = batch[:0]; cap(batch) > 4*stream.BatchSize {
			batches[partition] = nil
		}
		return calls.Send(ctx, partition, batch)
	}
	err := f.produce(ctx, func(r *record.Record) error {
		if f.records != nil {
			r.Seq = f.records.First + f.read
		}
		f.read++
		partition := r.Partition(len(batches))
		if batches[partition] = r.Append(batches[partition]); len(batches[partition]) < stream.BatchSize {
			return nil
		}
		return send(partition)
	})
	for partition, batch := range batches {
		if err == nil && len(batch) > 0 {
			err = send(partition)
		}
	}
	if err != nil {
		return err
	}
	return calls.End(ctx)
}

// replay stores each batch and hands it to the one worker that owns its partition.
func (f *flow) replay(ctx context.Context, calls, decisions *stream.Pipe) error {
	workers, workCtx := errgroup.WithContext(ctx)
	var queues []chan []record.Record
	if f.run != nil {
		for range min(runtime.GOMAXPROCS(0), f.partitions()) {
			queue := make(chan []record.Record, 1)
			queues = append(queues, queue)
			workers.Go(func() error { return f.decide(workCtx, queue, decisions) })
		}
	}
	// Storing is the slowest stage, so it must never wait for the stream.
	toStore := make(chan []record.Record, 8)
	queues = append(queues, toStore)
	deciders := queues[:len(queues)-1]
	workers.Go(func() error {
		for records := range toStore {
			if err := f.store(records); err != nil {
				return err
			}
		}
		return nil
	})
	put := func(queue chan<- []record.Record, records []record.Record) error {
		select {
		case queue <- records:
			return nil
		case <-workCtx.Done():
			return workCtx.Err()
		}
	}
	workers.Go(func() error {
		defer func() {
			for _, queue := range queues {
				close(queue)
			}
		}()
		return calls.Receive(workCtx, func(partition int, batch []byte) error {
			records, err := record.Decode(batch)
			if err == nil && len(deciders) > 0 {
				err = put(deciders[partition%len(deciders)], records)
			}
			if err != nil {
				return err
			}
			return put(toStore, records)
		})
	})
	if err := workers.Wait(); err != nil {
		return err
	}
	return decisions.End(ctx)
}

func (f *flow) decide(ctx context.Context, queue <-chan []record.Record, decisions *stream.Pipe) error {
	replayer, sessions := shadow.NewReplayer(f.run), new(shadow.Packed)
	defer replayer.Close()
	for records := range queue {
		batch, err := replayer.Replay(ctx, records, sessions)
		if err == nil {
			err = decisions.Send(ctx, 0, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *flow) store(records []record.Record) error {
	if f.records == nil {
		return nil
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	for i := range records {
		if err := f.records.Add(&records[i]); err != nil {
			return err
		}
	}
	return nil
}
