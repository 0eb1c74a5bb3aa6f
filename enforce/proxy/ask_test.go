package proxy

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

const asksAboutPay = "{type: tool_blocklist, blocked: [pay], action: ask}"

func TestAnAskIsRefusedWhereNobodyCanBeAsked(t *testing.T) {
	r, l := record(t, enforce(t, asksAboutPay)), newLink("stdio", "s")
	ruled := r.fromClient(l, nil, message{text: callLine(1, "pay", "")})
	if !ruled.stopped || !strings.Contains(ruled.answer, "no person can be asked") {
		t.Errorf("the ruling is %+v", ruled)
	}
	r.exchange(l, callLine(2, "read", ""), resultLine(2, "r", ""))
	r.expect("status,live.action", `["held","ASK"]`, `["ok","ALLOW"]`)
}

func TestAMonitoredAskStopsNothing(t *testing.T) {
	r := record(t, monitor(t, asksAboutPay))
	r.exchange(newLink("stdio", "s"), callLine(1, "pay", ""), resultLine(1, "r", ""))
	r.expect("status,live.action", `["ok","ASK"]`)
}

func TestARolloutHoldsAnAskWhereverItsPolicyHasASay(t *testing.T) {
	r, enter := rolling(t, "rules: ["+asksAboutPay+"]", "rules: []")
	l, id := newLink("stdio", "s"), 0
	for stage, want := range map[string]bool{
		rollout.Monitor: false, rollout.Enforce: true, rolledBackUnconfirmed: true, rollout.RolledBack: false,
	} {
		enter(stage)
		id++
		ruled := r.fromClient(l, nil, message{text: callLine(id, "pay", "")})
		if held := ruled.delayed != nil && ruled.delayed.decision.Held(); held != want || ruled.stopped {
			t.Errorf("in %s: held %t, stopped %t", stage, held, ruled.stopped)
		}
	}
	testkit.OK(t, r.Close())
}
