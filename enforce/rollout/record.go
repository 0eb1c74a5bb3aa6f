package rollout

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// forcedPrefix begins the evidence of a step that was forced.
const forcedPrefix = "forced: "

// saveRecords reads the history only if a rollout has changed since it was saved.
func (s *Store) saveRecords(ctx context.Context, db *store.Store, states []State) error {
	saved, err := db.Rollouts()
	if err != nil {
		return err
	}
	for _, state := range states {
		if slices.ContainsFunc(saved, state.isIn) {
			continue
		}
		var history []Event
		err := briefly(ctx, func(ctx context.Context) (err error) {
			history, err = s.History(ctx)
			return err
		})
		if err != nil {
			return err
		}
		if err := db.SaveRollout(state.record(history)); err != nil {
			return err
		}
	}
	return nil
}

// isIn reports whether a record has this state, or a later one that another process saved.
func (s *State) isIn(r report.Rollout) bool {
	last := r.History[len(r.History)-1].At
	return r.Name == s.Label() && (last.After(s.Last.At) || last.Equal(s.Last.At) && r.Equal(s.Scope))
}

// record is what a report says of the rollout since it last started. It leaves out the decisions on held calls.
func (s *State) record(history []Event) report.Rollout {
	r := report.Rollout{
		Name: s.Label(), Digest: s.Policy.Digest, Scope: s.Scope, Stage: s.Stage, Since: s.Since,
		CanaryTools: s.CanaryTools, CanaryShare: s.CanaryShare, RollbackThresholds: s.Limits.Title(),
	}
	// The last event may not be in the history yet, and later ones may.
	events := slices.DeleteFunc(history, func(e Event) bool {
		return e.Rollout != s.Name || e.Held != nil || !e.At.Before(s.Last.At)
	})
	for _, e := range append(events, s.Last) {
		signature, stage := report.Signature{At: e.At, Who: e.Who, Verified: e.Verified}, s.entered(e)
		if stage == Observe {
			r.Approvers, r.History = nil, nil
		}
		if slices.Contains(Stages, stage) {
			forced := strings.HasPrefix(e.Evidence, forcedPrefix)
			r.Approvers = append(r.Approvers, report.Approver{Stage: stage, Signature: signature, Forced: forced})
		}
		r.History = append(r.History, report.Step{
			Signature: signature, What: e.What, Why: e.Why, Evidence: e.Evidence, Caveat: e.Caveat,
		})
	}
	r.Started = r.History[0].At
	return r
}

// transition matches what enter writes after the title.
var transition = regexp.MustCompile(`^[a-z-]+ → ([a-z-]+)`)

// entered is the stage to which an event took the state's policy, or empty.
func (s *State) entered(e Event) string {
	rest, isOwn := strings.CutPrefix(e.What, s.Title()+": ")
	if match := transition.FindStringSubmatch(rest); isOwn && match != nil {
		return match[1]
	}
	return ""
}
