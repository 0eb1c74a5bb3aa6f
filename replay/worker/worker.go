// Package worker decides live traffic, alone inside serve or beside other workers on a cluster.
//
// A batch's decisions and the state after it are one message in the partition's log, written
// only if the log has not moved meanwhile. So whoever dies, and whoever wrongly believes that
// it owns the partition, each batch is decided exactly once and from the right state.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/plan"
)

// Run works until ctx ends. It waits for serve to make the streams. Of a run's external engines it starts only those
// that the local plan names, since a command must never come from the network.
func Run(ctx context.Context, bus *stream.Bus, local plan.Plan, log *slog.Logger) {
	var streams *stream.Live
	join := func() (err error) {
		streams, err = bus.JoinLive(ctx)
		return err
	}
	if stream.Retry(ctx, func(err error) { log.Warn("waiting for serve's streams", "error", err) }, join) != nil {
		return
	}
	log.Info("replaying", "partitions", streams.Partitions)
	var all sync.WaitGroup
	for number := range streams.Partitions {
		p := &partition{streams: streams, local: local, number: number, priority: randomPriority()}
		all.Go(func() { p.work(ctx, log) })
	}
	all.Wait()
}

// lastPriority is the worst that NATS has. It is kept for a worker that cannot do a partition's work.
const lastPriority = 9

// randomPriority spreads the partitions over the workers without their knowing of each other.
func randomPriority() uint8 { return uint8(rand.N(lastPriority)) }

// work follows the partition until ctx ends.
func (p *partition) work(ctx context.Context, log *slog.Logger) {
	defer p.dropRun()
	paused := func(err error) { log.Warn("replay paused", "partition", p.number, "error", err) }
	for ctx.Err() == nil {
		_ = stream.Retry(ctx, paused, func() error {
			switch err := p.follow(ctx); {
			case stream.IsOvertaken(err):
				// Two workers with the same priority take turns, and undo each other's work until they differ.
				p.priority = randomPriority()
			case errors.Is(err, errNeedsEngine):
				paused(err)
				p.priority = lastPriority
				stream.Sleep(ctx, stream.AckWait)
			case errors.Is(err, errAwaitsNewRun):
				stream.Sleep(ctx, 250*time.Millisecond)
			default:
				return err
			}
			return nil
		})
	}
}

// currentKey has the id of the run that was announced last.
const currentKey = "current-run"

func runKey(id string) string { return "run." + id }

// Announce puts a run's description where workers find it.
func Announce(ctx context.Context, streams *stream.Live, r *run.Run) error {
	description, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if _, err := streams.Store.Put(ctx, runKey(r.ID), description); err != nil {
		return err
	}
	_, err = streams.Store.PutString(ctx, currentKey, r.ID)
	return err
}

// loadRun reads what Announce wrote, and makes sure that the policies mean here what they mean to serve.
func loadRun(ctx context.Context, streams *stream.Live, id string) (*run.Run, error) {
	entry, err := streams.Store.Get(ctx, runKey(id))
	if err != nil {
		return nil, err
	}
	r := new(run.Run)
	if err := json.Unmarshal(entry.Value(), r); err != nil {
		return nil, err
	}
	if err := r.Restore(); err != nil {
		return nil, err
	}
	for _, s := range r.Subjects {
		if s.HasSource() && s.Policy.Digest() != s.Digest {
			return nil, fmt.Errorf("this worker reads %s otherwise than serve does; run the same version everywhere",
				s.Name)
		}
	}
	return r, nil
}
