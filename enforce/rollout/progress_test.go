package rollout

import (
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
)

func TestEachStageNeedsSamplesOfItsOwn(t *testing.T) {
	store, ctx := openStore(t), t.Context()
	state := advance(t, store, Observe)
	refused := func(want string) {
		t.Helper()
		if _, err := withGo().Promote(ctx, store); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("in %s, want a refusal with %q, got %v", state.Stage, want, err)
		}
	}
	for state.Stage != Enforce {
		refused("has 0 of the 30 sessions")
		health := Health{Since: state.Since, Calls: 900, CanaryCalls: 90, Samples: 29}
		testkit.OK(t, store.Report(ctx, state, health))
		refused("has 29 of the 30 sessions")
		status, err := store.Status(ctx)
		testkit.OK(t, err)
		if !slices.Contains(status.Lines(), "Progress: 29 of the 30 sessions that min_samples asks for") {
			t.Error(status.Lines())
		}
		health.Samples++
		testkit.OK(t, store.Report(ctx, state, health))
		state, err = withGo().Promote(ctx, store)
		testkit.OK(t, err)
	}
}

func TestWhichSamplesAStageCounts(t *testing.T) {
	result := &report.Result{
		Traffic: report.Traffic{Canary: 40, CanarySessions: 2},
		Candidates: []report.Candidate{
			{Digest: "new", Metrics: map[string]thresholds.Value{"denial_rate": {Samples: 100}}},
			{Digest: "other"},
		},
	}
	for _, c := range []struct {
		stage, unit string
		want        int64
	}{{Monitor, "session", 100}, {Canary, "session", 2}, {Canary, "call", 40}} {
		s := State{Stage: c.stage}
		s.Policy, s.Limits = &Policy{Digest: "new"}, &thresholds.Thresholds{Unit: c.unit}
		if got := s.HealthOf(result).Samples; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestAStageThatEnforcesNothingIsNotRolledBack(t *testing.T) {
	store := openStore(t)
	state := advance(t, store, Monitor)
	testkit.OK(t, store.Report(t.Context(), state, Health{Since: state.Since, Checks: failed("denial_rate")}))
	if stage := stageOf(t, store); stage != Monitor {
		t.Error("the stage is", stage)
	}
}
