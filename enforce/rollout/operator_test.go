package rollout

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func openStore(t *testing.T) *Store {
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(func() { bus.Close() })
	_, err = bus.CreateLive(t.Context(), 1<<20)
	testkit.OK(t, err)
	store, err := Open(t.Context(), bus)
	testkit.OK(t, err)
	return store
}

// advance starts a rollout and forces it to a stage.
func advance(t *testing.T, store *Store, stage string) State {
	state, err := forcing.Start(t.Context(), store, Proposal{
		Policy:        testkit.File(t, "p.yaml", "rules: [{type: tool_blocklist, blocked: [rm]}]"),
		Thresholds:    "rollback",
		CanaryTools:   []string{"read"},
		CanaryPercent: 25,
		HighRisk:      []string{"pay"},
	})
	testkit.OK(t, err)
	for state.Stage != stage {
		state, err = forcing.Promote(t.Context(), store)
		testkit.OK(t, err)
	}
	return state
}

func stageOf(t *testing.T, store *Store) string {
	state, err := store.State(t.Context())
	testkit.OK(t, err)
	return state.Stage
}

func withGo() Operator {
	return Operator{FindGo: func(context.Context, approval.Request) (approval.Approval, error) {
		return approval.Approval{Run: "r1", Judged: time.Now(), CostCeiling: 2.5}, nil
	}}
}

func TestPromotionTakesAGo(t *testing.T) {
	store := openStore(t)
	monitoring := advance(t, store, Monitor)
	testkit.OK(t, store.Report(t.Context(), monitoring, Health{Since: monitoring.Since, Samples: 30}))
	withoutGo := Operator{FindGo: func(context.Context, approval.Request) (approval.Approval, error) {
		return approval.Approval{}, errors.New("no GO")
	}}
	if _, err := withoutGo.Promote(t.Context(), store); err == nil || stageOf(t, store) != Monitor {
		t.Fatalf("want a refusal, got %v", err)
	}
	state, err := withGo().Promote(t.Context(), store)
	testkit.OK(t, err)
	if state.Stage != Canary || state.CostCeiling != 2.5 || !strings.Contains(state.Last.Evidence, "GO in run r1") {
		t.Errorf("the state is %+v", state)
	}
}

func TestLeavingTheCanaryTakesItsHealthToo(t *testing.T) {
	store := openStore(t)
	state := advance(t, store, Canary)
	healthy := Health{Since: state.Since, Calls: 500, CanaryCalls: 50, Samples: 30}
	silent := healthy
	silent.Unknown = "no calls for an hour"
	testkit.OK(t, store.Report(t.Context(), state, silent))
	_, err := withGo().Promote(t.Context(), store)
	if err == nil || !strings.Contains(err.Error(), "not known to be healthy") {
		t.Fatalf("got %v", err)
	}
	testkit.OK(t, store.Report(t.Context(), state, healthy))
	state, err = withGo().Promote(t.Context(), store)
	testkit.OK(t, err)
	if state.Stage != Enforce || !strings.HasSuffix(state.Last.Evidence, "no breach in 50 canary calls") {
		t.Errorf("the state is %+v", state)
	}
}
