package metrics

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestWhatAWatchedStageCounts(t *testing.T) {
	began, digest := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), policy.AllowAll().Digest()
	canary := func(action toolcall.Action, mode toolcall.Mode, digest string) *toolcall.Live {
		return &toolcall.Live{Action: action, Mode: mode, PolicyDigest: digest, Cohort: toolcall.Canary}
	}
	enforced := func(action toolcall.Action) *toolcall.Live { return canary(action, toolcall.Enforce, digest) }
	monitored, byOther := canary(toolcall.Allow, toolcall.Monitor, digest), canary(toolcall.Deny, toolcall.Enforce, "x")
	unknown, earlier := engine.Unevaluated("no session"), began.Add(-time.Second)
	for name, c := range map[string]struct {
		at       time.Time
		replay   *engine.Outcome
		live     *toolcall.Live
		status   thresholds.Status
		enforced int64
	}{
		"refused as unevaluated":   {began, unknown, enforced(toolcall.Unknown), thresholds.Fail, 100},
		"denied, without payload":  {time.Time{}, unknown, enforced(toolcall.Deny), thresholds.Fail, 100},
		"allowed, without payload": {began, unknown, enforced(toolcall.Allow), thresholds.Pass, 100},
		"not a canary tool":        {began, engine.Allowed, monitored, thresholds.Pass, 0},
		"left to the approved one": {began, engine.Allowed, byOther, thresholds.Pass, 0},
		"spooled before the stage": {earlier, unknown, enforced(toolcall.Deny), thresholds.Undecided, 0},
	} {
		r := watchedRun(t, "checks: [{metric: denial_rate, max: 10%}]")
		tally := NewTally(r, Options{VerdictOnly: true, StageBegan: began})
		answer := decided.Answer{Monitor: c.replay, Enforce: c.replay, Took: -1}
		for session := range int64(100) {
			tally.Add(&decided.Call{
				Session: session + 1, Tool: "t", Time: c.at, Label: decided.Unlabelled,
				Live: c.live, Answers: []decided.Answer{answer, answer},
			})
		}
		if got := tally.Checks()[0][0].Status; got != c.status || tally.traffic.Canary != c.enforced {
			t.Errorf("%s: %s, with %d calls enforced", name, got, tally.traffic.Canary)
		}
	}
}

func TestUsualLongSessionsAreNoAnomaly(t *testing.T) {
	usual, dearer := &newCostsByUnit().dollars, &newCostsByUnit().dollars
	for n := range int64(1000) {
		cost := 0.002 * float64([]int{1, 1, 1, 4, 9}[n%5])
		usual.add(&decided.Call{Seq: n}, cost)
		usual.endSession(stats.ForGood)
		dearer.add(&decided.Call{Seq: n}, 3*cost)
		dearer.endSession(stats.ForGood)
	}
	if ceiling := usual.ceiling(); usual.anomalies(ceiling).K != 0 || dearer.anomalies(ceiling).K != 400 {
		t.Error("the ceiling is", ceiling)
	}
}
