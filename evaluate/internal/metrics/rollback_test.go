package metrics

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

// watchedRun is a live run whose checks share the risk, as those of a rollout do.
func watchedRun(t *testing.T, checks string) *run.Run {
	limits, err := thresholds.Parse("t", checks)
	testkit.OK(t, err)
	limits.Confidence = stats.Method{Confidence: limits.Confidence}.Split(len(limits.Checks)).Confidence
	limits.Extends = "" // as for a preset
	r := run.New()
	r.Live, r.Thresholds = true, limits
	r.Add(run.NewSubject(run.Baseline, policy.AllowAll()))
	r.Add(run.NewSubject(run.Candidate, policy.AllowAll()))
	return r
}

// simulate feeds sessions to the tally and looks 1,000 times. It returns the number of calls at a breach, or 0.
// A fifth of the sessions are in the canary, and errors cluster: one session in ten has half of them.
func simulate(t *testing.T, r *rand.Rand, limits string, controlRate, canaryRate float64, sessionsPerLook int) int {
	tally, calls := NewTally(watchedRun(t, limits), Options{VerdictOnly: true}), 0
	allowed := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}
	fails := func(check thresholds.Result) bool { return check.Status == thresholds.Fail }
	for session := 1; session <= 1000*sessionsPerLook; session++ {
		cohort, rate := toolcall.Control, controlRate
		if r.IntN(5) == 0 {
			cohort, rate = toolcall.Canary, canaryRate
		}
		if r.IntN(10) == 0 {
			rate *= 5
		} else {
			rate *= 5.0 / 9
		}
		for range 1 + r.IntN(7) {
			calls++
			status := toolcall.StatusOK
			if r.Float64() < rate {
				status = toolcall.StatusToolError
			}
			tally.Add(&decided.Call{
				Session: int64(session), Tool: "t", Status: status, Label: decided.Unlabelled,
				Live: &toolcall.Live{Cohort: cohort}, Answers: []decided.Answer{allowed, allowed},
			})
		}
		if session%sessionsPerLook == 0 && slices.ContainsFunc(tally.Checks()[0], fails) {
			return calls
		}
	}
	return 0
}

func TestHealthyTrafficIsRarelyRolledBack(t *testing.T) {
	// The worst case: the traffic sits exactly on both limits.
	const runs, limits = 200, "checks: [{metric: tool_error_rate, max: 2%}, {metric: tool_error_rate_delta, max: 0}]"
	r, rolledBack := rand.New(rand.NewPCG(1, 1)), 0
	for range runs {
		if simulate(t, r, limits, 0.02, 0.02, 2) > 0 {
			rolledBack++
		}
	}
	t.Logf("%d of %d healthy runs were rolled back, at 1,000 looks each", rolledBack, runs)
	if rolledBack > runs/20 {
		t.Fail()
	}
}

func TestATripledErrorRateIsRolledBack(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		name, limits string
		control      float64
	}{
		{"everywhere, against a limit of 3%", "checks: [{metric: tool_error_rate, max: 3%}]", 0.06},
		{"in the canary, against a limit of +1 percent", "checks: [{metric: tool_error_rate_delta, max: 1%}]", 0.02},
	} {
		var needed []int
		for range 50 {
			needed = append(needed, simulate(t, r, c.limits, c.control, 0.06, 10))
		}
		slices.Sort(needed)
		if needed[0] == 0 {
			t.Errorf("%s: it went unnoticed", c.name)
		}
		t.Logf("2%% tripled %s: caught after %d calls at the median, %d at the 90th percentile",
			c.name, needed[25], needed[45])
	}
}
