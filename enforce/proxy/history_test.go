package proxy

import (
	"testing"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/toolcall"
)

const lookFirst = `{type: cel, deny_if: 'tool == "cancel" &&
	!session.calls.exists(c, c.status == "ok" && c.result.refundable)'}`

func TestARuleReadsTheResultsOfEarlierCalls(t *testing.T) {
	for _, mode := range []toolcall.Mode{toolcall.Monitor, toolcall.Enforce} {
		options := monitor(t, lookFirst)
		options.Mode = mode
		r, l := record(t, options), newLink("stdio", "s")
		for id, tool := range []string{"cancel", "look", "cancel"} {
			r.fromClient(l, nil, message{text: callLine(id, tool, "")})
			r.fromServer(l, message{text: resultLine(id, `{\"refundable\": true}`, "")})
		}
		r.expect("live.action", `["DENY"]`, `["ALLOW"]`, `["ALLOW"]`)
	}
}

func TestACallThatTheProxyRefusesIsNoEarlierCall(t *testing.T) {
	options := monitor(t, `{type: tool_blocklist, blocked: [asked], action: ask},
		{type: cel, deny_if: 'tool == "last" && session.calls.size() > 0'}`)
	options.Mode = toolcall.Enforce
	r, l := record(t, options), newLink("stdio", "s")
	r.fromClient(l, nil, message{text: callLine(1, "asked", "")})
	r.fromClient(l, nil, message{text: callLine("null", "untraceable", "")})
	r.fromClient(l, nil, message{text: callLine(2, "last", "")})
	r.fromServer(l, message{text: resultLine(2, "r", "")})
	r.expect("status", `["held"]`, `["blocked"]`, `["ok"]`)
}

func TestAChangeOfPolicyLosesNoEarlierResult(t *testing.T) {
	r, enter := rolling(t, "rules: ["+lookFirst+"]", "{cost_per_call: 1, rules: ["+lookFirst+"]}")
	l := newLink("stdio", "s")
	for id, step := range [][2]string{{rollout.Enforce, "look"}, {rollout.RolledBack, "cancel"}} {
		enter(step[0])
		r.fromClient(l, nil, message{text: callLine(id, step[1], "")})
		r.fromServer(l, message{text: resultLine(id, `{\"refundable\": true}`, "")})
	}
	r.expect("live.action", `["ALLOW"]`, `["ALLOW"]`)
}
