package engine

import (
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestARecordedAskIsNeitherAllowedNorDenied(t *testing.T) {
	call, err := toolcall.Parse(`{"tool":"pay","live":{"action":"ASK","reason_codes":["RULE_ASK"]}}`)
	testkit.OK(t, err)
	asked := OutcomeOf(call.Live, "recorded")
	if asked.Action != toolcall.Ask || asked.Rule != "RULE_ASK" || asked.Denied() {
		t.Errorf("the outcome is %+v", asked)
	}
	cases := map[toolcall.Action]bool{toolcall.Ask: true, toolcall.Allow: false, toolcall.Deny: false}
	for action, want := range cases {
		if got := asked.Agrees(&toolcall.Live{Action: action}); got != want {
			t.Errorf("ASK agrees with %s: %t", action, got)
		}
	}
}
