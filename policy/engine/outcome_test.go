package engine

import (
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestOutcomesShareAnIDOnlyIfTheyAreEqual(t *testing.T) {
	var known Outcomes
	seen := map[int64]bool{}
	for _, o := range []Outcome{
		{ReasonCodes: []string{"a", "b"}},
		{ReasonCodes: []string{"ab"}},
		{ReasonCodes: []string{"a"}, OutputReasonCodes: []string{"b"}},
		{ReasonCodes: []string{"ab"}, Withheld: true},
		{MatchedRules: []toolcall.Match{{Rule: "r", Paths: []string{"a"}}}},
		{MatchedRules: []toolcall.Match{{Rule: "r", ReasonCodes: []string{"a"}}}},
	} {
		first, twin := known.Intern(&o), o
		if seen[first.ID] || known.Intern(&twin) != first {
			t.Errorf("%+v has no ID of its own", o)
		}
		seen[first.ID] = true
	}
}

func TestAgreementWithALiveDecision(t *testing.T) {
	flagged := Outcome{Action: toolcall.Allow, ReasonCodes: []string{"OK"}, OutputReasonCodes: []string{"FLAG"}}
	for name, c := range map[string]struct {
		live   toolcall.Live
		agrees bool
	}{
		"all of it":                  {*flagged.Live(toolcall.Enforce), true},
		"only the action":            {toolcall.Live{Action: toolcall.Allow}, true},
		"a wait":                     {toolcall.Live{ReasonCodes: []string{"OK", WaitCode + ":1.000s"}}, true},
		"another action":             {toolcall.Live{Action: toolcall.Deny}, false},
		"another reason":             {toolcall.Live{ReasonCodes: []string{"OTHER"}}, false},
		"a receipt without findings": {toolcall.Live{ReceiptID: "r"}, false},
	} {
		if flagged.Agrees(&c.live) != c.agrees {
			t.Errorf("%s: want %v", name, c.agrees)
		}
	}
}

func TestAWithheldResultIsADenial(t *testing.T) {
	o := OutcomeOf(&toolcall.Live{Action: toolcall.Allow, OutputReasonCodes: []string{WithheldCode}}, "")
	if !o.Denied() || o.Receipt(toolcall.Enforce, "") != "blocked" || o.Receipt(toolcall.Monitor, "") != "executed" {
		t.Errorf("got %+v", o)
	}
}
