// Package pass takes traffic that ends through the stream once: calls go onto JetStream, through the policies,
// back onto JetStream as decisions, and into the data folder.
package pass

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/replay/internal/decide"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// idleAfterBytes of other calls, a session that holds its earlier calls leaves memory.
const idleAfterBytes = 16 << 20

// Pass is one pass of some traffic. It is used once.
type Pass struct {
	Bus *stream.Bus
	// Scratch is a folder for temporary files.
	Scratch string
	// Produce gives the calls in traffic order.
	Produce func(ctx context.Context, emit func(*record.Record) error) error
	// Calls, if set, stores the calls.
	Calls *store.Import
	// Run, if set, has its subjects decide the calls, and Decisions stores what they decide.
	Run       *run.Run
	Decisions interface {
		decide.Taker
		Finish() error
	}
	// See, if set, is shown each call as it comes off the stream.
	See func(*record.Record)

	// writing takes turns at the one connection that Calls and Decisions share.
	writing  sync.Mutex
	produced int64
}

// Do makes the pass, and returns how many calls were put on the stream.
func (p *Pass) Do(ctx context.Context) (int64, error) {
	calls, err := p.Bus.NewPipe(ctx, "calls")
	if err != nil {
		return 0, err
	}
	defer calls.Close()
	decisions, err := p.Bus.NewPipe(ctx, "decisions")
	if err != nil {
		return 0, err
	}
	defer decisions.Close()

	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error { return p.publish(ctx, calls) })
	stages.Go(func() error { return p.replay(ctx, calls, decisions) })
	stages.Go(func() error { return decisions.Receive(ctx, p.storeDecisions) })
	if err := stages.Wait(); err != nil {
		return 0, err
	}
	if p.Decisions == nil {
		return p.produced, nil
	}
	return p.produced, p.Decisions.Finish()
}

func (p *Pass) partitions() int {
	if p.Run != nil && p.Run.Ordered() {
		return 1
	}
	return stream.Partitions
}

func (p *Pass) deciders() int {
	if p.Run == nil {
		return 0
	}
	return min(runtime.GOMAXPROCS(0), runtime.NumCPU(), p.partitions())
}

// publish sends each session's calls to its partition, in batches.
func (p *Pass) publish(ctx context.Context, calls *stream.Pipe) error {
	batches := make([][]byte, p.partitions())
	send := func(partition int) error {
		batch := batches[partition]
		batches[partition] = batch[:0]
		if cap(batch) > 4*stream.BatchSize {
			batches[partition] = nil // one huge call should not keep its memory
		}
		return calls.Send(ctx, partition, batch)
	}
	err := p.Produce(ctx, func(r *record.Record) error {
		if p.Calls != nil {
			r.Seq = p.Calls.First + p.produced
		}
		p.produced++
		partition := r.Partition(len(batches))
		batches[partition] = r.Append(batches[partition])
		if len(batches[partition]) < stream.BatchSize {
			return nil
		}
		return send(partition)
	})
	if err != nil {
		return err
	}
	for partition, batch := range batches {
		if len(batch) == 0 {
			continue
		}
		if err := send(partition); err != nil {
			return err
		}
	}
	return calls.End(ctx)
}

// replay hands each batch to the one decider that owns its partition, and to the store.
func (p *Pass) replay(ctx context.Context, calls, decisions *stream.Pipe) error {
	workers, working := errgroup.WithContext(ctx)
	toDecide := make([]queue, p.deciders())
	for number := range toDecide {
		toDecide[number] = make(queue, 1)
		workers.Go(func() error { return p.decide(working, number, toDecide[number], decisions) })
	}
	toStore := make(queue, 8) // storing is the slowest stage, so it must never wait for the stream
	workers.Go(func() error { return p.storeCalls(toStore) })
	workers.Go(func() error {
		for _, q := range append(toDecide, toStore) {
			defer close(q)
		}
		return calls.Receive(working, func(partition int, batch []byte) error {
			users := []queue{toStore}
			if len(toDecide) > 0 {
				users = []queue{toDecide[partition%len(toDecide)], toStore}
			}
			return p.handOut(working, batch, users)
		})
	})
	if err := workers.Wait(); err != nil {
		return err
	}
	return decisions.End(ctx)
}

func (p *Pass) handOut(ctx context.Context, batch []byte, users []queue) error {
	calls, err := decode(batch, len(users))
	if err != nil {
		return err
	}
	for i := 0; p.See != nil && i < len(calls.records); i++ {
		p.See(&calls.records[i])
	}
	for _, user := range users {
		if err := user.put(ctx, calls); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pass) decide(ctx context.Context, number int, from queue, decisions *stream.Pipe) error {
	decider, sessions := decide.New(p.Run), new(policy.Sessions)
	defer decider.Close()
	sessions.Shelve(p.Scratch, idleAfterBytes/p.deciders())
	defer sessions.Close()
	for calls := range from {
		batch, err := decider.Decide(ctx, calls.records, sessions)
		if err != nil {
			return err
		}
		calls.release()
		if err := decisions.Send(ctx, number, batch); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pass) storeCalls(from queue) error {
	for calls := range from {
		if err := p.addCalls(calls.records); err != nil {
			return err
		}
		calls.release()
	}
	return nil
}

func (p *Pass) addCalls(records []record.Record) error {
	if p.Calls == nil {
		return nil
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	for i := range records {
		if err := p.Calls.Add(&records[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pass) storeDecisions(_ int, batch []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	return decide.Store(batch, p.Decisions)
}
