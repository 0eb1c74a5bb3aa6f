package rollout

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
)

func failed(metrics ...string) (checks []thresholds.Result) {
	for _, metric := range metrics {
		checks = append(checks, thresholds.Result{Check: thresholds.Check{Metric: metric}, Status: thresholds.Fail})
	}
	return checks
}

func TestWhichRollbacksHoldDeniedCalls(t *testing.T) {
	for _, c := range []struct {
		failing           string
		unreviewed, holds bool
	}{
		{"denial_rate", true, true},
		{"denial_rate", false, false},
		{"session_denial_rate", true, true},
		{"unevaluated_rate", true, true},
		{"task_completion_rate_delta", true, true},
		{"handoff_rate_delta", true, true},
		{"miss_rate", true, true},
		{"tool_error_rate denial_rate", true, true},
		{"receipt_loss_rate", true, true},
		{"receipt_loss_rate", false, true},
		{"", true, true},
		{"", false, false},
		{"denial_rate false_positive_rate", true, false},
		{"broken_task_rate", true, false},
		{"tool_error_rate_delta protocol_error_rate", true, false},
		{"tool_latency_p95_delta_ms", true, false},
	} {
		s := State{Stage: Enforce, Terms: Terms{Policy: &Policy{Name: "p"}}}
		testkit.OK(t, Health{Checks: failed(strings.Fields(c.failing)...), Unreviewed: c.unreviewed}.rollBack(&s))
		if s.HoldsDenied != c.holds || strings.Contains(s.Notice(), "held for a person") != c.holds {
			t.Errorf("%+v: %s", c, s.Notice())
		}
	}
}

func TestWhatEndsTheHolding(t *testing.T) {
	start := func(s *State) error { return s.Start(s.Terms) }
	ends := map[string]Transition{"confirm": (*State).Confirm, "rollback": (*State).RollBack, "start": start}
	for name, end := range ends {
		s := State{Stage: Canary, Terms: Terms{Policy: &Policy{Name: "p"}, HighRisk: []string{"pay"}}}
		testkit.OK(t, Health{Checks: failed("denial_rate"), Unreviewed: true}.rollBack(&s))
		testkit.OK(t, s.Freeze("clerk"))
		if s.Promote() == nil || !s.HoldsDenied {
			t.Fatal("the holding ended by itself")
		}
		testkit.OK(t, end(&s))
		if s.HoldsDenied || !strings.Contains(s.Last.What, "no longer held") || s.Confirm() == nil {
			t.Errorf("after %s: %+v", name, s)
		}
	}
}
