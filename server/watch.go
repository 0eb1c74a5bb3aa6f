package server

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// After a look at a rollout, watch rests some times as long as the look took, which leaves the processor to the calls.
// A gate that is waiting cuts the rest short.
const (
	shortestRest = time.Second
	restFactor   = 4
	longestRest  = time.Minute
)

// A watcher lets gates wait for a look at the rollout.
type watcher struct {
	// seen is the last arrival that the reported health covers.
	seen   atomic.Uint64
	wanted chan struct{}
}

// await reports whether the health came to cover a position before ctx ended.
func (w *watcher) await(ctx context.Context, position uint64) bool {
	for w.seen.Load() < position && ctx.Err() == nil {
		select {
		case w.wanted <- struct{}{}:
		default: // another gate has asked already
		}
		stream.Sleep(ctx, 10*time.Millisecond)
	}
	return w.seen.Load() >= position
}

// watch looks at the rollout once, and rests if that went well.
func (s *server) watch(ctx context.Context) error {
	start := time.Now()
	if err := s.lookAtRollout(ctx); err != nil {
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
func (s *server) lookAtRollout(ctx context.Context) error {
	state, err := s.rollouts.State(ctx)
	if err != nil || !s.rollouts.NeedsLook(ctx, state) {
		return err
	}
	current, position := s.live.Current(), s.live.Decided()
	if s.betweenRuns(current) {
		return nil
	}
	health := rollout.Health{Since: state.Since}
	if state.Unwatched(current) == "" {
		options := report.Options{VerdictOnly: true, CostCeiling: state.CostCeiling, StageBegan: state.Since}
		result, err := s.live.JudgeStage(ctx, state.Watched(*current), options)
		if err != nil {
			return err
		}
		health = state.HealthOf(result)
	}
	health.Unknown = s.whyNoEvidence(state, current)
	if err := s.rollouts.Report(ctx, state, health); err != nil {
		return err
	}
	s.watcher.seen.Store(position)
	return s.saveRollbacks(ctx)
}

// whyNoEvidence says why the live run, which may be nil, tells nothing of the rollout now, or is empty.
func (s *server) whyNoEvidence(state rollout.State, current *run.Run) string {
	return cmp.Or(state.Unwatched(current), s.live.Stalled())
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
