package codex

import (
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestACallIsDecidedInItsRecordedMode(t *testing.T) {
	const rules = `prefix_rule(["vcs", "push"], decision = "prompt")
prefix_rule(["bash", "-lc"], decision = "forbidden")`
	escalated := toolcall.Call{Tool: "exec_command", Arguments: `{"cmd":"x","sandbox_permissions":"require_escalated"}`}
	patch := toolcall.Call{Tool: "apply_patch"}
	for _, c := range []struct {
		flag  string
		extra toolcall.JSON
		call  toolcall.Call
		want  toolcall.Action
	}{
		{"", `{"permission_mode":"never"}`, *execCall("vcs push"), deny},
		{"", `{"permission_mode":"untrusted"}`, *execCall("other"), ask},
		{"", `{"permission_mode":"acceptEdits"}`, *execCall("vcs push"), ask},
		{"", `{"permission_mode":"granular"}`, *execCall("vcs push"), unsure},
		{"", `{"permission_mode":"granular"}`, *execCall("other"), allow},
		{onRequest, `{"permission_mode":"never"}`, *execCall("vcs push"), ask},
		{"", `{"sandbox_mode":"workspace-write"}`, escalated, ask},
		{"", `{"sandbox_mode":"danger-full-access"}`, escalated, allow},
		{"", `{"sandbox_mode":"read-only"}`, patch, ask},
		{"", `{"sandbox_mode":"read-only","permission_mode":"never"}`, patch, deny},
		{"", `{}`, *execCall("x > y"), unsure},
		{"", `{"shell":"zsh"}`, *execCall("x > y"), allow},
		{"", `{"shell":"/bin/bash"}`, *execCall("x > y"), deny},
	} {
		c.call.Extra = c.extra
		if got := parsed(t, rules, c.flag).decide(&c.call); got.Action != c.want {
			t.Errorf("%s %s with %q: got %s, want %s", c.call.Arguments, c.extra, c.flag, got.Action, c.want)
		}
	}
}

func TestAnUndecidedCallRestsOnTheRulesThatCouldMatch(t *testing.T) {
	const unrelated = `prefix_rule(["pkg"], decision = "forbidden")`
	const related = `prefix_rule(["vcs"], decision = "forbidden")`
	broken, unread := execCall(`v"c"s push; if`), &toolcall.Call{Tool: "exec_command"}
	bare := parsed(t, "", "")
	for _, c := range []struct {
		rules     string
		call      *toolcall.Call
		strictest toolcall.Action
		same      bool
	}{{unrelated, broken, ask, true}, {related, broken, deny, false}, {unrelated, unread, deny, false}} {
		got := parsed(t, c.rules, "").decide(c.call)
		if got.Basis == "" || got.Strictest != c.strictest || (got.Basis == bare.decide(c.call).Basis) != c.same {
			t.Errorf("%s on %s: got %+v", c.rules, c.call.Arguments, got)
		}
	}
}
