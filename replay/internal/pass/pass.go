// Package pass takes traffic that ends through the stream once: calls go onto JetStream, through the policies,
// back onto JetStream as decisions, and into the data folder.
package pass

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/replay/internal/decide"
)

// Pass is one pass of some traffic. It is used once.
type Pass struct {
	Bus *stream.Bus
	// Produce gives the calls in traffic order.
	Produce func(ctx context.Context, emit func(*record.Record) error) error
	// Calls, if set, stores the calls.
	Calls run.CallWriter
	// Run, if set, has its subjects decide the calls, and Decisions stores what they decide.
	Run       *run.Run
	Decisions run.DecisionWriter
	// Counter, if set, is given the calls and their decisions as they come off the stream.
	Counter run.Counter
	// See, if set, is shown each call as it comes off the stream.
	See func(*record.Record)

	// writing takes turns at the one connection that Calls and Decisions share.
	writing  sync.Mutex
	produced int64
	// returned has, for each decider, the batches of decisions that wait for the counter.
	returned []chan []byte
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

	for range p.deciders() {
		// There is room for the decisions on every batch that waits for the counter, and on the two at its ends.
		p.returned = append(p.returned, make(chan []byte, mostUncounted+2))
	}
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
	return min(runtime.GOMAXPROCS(0), p.partitions())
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
			r.Seq = p.Calls.FirstSeq() + p.produced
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

// mostUncounted is how many batches may be on their way through the deciders and the stream to the counter.
const mostUncounted = 32

// replay hands each batch to the one decider that owns its partition, to the store and to the counter.
func (p *Pass) replay(ctx context.Context, calls, decisions *stream.Pipe) error {
	workers, working := errgroup.WithContext(ctx)
	toDecide := make([]queue, p.deciders())
	for number := range toDecide {
		toDecide[number] = make(queue, 1)
		workers.Go(func() error { return p.decide(working, number, toDecide[number], decisions) })
	}
	toStore := make(queue, 8) // storing is the slowest stage, so it must never wait for the stream
	workers.Go(func() error { return p.storeCalls(toStore) })
	toAll := []queue{toStore}
	if p.Counter != nil {
		toCount := make(queue, mostUncounted)
		workers.Go(func() error { return p.count(working, toCount) })
		toAll = append(toAll, toCount)
	}
	workers.Go(func() error {
		for _, q := range slices.Concat(toDecide, toAll) {
			defer close(q)
		}
		return calls.Receive(working, func(partition int, batch []byte) error {
			users := toAll
			if len(toDecide) > 0 {
				users = append([]queue{toDecide[partition%len(toDecide)]}, toAll...)
			}
			return p.handOut(working, partition, batch, users)
		})
	})
	if err := workers.Wait(); err != nil {
		return err
	}
	return decisions.End(ctx)
}

func (p *Pass) handOut(ctx context.Context, partition int, batch []byte, users []queue) error {
	calls, err := decode(partition, batch, len(users))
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

// count takes the batches in the order of the stream, so that nothing depends on which decider is faster.
func (p *Pass) count(ctx context.Context, from queue) error {
	for calls := range from {
		select {
		case batch := <-p.returned[calls.partition%len(p.returned)]:
			p.Counter.Expect(calls.partition, calls.records)
			if err := decide.Store(batch, p.Counter); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		calls.release()
	}
	p.Counter.End()
	return nil
}

func (p *Pass) storeDecisions(decider int, batch []byte) error {
	if p.Counter != nil {
		p.returned[decider] <- batch
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	return decide.Store(batch, p.Decisions)
}
