package builtin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func load(t testing.TB, text string) *Policy {
	t.Helper()
	p, err := parse(engine.Source{File: "p", Text: text})
	testkit.OK(t, err)
	return p
}

// inOneSession decides the records in order, results and all, with one memory.
func inOneSession(t testing.TB, p *Policy, mode toolcall.Mode, records ...string) []*engine.Outcome {
	t.Helper()
	workspace, memory := new(engine.Workspace), new(engine.Memory)
	d, state := p.Start(workspace), engine.State{Own: memory, Shared: memory}
	var outcomes []*engine.Outcome
	for _, record := range records {
		call, err := toolcall.Parse(record)
		testkit.OK(t, err)
		workspace.Put(&call)
		decision, _ := d.Before(mode, state)
		outcome, _ := d.After(mode, state, decision.Outcome)
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

func at(seconds ...float64) (records []string) {
	for _, s := range seconds {
		records = append(records, fmt.Sprintf(`{"tool":"t","session":"s","time":%f}`, 1.7e9+s))
	}
	return records
}

func TestDecisions(t *testing.T) {
	const (
		ok      = "ALLOW POLICY_ALLOW"
		limited = "DENY RATE_LIMIT_EXCEEDED"
		waiting = "rules: [{type: rate_limit, max_calls: 2, window_seconds: 10, max_wait_seconds: 8}]"
		output  = "rules: [{type: output_scan}]"
		bare    = `{"tool":"t"}`
		sampled = `{"tool":"t","session":"s","time":1700000000,"sampled":true}`
		leak    = `{"tool":"t","result":"AKIAAAAAAAAAAAAAAAAA"}`
	)
	for name, c := range map[string]struct {
		policy  string
		mode    toolcall.Mode
		records []string
		want    []string
	}{
		"observe evaluates nothing": {
			"rules: [{type: tool_allowlist, allowed: []}]", toolcall.Observe,
			at(0),
			[]string{"ALLOW OBSERVE_PASSTHROUGH"},
		},
		"monitor never waits": {
			waiting, toolcall.Monitor,
			at(0, 1, 3, 10.5, 13),
			[]string{ok, ok, limited, limited, ok},
		},
		"a wait delays later calls": {
			waiting, toolcall.Enforce,
			at(0, 1, 3, 3.5),
			[]string{ok, ok, ok + " RATE_LIMIT_WAIT:7.000s", ok + " RATE_LIMIT_WAIT:0.500s"},
		},
		"too long a wait takes no slot": {
			waiting, toolcall.Enforce,
			at(0, 0, 1, 10),
			[]string{ok, ok, limited, ok},
		},
		"no time": {
			waiting, toolcall.Monitor,
			[]string{`{"tool":"t","session":"s"}`},
			[]string{"UNKNOWN"},
		},
		"no session for a budget": {
			"budget_limit: 1", toolcall.Monitor,
			[]string{bare},
			[]string{"UNKNOWN"},
		},
		"a sample can overrun a budget, but not keep to it": {
			"budget_limit: 0.002", toolcall.Monitor,
			[]string{sampled, sampled},
			[]string{"UNKNOWN", "DENY BUDGET_EXCEEDED"},
		},
		"a sample can overrun a rate limit, but not keep to it": {
			waiting, toolcall.Monitor,
			[]string{sampled, sampled, sampled},
			[]string{"UNKNOWN", "UNKNOWN", limited},
		},
		"a sample has no history": {
			"rules: [{type: cel, deny_if: 'session.count > 5'}]", toolcall.Monitor,
			[]string{sampled},
			[]string{"UNKNOWN"},
		},
		"a sample serves a rule on single calls": {
			"rules: [{type: tool_blocklist, blocked: [other]}]", toolcall.Monitor,
			[]string{sampled},
			[]string{ok},
		},
		"global budget": {
			"{budget_limit: 0.002, scope: global}", toolcall.Monitor,
			[]string{bare, bare},
			[]string{ok, "DENY BUDGET_EXCEEDED"},
		},
		"frozen": {
			"frozen_agents: [a]", toolcall.Monitor,
			[]string{`{"tool":"t","agent":"a"}`, `{"tool":"t","agent":"A"}`, bare},
			[]string{"DENY AGENT_FROZEN", ok, "UNKNOWN"},
		},
		"an expression reads earlier calls": {
			"rules: [{type: cel, deny_if: session.count >= 2}]", toolcall.Enforce,
			at(0, 1, 2),
			[]string{ok, ok, "DENY CEL_DENIED"},
		},
		"a denial outranks an unknown": {
			"rules: [{type: pii_block}, {type: tool_blocklist, blocked: [t]}]", toolcall.Monitor,
			[]string{bare, `{"tool":"u"}`},
			[]string{"DENY TOOL_BLOCKED", "UNKNOWN"},
		},
		"an escaped newline hides a boundary": {
			"rules: [{type: pii_block}]", toolcall.Monitor,
			[]string{`{"tool":"t","arguments":{"a":"x\n123-45-6789"}}`, `{"tool":"t","arguments":"x\n123-45-6789"}`},
			[]string{ok, "DENY PII_DETECTED:ssn"},
		},
		"a runaway pattern": {
			`rules: [{type: arg_validation, tool: t, constraints: {a: {blocked_patterns: ['^(a|aa|a+a)+(?<!a)']}}}]`,
			toolcall.Monitor,
			[]string{`{"tool":"t","arguments":{"a":"` + strings.Repeat("a", 80) + `"}}`},
			[]string{"UNKNOWN"},
		},
		"block degrades in monitor": {
			output, toolcall.Monitor,
			[]string{leak},
			[]string{ok + " OUTPUT_SECRET_DETECTED OUTPUT_REDACTED"},
		},
		"block in enforce": {
			output, toolcall.Enforce,
			[]string{leak, bare},
			[]string{ok + " OUTPUT_SECRET_DETECTED OUTPUT_BLOCKED", "UNKNOWN"},
		},
		"a match across two strings": {
			output, toolcall.Enforce,
			[]string{`{"tool":"t","result":["4111 1111","1111 1111"]}`},
			[]string{
				ok + " OUTPUT_PII_DETECTED:credit_card OUTPUT_REDACTED OUTPUT_REDACTION_INCOMPLETE OUTPUT_BLOCKED",
			},
		},
	} {
		var got []string
		for _, o := range inOneSession(t, load(t, c.policy), c.mode, c.records...) {
			words := slices.Concat([]string{string(o.Action)}, o.ReasonCodes, o.OutputReasonCodes)
			got = append(got, strings.Join(words, " "))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestEveryMatchingRuleIsRecordedWithItsPath(t *testing.T) {
	p := load(t, "rules: [{type: tool_blocklist, blocked: [t]}, {type: pii_block}]")
	o := inOneSession(t, p, toolcall.Monitor, `{"tool":"t","arguments":{"n":1,"rows":[{"to":"a@example.com"}]}}`)[0]
	const want = "[{tool_blocklist [TOOL_BLOCKED] []  0 p 1} " +
		"{pii_block [PII_DETECTED:email] [rows[].to]  0 p 1}] [email]"
	if got := fmt.Sprint(o.MatchedRules, o.DataClasses); got != want {
		t.Error(got)
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	const rules = "rules: [{type: tool_allowlist, allowed: [a, b]}, {type: pii_block}]"
	const asJSON = `{"name": "x", "cost_per_call": 2e-3,
		"rules": [{"allowed": ["b", "a"], "type": "TOOL_ALLOWLIST"}, {"type": "pii_block"}]}`
	base := load(t, rules).Digest()
	if load(t, asJSON).Digest() != base {
		t.Error("layout changed the digest")
	}
	if load(t, "detectors: {pii: {ssn: x}}\n"+rules).Digest() == base {
		t.Error("the detectors are not in the digest")
	}
}

func TestMistakesComeWithLineAndFix(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "rules: []"},
		{"rule: []", `p:1: unknown key "rule"; did you mean "rules"`},
		{"rules:\n- type: pii_blok", `p:2: unknown rule type "pii_blok"; did you mean "pii_block"`},
		{"rules:\n- type: pii_block\n  categories: [mail]", `p:3: unknown category "mail"; did you mean "email"`},
		{"rules:\n- {type: rate_limit, max_calls: 1, window_seconds: 1}", "max_wait_seconds"},
		{"rules:\n- type: tool_allowlist\n  allowed: a, b", "must be a list"},
		{"detectors: {secrets: ['(']}\nrules: []", "p:1: not a usable Python pattern"},
		{"detectors: {secrets: [\"\\bkey\"]}\nrules: []", "backspace"},
		{"rules: []\n---\nrules: []", "second document"},
		{"rules:\n\t- type: pii_block", "spaces, not tabs"},
		{"rules: [{type: arg_validation, tool: t, constraints: {a: {allowed_values: [01]}}}]", "quote it"},
	} {
		_, err := parse(engine.Source{File: "p", Text: c.text})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v", c.text, err)
		}
	}
}
