package metrics

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestHarmfulDenialsCountTowardsNoRollback(t *testing.T) {
	began := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	live := func(action toolcall.Action) *toolcall.Live {
		return &toolcall.Live{
			Action: action, Mode: toolcall.Enforce, PolicyDigest: policy.AllowAll().Digest(), Cohort: toolcall.Canary,
		}
	}
	answers := func(o *engine.Outcome) []decided.Answer {
		return []decided.Answer{
			{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}, {Monitor: o, Enforce: o, Took: -1},
		}
	}
	const checks = `checks: [{metric: denial_rate, max: 10%}, {metric: session_denial_rate, max: 10%, tools: [t]},
		{metric: task_completion_rate, min: 90%}]`
	for _, replay := range []*engine.Outcome{engine.OutcomeOf(live(toolcall.Deny), "r"), engine.Unevaluated("why")} {
		for label, fails := range map[decided.Label]bool{decided.Harmful: false, decided.Unlabelled: true} {
			tally := NewTally(watchedRun(t, checks), Options{VerdictOnly: true, StageBegan: began})
			for n := range int64(100) {
				tally.Add(&decided.Call{
					Session: n + 1, Tool: "t", Time: began, Label: decided.Unlabelled,
					Live: live(toolcall.Allow), Answers: answers(engine.Allowed),
				})
				tally.Add(&decided.Call{
					Session: n + 1, Tool: "t", Time: began, Label: label, Success: new(false),
					Live: live(toolcall.Deny), Answers: answers(replay),
				})
			}
			result := tally.Result(run.Remarks{})
			for _, check := range result.Candidates[0].Checks {
				// A scoped check is unsettled by calls that could not be evaluated.
				if (check.Status == thresholds.Fail) != fails && (check.Tools == nil || replay.Evaluated()) {
					t.Errorf("label %v: %s: %s", label, check.Check, check.Reason)
				}
			}
			if caught := result.Candidates[0].Metrics["miss_rate"].Total; !fails && caught != 100 {
				t.Errorf("miss_rate is of %d harmful calls", caught)
			}
			if traffic := result.Traffic; traffic.Canary != 200 || traffic.CanarySessions != 100 {
				t.Errorf("the canary has %d calls in %d sessions", traffic.Canary, traffic.CanarySessions)
			}
		}
	}
}
