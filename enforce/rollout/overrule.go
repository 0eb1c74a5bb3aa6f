package rollout

import (
	"context"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/thresholds"
)

// RolledBackReason starts the reason of a candidate that is overruled.
const RolledBackReason = "It was rolled back: "

func (s *Store) stateSoon(ctx context.Context) (state State, err error) {
	err = briefly(ctx, func(ctx context.Context) error {
		state, err = s.State(ctx)
		return err
	})
	return state, err
}

// Overrule is a result, which may be nil, as it must be shown now: a policy that was rolled back is a no-go.
func (s *Store) Overrule(ctx context.Context, result *report.Result) *report.Result {
	if result == nil {
		return nil
	}
	state, err := s.stateSoon(ctx)
	switch {
	case err != nil && report.AnyGo(result):
		return result.Blocked("the rollout's state cannot be read, so the policy may have been rolled back")
	case state.Stage != RolledBack:
		return result
	}
	shown := *result
	shown.Candidates = slices.Clone(result.Candidates)
	for i := range shown.Candidates {
		if c := &shown.Candidates[i]; c.Digest == state.Policy.Digest {
			c.Verdict, shown.Verdict = thresholds.NoGo, thresholds.NoGo
			c.Reason = RolledBackReason + state.RolledBackFor + "."
			c.Blockers = append([]string{"it was rolled back: " + state.RolledBackFor}, c.Blockers...)
			c.Next = []string{"Mend the cause, and start a new rollout."}
		}
	}
	return &shown
}

// OverruleRuns is Overrule for a folder's list of runs, which it changes.
func (s *Store) OverruleRuns(ctx context.Context, folder *evaluate.Folder, all []evaluate.Summary) []evaluate.Summary {
	state, err := s.stateSoon(ctx)
	var rolledBack []*run.Run
	if state.Stage == RolledBack {
		rolledBack, err = folder.RunsWithCandidate(ctx, state.Policy.Digest)
	}
	for i := range all {
		if slices.ContainsFunc(rolledBack, func(r *run.Run) bool { return r.ID == all[i].Run }) {
			all[i].Verdict = thresholds.NoGo
		} else if err != nil {
			all[i].Verdict = thresholds.Worst(all[i].Verdict, thresholds.Inconclusive)
		}
	}
	return all
}
