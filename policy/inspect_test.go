package policy_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func testdata(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	testkit.OK(t, err)
	return string(text)
}

func sample(t testing.TB, name string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse(name+".yaml", testdata(t, name+".yaml"))
	testkit.OK(t, err)
	return p
}

func wantText(t *testing.T, file, got string) {
	t.Helper()
	if want := testdata(t, file); got != want {
		t.Errorf("%s:\n--- got\n%s--- want\n%s", file, got, want)
	}
}

// Stored runs, approvals and rollouts name a policy by its digest.
func TestReleasedDigestsHold(t *testing.T) {
	for name, want := range map[string]string{
		"every":  "5bd0a258633459d28638fa7b9e8bdeea",
		"beyond": "90297a4444814fd66e35b893fb01c002",
	} {
		if got := sample(t, name).Digest(); got != want {
			t.Errorf("%s has digest %s, and had %s", name, got, want)
		}
	}
}

func TestLintAndExplain(t *testing.T) {
	// Once one policy's detector knows tickets, they are hidden in every policy's explanation.
	_, loadErr := policy.Load("testdata/beyond.yaml")
	testkit.OK(t, loadErr)
	call := toolcall.Call{Tool: "send", Arguments: `{"body":"write to mei@example.com, T-123456","priority":2}`}
	for _, name := range []string{"every", "beyond"} {
		p := sample(t, name)
		var problems strings.Builder
		for _, problem := range p.Lint() {
			fmt.Fprintln(&problems, problem)
		}
		wantText(t, name+".lint", problems.String())
		wantText(t, name+".explain", strings.Join(p.Explain(call, policy.ExplainOptions{}), "\n")+"\n")
	}
	revealed := sample(t, "every").Explain(call, policy.ExplainOptions{Reveal: true})
	if !strings.Contains(strings.Join(revealed, "\n"), "mei@example.com") {
		t.Errorf("the address is not revealed in %q", revealed)
	}
}

func TestExport(t *testing.T) {
	code, err := sample(t, "every").Export("ag2")
	testkit.OK(t, err)
	wantText(t, "every.ag2", code)
	for want, p := range map[string]*policy.Policy{
		"TealTiger cannot enforce": sample(t, "beyond"),
		"cannot be exported":       policy.Recorded(),
	} {
		if _, err := p.Export("ag2"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", p.Name(), err, want)
		}
	}
}

func TestRulesStateWhatTheyNeed(t *testing.T) {
	for text, want := range map[string]engine.Needs{
		"rules: [{type: tool_blocklist, blocked: a}]":      {},
		"rules: [{type: pii_block}]":                       {Arguments: true},
		"rules: [{type: output_scan}]":                     {Result: true},
		"rules: [{type: cel, deny_if: session.count > 1}]": {Session: true},
		"{scope: global, budget_limit: 1}":                 {Session: true, Order: true},
		oneCallAMinute:                                     {Session: true, Time: true},
	} {
		if got := parse(t, text).Needs(); got != want {
			t.Errorf("%s needs %+v", text, got)
		}
	}
}
