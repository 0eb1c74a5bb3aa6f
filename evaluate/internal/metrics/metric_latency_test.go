package metrics

import (
	"math"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

func subjectOf(t *testing.T, role, rule string) *run.Subject {
	t.Helper()
	p, err := policy.Parse("p.yaml", "{scope: session, rules: ["+rule+"]}")
	testkit.OK(t, err)
	return run.NewSubject(role, p)
}

func TestOnlyWaitsAreBoundedBySession(t *testing.T) {
	const (
		budget  = "{type: cost_limit, max_per_session: 1}"
		waiting = "{type: rate_limit, max_calls: 9, window_seconds: 1, max_wait_seconds: 5}"
		denying = "{type: rate_limit, max_calls: 9, window_seconds: 1, on_exceeded: deny}"
	)
	for name, c := range map[string]struct {
		rule string
		mode toolcall.Mode
		// Of 2,000 calls in so many sessions, those of the first waitingSessions wait for a second.
		sessions, waitingSessions int64
		want                      thresholds.Status
	}{
		"a budget, in one session":       {budget, toolcall.Enforce, 1, 0, thresholds.Pass},
		"a rate limit that denies":       {denying, toolcall.Enforce, 4, 0, thresholds.Pass},
		"nothing waits in MONITOR":       {waiting, toolcall.Monitor, 4, 0, thresholds.Pass},
		"no wait yet, in a few sessions": {waiting, toolcall.Enforce, 4, 0, thresholds.Undecided},
		"no wait, in many sessions":      {waiting, toolcall.Enforce, 1000, 0, thresholds.Pass},
		"one session in a hundred waits": {waiting, toolcall.Enforce, 100, 1, thresholds.Undecided},
		"half of the sessions wait":      {waiting, toolcall.Enforce, 100, 50, thresholds.Fail},
	} {
		r := watchedRun(t, "checks: [{metric: latency_p95_delta_ms, max: 5}]")
		r.Mode = c.mode
		r.Subjects = []*run.Subject{subjectOf(t, run.Baseline, budget), subjectOf(t, run.Candidate, c.rule)}
		tally := NewTally(r, Options{VerdictOnly: true})
		for i := range int64(2000) {
			before := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: time.Microsecond}
			now, session := before, i*c.sessions/2000
			if i == 7 {
				now.Took = 20 * time.Millisecond // a pause of the machine
			}
			if session < c.waitingSessions {
				now.Wait = time.Second
			}
			tally.Add(&decided.Call{
				Session: session + 1, Tool: "t", Label: decided.Unlabelled, Answers: []decided.Answer{before, now},
			})
		}
		if got := tally.Checks()[0][0]; got.Status != c.want {
			t.Errorf("%s: %s (%s), want %s", name, got.Status, got.Reason, c.want)
		}
	}
}

func TestTheArmsOfASessionsCostAreDollars(t *testing.T) {
	tally := NewTally(watchedRun(t, "checks: [{metric: session_cost_delta, max: 10%}]"), Options{VerdictOnly: true})
	allowed := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}
	session := int64(0)
	for cohort, cost := range map[string]float64{toolcall.Control: 0.002, toolcall.Canary: 3} {
		session++
		tally.Add(&decided.Call{
			Session: session, Tool: "t", Label: decided.Unlabelled, Cost: &cost,
			Live: &toolcall.Live{Cohort: cohort}, Answers: []decided.Answer{allowed, allowed},
		})
	}
	arms := tally.Checks()[0][0].Observed.Arms
	if math.Abs(arms.Control/0.002-1) > 0.04 || math.Abs(arms.Canary/3-1) > 0.04 {
		t.Errorf("got %+v, want $3 and $0.002", *arms)
	}
}
