package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// decide gives one line per call: action, codes and output codes.
func decide(t *testing.T, policy string, mode toolcall.Mode, records ...string) string {
	t.Helper()
	p, err := Parse("p.yaml", policy)
	testkit.OK(t, err)
	enforcer := NewEnforcer(p, mode)
	var lines []string
	for _, record := range records {
		call, err := toolcall.Parse(record)
		testkit.OK(t, err)
		d := enforcer.Decide(&call)
		lines = append(lines, strings.Join(append(append([]string{string(d.Action)}, d.ReasonCodes...), d.OutputReasonCodes...), " "))
	}
	return strings.Join(lines, "; ")
}

func at(seconds ...float64) (records []string) {
	for _, s := range seconds {
		records = append(records, fmt.Sprintf(`{"tool":"t","session":"s","time":%f}`, 1.7e9+s))
	}
	return records
}

func TestDecisions(t *testing.T) {
	const ok = "ALLOW POLICY_ALLOW"
	const waiting = "rules: [{type: rate_limit, max_calls: 2, window_seconds: 10, max_wait_seconds: 8}]"
	const output = "rules: [{type: output_scan}]"
	for name, c := range map[string]struct {
		policy  string
		mode    toolcall.Mode
		records []string
		want    string
	}{
		"observe evaluates nothing":     {"rules: [{type: tool_allowlist, allowed: []}]", toolcall.Observe, at(0), "ALLOW OBSERVE_PASSTHROUGH"},
		"monitor never waits":           {waiting, toolcall.Monitor, at(0, 1, 3, 10.5, 13), ok + "; " + ok + "; DENY RATE_LIMIT_EXCEEDED; DENY RATE_LIMIT_EXCEEDED; " + ok},
		"a wait delays later calls":     {waiting, toolcall.Enforce, at(0, 1, 3, 3.5), ok + "; " + ok + "; " + ok + " RATE_LIMIT_WAIT:7.000s; " + ok + " RATE_LIMIT_WAIT:0.500s"},
		"too long a wait takes no slot": {waiting, toolcall.Enforce, at(0, 0, 1, 10), ok + "; " + ok + "; DENY RATE_LIMIT_EXCEEDED; " + ok},
		"no time":                       {waiting, toolcall.Monitor, []string{`{"tool":"t","session":"s"}`}, "UNKNOWN"},
		"no session for a budget":       {"budget_limit: 1", toolcall.Monitor, []string{`{"tool":"t"}`}, "UNKNOWN"},
		"global budget":                 {"{budget_limit: 0.002, scope: global}", toolcall.Monitor, []string{`{"tool":"t"}`, `{"tool":"t"}`}, ok + "; DENY BUDGET_EXCEEDED"},
		"frozen":                        {"frozen_agents: [a]", toolcall.Monitor, []string{`{"tool":"t","agent":"a"}`, `{"tool":"t","agent":"A"}`, `{"tool":"t"}`}, "DENY AGENT_FROZEN; " + ok + "; UNKNOWN"},
		"a denial outranks an unknown": {"rules: [{type: pii_block}, {type: tool_blocklist, blocked: [t]}]", toolcall.Monitor,
			[]string{`{"tool":"t"}`, `{"tool":"u"}`}, "DENY TOOL_BLOCKED; UNKNOWN"},
		"an escaped newline hides a boundary": {"rules: [{type: pii_block}]", toolcall.Monitor,
			[]string{`{"tool":"t","arguments":{"a":"x\n123-45-6789"}}`, `{"tool":"t","arguments":"x\n123-45-6789"}`}, ok + "; DENY PII_DETECTED:ssn"},
		"a runaway pattern": {`rules: [{type: arg_validation, tool: t, constraints: {a: {blocked_patterns: ['^(a|aa|a+a)+(?<!a)']}}}]`, toolcall.Monitor,
			[]string{`{"tool":"t","arguments":{"a":"` + strings.Repeat("a", 80) + `"}}`}, "UNKNOWN"},
		"block degrades in monitor": {output, toolcall.Monitor, []string{`{"tool":"t","result":"AKIAAAAAAAAAAAAAAAAA"}`}, ok + " OUTPUT_SECRET_DETECTED OUTPUT_REDACTED"},
		"block in enforce":          {output, toolcall.Enforce, []string{`{"tool":"t","result":"AKIAAAAAAAAAAAAAAAAA"}`, `{"tool":"t"}`}, ok + " OUTPUT_SECRET_DETECTED OUTPUT_BLOCKED; UNKNOWN"},
		"a match across two strings": {output, toolcall.Enforce, []string{`{"tool":"t","result":["4111 1111","1111 1111"]}`},
			ok + " OUTPUT_PII_DETECTED:credit_card OUTPUT_REDACTED OUTPUT_REDACTION_INCOMPLETE OUTPUT_BLOCKED"},
	} {
		if got := decide(t, c.policy, c.mode, c.records...); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestEveryMatchingRuleIsRecordedWithItsPath(t *testing.T) {
	p, err := Parse("p", "rules: [{type: tool_blocklist, blocked: [t]}, {type: pii_block}]")
	testkit.OK(t, err)
	d := NewEnforcer(p, toolcall.Monitor).Decide(&toolcall.Call{Tool: "t", Arguments: `{"n":1,"rows":[{"to":"a@example.com"}]}`})
	if got := fmt.Sprint(d.MatchedRules, d.DataClasses); got != "[{tool_blocklist [TOOL_BLOCKED] []} {pii_block [PII_DETECTED:email] [rows[].to]}] [email]" {
		t.Error(got)
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	digest := func(text string) string {
		p, err := Parse("p", text)
		testkit.OK(t, err)
		return p.Digest
	}
	base := digest("rules: [{type: tool_allowlist, allowed: [a, b]}, {type: pii_block}]")
	if digest(`{"name": "x", "cost_per_call": 2e-3, "rules": [{"allowed": ["b", "a"], "type": "TOOL_ALLOWLIST"}, {"type": "pii_block"}]}`) != base {
		t.Error("layout changed the digest")
	}
	if digest("{detectors: {pii: {ssn: x}}, rules: [{type: tool_allowlist, allowed: [a, b]}, {type: pii_block}]}") == base {
		t.Error("the detectors are not in the digest")
	}
}

func TestMistakesComeWithLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "rules: []",
		"rule: []":                 `p:1: unknown key "rule"; did you mean "rules"`,
		"rules:\n- type: pii_blok": `p:2: unknown rule type "pii_blok"; did you mean "pii_block"`,
		"rules:\n- type: pii_block\n  categories: [mail]":                                    `p:3: unknown category "mail"; did you mean "email"`,
		"rules:\n- {type: rate_limit, max_calls: 1, window_seconds: 1}":                      "max_wait_seconds",
		"rules:\n- type: tool_allowlist\n  allowed: a, b":                                    "must be a list",
		"detectors: {secrets: ['(']}\nrules: []":                                             "p:1: not a usable Python pattern",
		"detectors: {secrets: [\"\\bkey\"]}\nrules: []":                                      "backspace",
		"rules: []\n---\nrules: []":                                                          "second document",
		"rules:\n\t- type: pii_block":                                                        "spaces, not tabs",
		"rules: [{type: arg_validation, tool: t, constraints: {a: {allowed_values: [01]}}}]": "quote it",
	} {
		if _, err := Parse("p", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
