package rollout

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"
)

const (
	// pollEvery is how often state is read. Unlike a watch, asking needs no care when a server restarts.
	pollEvery   = 250 * time.Millisecond
	pollTimeout = time.Second
)

// Follower has the last state that it could read.
type Follower struct {
	*Store
	warn func(format string, args ...any)
	plan atomic.Pointer[Plan]
	// revision is that of the state in plan.
	revision uint64
}

// Follow reads the state, and then keeps it fresh until ctx ends.
func (s *Store) Follow(ctx context.Context, warn func(string, ...any)) (*Follower, error) {
	f := &Follower{Store: s, warn: warn}
	if err := f.refresh(ctx); err != nil {
		return nil, err
	}
	go f.poll(ctx)
	return f, nil
}

// Plan is the state in force.
func (f *Follower) Plan() *Plan { return f.plan.Load() }

// poll warns once for each spell of failures.
func (f *Follower) poll(ctx context.Context) {
	failing := false
	for ctx.Err() == nil {
		time.Sleep(pollEvery)
		err := f.refresh(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			f.warn("keeping the last rollout state: %v", err)
		}
		failing = err != nil
	}
}

func (f *Follower) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var state State
	revision, err := f.get(ctx, stateKey, &state)
	if err != nil {
		return err
	}
	if !f.isNews(state, revision) {
		return nil
	}
	plan, err := NewPlan(state)
	if err != nil {
		return err
	}
	f.plan.Store(plan)
	f.revision = revision
	f.warn("following the rollout: %s", cmp.Or(state.Last.What, "none has started"))
	return nil
}

// isNews keeps a replica that lags, or a server that has lost its data, from turning enforcement off.
// Such a server counts revisions from the start again, so a later transition is news whatever its revision.
func (f *Follower) isNews(state State, revision uint64) bool {
	current := f.Plan()
	if current == nil {
		return true
	}
	if revision == 0 {
		return false
	}
	return revision > f.revision || state.Last.At.After(current.Last.At)
}
