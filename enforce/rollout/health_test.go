package rollout

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
)

func TestAStageWithoutCallsOfItsOwnIsNotHealthy(t *testing.T) {
	store := openStore(t)
	for _, c := range []struct {
		stage              string
		calls, canaryCalls int64
		unknown            bool
	}{
		{Enforce, 0, 0, true},
		{Enforce, 5, 0, false},
		{Canary, 5, 0, true},
		{Canary, 50, 29, true},
		{Canary, 50, 30, false},
	} {
		state := State{Stage: c.stage, Since: time.Now().UTC()}
		state.Limits = &thresholds.Thresholds{MinSamples: 30, Unit: "call"}
		reported := Health{Since: state.Since, Calls: c.calls, CanaryCalls: c.canaryCalls, Samples: c.canaryCalls}
		testkit.OK(t, store.Report(t.Context(), state, reported))
		health, err := store.Health(t.Context(), state)
		testkit.OK(t, err)
		if unknown := health.Unknown != ""; unknown != c.unknown {
			t.Errorf("%+v: unknown is %q", c, health.Unknown)
		}
	}
}

func TestABreachRollsBackOnlyTheStageInWhichItWasSeen(t *testing.T) {
	store := openStore(t)
	state := advance(t, store, Canary)
	breach := Health{Since: state.Since.Add(-time.Hour), Checks: []thresholds.Result{{Status: thresholds.Fail}}}
	if store.Report(t.Context(), state, breach) == nil || stageOf(t, store) != Canary {
		t.Fatal("an earlier stage's breach was taken for this one's")
	}
	breach.Since = state.Since
	testkit.OK(t, store.Report(t.Context(), state, breach))
	if stage := stageOf(t, store); stage != RolledBack {
		t.Errorf("the stage is %s", stage)
	}
}
