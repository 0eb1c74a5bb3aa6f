package server

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/running"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// After a look at a rollout, watch rests some times as long as the look took, which leaves the processor to the calls.
// A gate that is waiting cuts the rest short.
const (
	shortestRest = time.Second
	restFactor   = 4
	longestRest  = time.Minute
)

// A watcher lets gates wait for a look at a rollout.
type watcher struct {
	// seen has, by a rollout's name, the last arrival that its reported health covers.
	seen   sync.Map
	wanted chan struct{}
	// tallies count each rollout's stage. Only the watching goroutine uses them.
	tallies map[string]*running.Tally
}

func (w *watcher) covers(name string, position uint64) bool {
	entry, _ := w.seen.Load(name)
	seen, _ := entry.(uint64)
	return seen >= position
}

// await reports whether a rollout's health came to cover a position before ctx ended.
func (w *watcher) await(ctx context.Context, name string, position uint64) bool {
	for !w.covers(name, position) && ctx.Err() == nil {
		select {
		case w.wanted <- struct{}{}:
		default: // another gate has asked already
		}
		stream.Sleep(ctx, 10*time.Millisecond)
	}
	return w.covers(name, position)
}

func (w *watcher) close() {
	for _, tally := range w.tallies {
		tally.Close()
	}
}

// eachRollout goes on after an error, so that one rollout's trouble does not leave the others unwatched.
func (s *server) eachRollout(ctx context.Context, do func(context.Context, rollout.State) error) error {
	states, err := s.rollouts.States(ctx)
	for _, state := range states {
		err = errors.Join(err, do(ctx, state))
	}
	return err
}

// watch looks at each rollout once, and rests if that went well.
func (s *server) watch(ctx context.Context) error {
	start := time.Now()
	if err := s.eachRollout(ctx, s.lookAtRollout); err != nil {
		stream.Sleep(ctx, shortestRest)
		return err
	}
	select {
	case <-ctx.Done():
	case <-s.watcher.wanted:
	case <-time.After(shortestRest + min(restFactor*time.Since(start), longestRest)):
	}
	return nil
}

// lookAtRollout applies the rollback thresholds while a policy is being enforced, and counts each stage's samples.
func (s *server) lookAtRollout(ctx context.Context, state rollout.State) error {
	if state.Stage == rollout.RolledBack {
		return nil
	}
	if s.watcher.tallies[state.Name] == nil {
		s.watcher.tallies[state.Name] = running.New(s.folder.Folder)
	}
	current, position := s.live.Current(), s.live.Decided()
	if s.betweenRuns(current) {
		return nil
	}
	health := rollout.Health{Since: state.Since}
	if state.Unwatched(current) == "" {
		options := report.Options{VerdictOnly: true, CostCeiling: state.CostCeiling, StageBegan: state.Since}
		result, err := s.live.JudgeStage(ctx, s.watcher.tallies[state.Name], state.Watched(*current), options)
		if err != nil {
			return err
		}
		health = state.HealthOf(result)
	}
	health.Position = position
	var err error
	if health.Unknown, err = s.whyNoEvidence(ctx, state, current); err != nil {
		return err
	}
	if err := s.rollouts.Report(ctx, state, health); err != nil {
		return err
	}
	s.watcher.seen.Store(state.Name, position)
	return s.saveRollbacks(ctx)
}

// whyNoEvidence says why the live run, which may be nil, tells nothing of the rollout now, or is empty.
func (s *server) whyNoEvidence(ctx context.Context, state rollout.State, current *run.Run) (string, error) {
	if why := cmp.Or(state.Unwatched(current), s.live.Stalled()); why != "" || state.Everyone() {
		return why, nil
	}
	// Other teams' calls must not hide that this one has fallen silent.
	return s.live.Silent(ctx, state.Scope, current.Arrived)
}

// betweenRuns reports the moment in which one run has ended and the next is about to begin.
func (s *server) betweenRuns(current *run.Run) bool {
	return current == nil && s.live.Judges() && len(s.live.Troubles()) == 0
}

// rollbackInterval is how soon a rollback from another machine reaches the commands on serve's data folder.
// Serve's own answers do not wait for it.
const rollbackInterval = 250 * time.Millisecond

func (s *server) saveRollbacks(ctx context.Context) error {
	return s.rollouts.SaveRollbacks(ctx, s.folder.Folder)
}
