package rollout

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func blocking(t *testing.T, tool string) *Policy {
	parsed, err := policy.Parse(tool+".yaml", "rules: [{type: tool_blocklist, blocked: ["+tool+"]}]")
	testkit.OK(t, err)
	return PolicyOf(run.NewSubject(run.Candidate, parsed))
}

func TestEachStageGivesItsOrders(t *testing.T) {
	old := blocking(t, "old")
	for _, c := range []struct {
		stage    string
		approved *Policy
		tool     string
		decides  string
		mode     toolcall.Mode
		hold     bool
	}{
		{Observe, nil, "read", "new", toolcall.Observe, false},
		{Monitor, nil, "read", "new", toolcall.Monitor, false},
		{Monitor, old, "read", "old", toolcall.Enforce, false},
		{Canary, old, "read", "new", toolcall.Enforce, false},
		{Canary, nil, "pay", "new", toolcall.Monitor, false},
		{Enforce, old, "pay", "new", toolcall.Enforce, false},
		{RolledBack, old, "read", "old", toolcall.Enforce, false},
		{RolledBack, nil, "pay", "new", toolcall.Monitor, true},
	} {
		plan, err := NewPlan(State{Stage: c.stage, Terms: Terms{
			Policy: blocking(t, "new"), Approved: c.approved,
			CanaryTools: []string{"read"}, CanaryShare: 1, HighRisk: []string{"pay"},
		}})
		testkit.OK(t, err)
		got := plan.For(&toolcall.Call{Session: "s", Tool: c.tool})
		if got.Policy.Name() != c.decides || got.Mode != c.mode || got.Hold != c.hold {
			t.Errorf("%+v: %s decides, with %+v", c, got.Policy.Name(), got)
		}
	}
}

func TestTheCanaryTakesItsShareOfSessions(t *testing.T) {
	plan, err := NewPlan(State{Stage: Canary, Terms: Terms{Policy: blocking(t, "rm"), CanaryShare: 0.25}})
	testkit.OK(t, err)
	inCanary := 0
	for n := range 4000 {
		if plan.For(&toolcall.Call{Session: strconv.Itoa(n)}).Cohort == toolcall.Canary {
			inCanary++
		}
	}
	if inCanary < 900 || inCanary > 1100 {
		t.Errorf("%d of 4,000 sessions are in the canary", inCanary)
	}
}

func TestAPolicyThatReadsOtherwiseHereIsRefused(t *testing.T) {
	changed := blocking(t, "rm")
	changed.Source = "rules: []"
	if _, err := NewPlan(State{Stage: Enforce, Terms: Terms{Policy: changed}}); err == nil {
		t.Error("a policy with another digest was taken")
	}
}

func TestAPolicyReachesTheProxiesWithAllItsFilesAndSettings(t *testing.T) {
	parsed, err := policy.Restore(engine.Settings{ApprovalPolicy: "untrusted"},
		engine.Source{File: "a.rules", Text: `prefix_rule(pattern = ["ls"])`},
		engine.Source{File: "b.rules", Text: `prefix_rule(pattern = ["rm"], decision = "forbidden")`})
	testkit.OK(t, err)
	terms := Terms{Policy: PolicyOf(run.NewSubject(run.Candidate, parsed))}
	sent, err := json.Marshal(State{Stage: Enforce, Terms: terms})
	testkit.OK(t, err)
	var received State
	testkit.OK(t, json.Unmarshal(sent, &received))
	plan, err := NewPlan(received)
	testkit.OK(t, err)
	if got := plan.Enforced()[0]; len(got.Rules()) != 2 || got.Settings() != parsed.Settings() {
		t.Errorf("the proxy has %d rules and the settings %+v", len(got.Rules()), got.Settings())
	}
}
