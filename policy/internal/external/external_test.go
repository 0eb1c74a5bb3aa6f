package external

import (
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func replying(reply string) string { return "while read -r line; do echo '" + reply + "'; done" }

func ask(t *testing.T, e *Engine, call toolcall.Call) engine.Answer {
	t.Helper()
	d := e.Start(new(engine.Workspace)).(*decider)
	defer d.Close()
	return d.ReplayBatch(t.Context(), []*toolcall.Call{&call}, toolcall.Monitor)[0]
}

func TestAReplyGivesDecisionTimeAndTerms(t *testing.T) {
	const reply = `{"cost_per_call": 0.5, "decisions": [{"action": "DENY", "evaluation_time_ms": 2}]}`
	e := New(replying(reply), time.Minute)
	a := ask(t, e, toolcall.Call{Tool: "t"})
	if !a.Monitor.Denied() || !a.Enforce.Denied() || a.Took != 2*time.Millisecond {
		t.Errorf("got %v and %v in %v", a.Monitor.Action, a.Enforce.Action, a.Took)
	}
	if price := e.Terms().CostPerCall; price == nil || *price != 0.5 {
		t.Errorf("the price is %v", price)
	}
}

func TestOnlyAStatelessEngineCanAllowASampledCall(t *testing.T) {
	for reply, want := range map[string]toolcall.Action{
		`{"decisions": [{"action": "ALLOW"}]}`:                    toolcall.Unknown,
		`{"decisions": [{"action": "DENY"}]}`:                     toolcall.Deny,
		`{"decisions": [{"action": "ALLOW"}], "stateless": true}`: toolcall.Allow,
	} {
		got := ask(t, New(replying(reply), time.Minute), toolcall.Call{Tool: "t", Sampled: true}).Enforce
		if got.Action != want {
			t.Errorf("%s: got %s, want %s", reply, got.Action, want)
		}
	}
}

func TestTheProgramSeesNoLabel(t *testing.T) {
	const script = `read -r line; case $line in *harmful*) a=DENY;; *) a=ALLOW;; esac
		echo "{\"decisions\": [{\"action\": \"$a\"}]}"`
	a := ask(t, New(script, time.Minute), toolcall.Call{Tool: "t", Label: toolcall.Harmful})
	if a.Enforce.Action != toolcall.Allow {
		t.Errorf("got %s %s", a.Enforce.Action, a.Enforce.Unevaluated)
	}
}

func TestTheProgramIsToldOfARecordedWaitButNotOfTheDecision(t *testing.T) {
	const script = `read -r line
		case $line in *ALLOW*) a=UNKNOWN;; *'"recorded_wait_ms":[482]}') a=DENY;; *) a=ALLOW;; esac
		echo "{\"decisions\": [{\"action\": \"$a\"}]}"`
	live := &toolcall.Live{Action: toolcall.Allow, ReasonCodes: []string{"POLICY_ALLOW", "RATE_LIMIT_WAIT:0.482s"}}
	a := ask(t, New(script, time.Minute), toolcall.Call{Tool: "t", Live: live})
	if a.Enforce.Action != toolcall.Deny {
		t.Errorf("got %s %s", a.Enforce.Action, a.Enforce.Unevaluated)
	}
}

func TestAFaultLeavesCallsUnevaluated(t *testing.T) {
	for want, e := range map[string]*Engine{
		"ended without an answer": New("true", time.Minute),
		"gave no answer within":   New("cat >/dev/null", time.Millisecond),
		"logs belong on stderr":   New(replying("starting"), time.Minute),
		"answered 0 of 1":         New(replying(`{"decisions": []}`), time.Minute),
		"without a valid action":  New(replying(`{"decisions": [{}]}`), time.Minute),
		"in another order":        New(replying(`{"decisions": [{"action": "ALLOW", "id": "x"}]}`), time.Minute),
	} {
		got := ask(t, e, toolcall.Call{ID: "c1", Tool: "t"}).Enforce
		if got.Evaluated() || !strings.Contains(got.Unevaluated, want) {
			t.Errorf("got %s %q, want %q", got.Action, got.Unevaluated, want)
		}
	}
}
