package policy_test

import (
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestOnlyBuiltInDetectorsFindWhatAG2PassesOver(t *testing.T) {
	const builtIn = "rules: [{type: output_scan, pii_action: BLOCK}]"
	const exported = builtIn + "\ndetectors: {pii: {ssn: '\\b\\d{3}-\\d{2}-\\d{4}\\b'}}"
	for _, result := range []toolcall.JSON{toolcall.Text(`{"file": "a\n412-55-9083"}`), `{"412-55-9083": 1}`} {
		for text, want := range map[string]bool{builtIn: true, exported: false} {
			e := restarted(t, t.TempDir(), parse(t, text))
			call := &toolcall.Call{Tool: "t", Session: "s", Result: result}
			decision, _ := e.Before(call)
			if outcome, _ := e.After(call, decision.Outcome); outcome.Withheld != want {
				t.Errorf("%s on %s: %+v", text, result, outcome)
			}
		}
	}
}
