package rollout

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pollEvery is how often state is read. Unlike a watch, asking needs no care when a server restarts.
	pollEvery   = 250 * time.Millisecond
	pollTimeout = time.Second
)

// Follower has the last state that it could read. A change through its own Store is in force when that returns.
type Follower struct {
	*Store
	warn func(format string, args ...any)
	plan atomic.Pointer[Plan]

	refreshing sync.Mutex
	// followed has the default rollout, and then every team that was ever seen.
	followed []*followed
}

// followed is one rollout as it was last read. Its plan is nil until then.
type followed struct {
	name     string
	plan     *Plan
	revision uint64
}

// Follow reads the state, and then keeps it fresh until ctx ends.
func (s *Store) Follow(ctx context.Context, warn func(string, ...any)) (*Follower, error) {
	f := &Follower{Store: new(*s), warn: warn, followed: []*followed{{}}}
	f.changed = func(ctx context.Context) { _ = f.refresh(ctx) } // the next poll tries again, and warns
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
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	teams, _, err := f.teams(ctx)
	for _, t := range teams {
		if !slices.ContainsFunc(f.followed, func(r *followed) bool { return r.name == t.Name }) {
			f.followed = append(f.followed, &followed{name: t.Name})
		}
	}
	var news []string
	for _, r := range f.followed { // a rollout that cannot be read does not hold up the others
		before := r.plan
		err = errors.Join(err, r.refresh(ctx, f.Store))
		if r.plan != before {
			news = append(news, r.plan.Last.What)
		}
	}
	if news == nil || f.followed[0].plan == nil {
		return err
	}
	f.plan.Store(f.combined())
	if news = slices.DeleteFunc(news, func(what string) bool { return what == "" }); len(news) == 0 {
		news = []string{"none has started"}
	}
	for _, what := range news {
		f.warn("following the rollout: %s", what)
	}
	return err
}

// combined copies the plans, since calls may still be using the last ones.
func (f *Follower) combined() *Plan {
	all := *f.followed[0].plan
	for _, r := range f.followed[1:] {
		if r.plan != nil && r.plan.Stage != Ended {
			team := *r.plan
			team.Frozen = all.Frozen
			all.teams = append(all.teams, &team)
		}
	}
	return &all
}

func (r *followed) refresh(ctx context.Context, store *Store) error {
	var state State
	revision, err := store.get(ctx, keyOf(stateKey, r.name), &state)
	if err != nil || !r.isNews(state, revision) {
		return err
	}
	plan, err := NewPlan(state)
	if err != nil {
		return err
	}
	r.plan, r.revision = plan, revision
	return nil
}

// isNews keeps a replica that lags, or a server that has lost its data, from turning enforcement off.
// Such a server counts revisions from the start again, so a later transition is news whatever its revision.
func (r *followed) isNews(state State, revision uint64) bool {
	current := r.plan
	if current == nil {
		return true
	}
	if revision == 0 {
		return false
	}
	return revision > r.revision || state.Last.At.After(current.Last.At)
}
