package cedar

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestABadFileNamesItsLineAndTheFix(t *testing.T) {
	const uid = `{"uid": {"type": "A", "id": "a"}, "parents": []`
	for _, c := range []struct{ rules, entities, place, fix string }{
		{"// nothing", "[]", "p.cedar", "has no rules"},
		{permitAll + "forbid(principal, action, resource)\n", "[]", "p.cedar:2:", "semicolon"},
		{"\n\n" + permitAll + "deny(principal, action, resource);", "[]", "p.cedar:4:", "a rule reads"},
		{forbidWhen(`context.input.n > 1.5`), "[]", "p.cedar:2:", `decimal("1.5")`},
		{forbidWhen(`context.input.n == "a`), "[]", "p.cedar:2:", "not valid Cedar"},
		{"permit(principal == ?principal, action, resource);", "[]", "p.cedar:1:", "templates"},
		{forbidWhen(`action == Action::"pay"`), "[]", "p.cedar:2:", `AgentCore::Action::"NAME"`},
		{forbidWhen(`action == Action::"pay" && context.input.n`), "[]", "p.cedar:2:", "Target___tool"},
		{forbidWhen(`context.arg_n`) + forbidWhen(`context.input.n`), "[]", "p.cedar:2:", "of their own"},
		{forbidWhen(strings.Repeat("(", 1e5)), "[]", "p.cedar:2:", "nested"},
		{forbidWhen(strings.Repeat("if ", 1e5)), "[]", "p.cedar:2:", "split it"},
		{forbidWhen("context has a" + strings.Repeat(".a", 99)), "[]", "p.cedar:2:", "shorten"},
		{permitAll, "{}", "e.json:1:", "a list"},
		{permitAll, "[\n{,}]", "e.json:2:", "not valid JSON"},
		{permitAll, "[\n{}]", "e.json:2:", "uid"},
		{permitAll, "[\n" + uid + `, "parent": []}]`, "e.json:2:", `no "parent"`},
		{permitAll, "[\n" + uid + `, "attrs": {"a": 1.5}}]`, "e.json:2:", "fraction"},
		{permitAll, "[" + uid + `, "attrs": {}},` + "\n" + uid + `, "attrs": {"a": 1}}]`, "e.json:2:", "twice"},
	} {
		_, err := parse(c.rules, c.entities)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, c.place) || !strings.Contains(got, c.fix) {
			t.Errorf("want %s and %s, got %s", c.place, c.fix, got)
		}
	}
}

func TestToolHivesConfigurationIsRead(t *testing.T) {
	for file, text := range map[string]string{
		"authz.yaml": "type: cedarv1\ncedar:\n  policies:\n    - |\n      forbid(principal, action, resource);\n",
		"authz.json": `{"type": "cedarv1",` + "\n\n\n" + `"cedar": {"entities_json": "[]", "policies": [` + "\n" +
			`"forbid(principal, action, resource);"]}}`,
	} {
		sources := []engine.Source{{File: file, Text: text}}
		p, err := Parse(sources, engine.Settings{})
		testkit.OK(t, err)
		if rules := p.(*Policy).Rules(); !Recognises(sources) || len(rules) != 1 || rules[0].Line != 5 {
			t.Errorf("%s: got %+v", file, rules)
		}
	}
}

func TestTheDigestAndDifferencesFollowMeaning(t *testing.T) {
	const forbid = `forbid(principal, action, resource == Tool::"pay");`
	p := load(t, permitAll+forbid)
	same := load(t, "// note\r\n@id(\"x\")\r\n"+strings.ReplaceAll(forbid, " ", "\r\n ")+permitAll)
	if p.Digest() != same.Digest() || len(same.Since(p)) > 0 {
		t.Errorf("layout changed the policy: %v", same.Since(p))
	}
	regrouped, err := parse(permitAll+forbid, strings.Replace(people, "ops", "dev", 1))
	testkit.OK(t, err)
	for _, other := range []*Policy{regrouped, load(t, permitAll+strings.Replace(forbid, "pay", "wipe", 1))} {
		changes := other.Since(p)
		if p.Digest() == other.Digest() || len(changes) != 1 || changes[0].Kind != "changed" {
			t.Errorf("got %v", changes)
		}
	}
}

func TestLint(t *testing.T) {
	for rule, want := range map[string]string{
		permitAll:                              "repeats",
		"forbid(principal, action, resource);": "no effect",
		`forbid(principal == User::"a", action, resource);`:              "never matches",
		`forbid(principal, action, resource == Tool::"rm_*");`:           "no wildcard",
		`forbid(principal, action == AgentCore::Action::"*", resource);`: "no wildcard",
		forbidWhen(`context.arg_n == "a"`):                               "without context.arg_n",
		forbidWhen(`context.input.n == "a"`):                             "without context.input.n",
		forbidWhen(`context has input && context.n == "a"`):              "no context.n",
		forbidWhen(`context has arg_n && context.arg_n > 1`):             "as a decimal",
	} {
		p := load(t, permitAll+rule)
		if got := fmt.Sprint(p.Warnings(), p.Lint()); !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", rule, want, got)
		}
	}
}

func TestTheManualsExample(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "languages", "cedar.md"))
	testkit.OK(t, err)
	p := load(t, regexp.MustCompile("(?s)```cedar\n(.*?)```").FindStringSubmatch(string(page))[1])
	call := toolcall.Call{Tool: "Airline___send_certificate", Arguments: `{"amount": 150}`}
	match := p.decide(&call).MatchedRules[0]
	if match.Rule != "big-certificates" || match.File != "p.cedar" || match.Line != 3 {
		t.Errorf("got %+v", match)
	}
	explained := strings.Join(p.Explain(&call, toolcall.Decision{}, nil), "\n")
	if !strings.Contains(string(page), strings.ReplaceAll(explained, "p.cedar", "gateway.cedar")) {
		t.Errorf("the manual lacks:\n%s", explained)
	}
	r := p.Rules()[1]
	if got := fmt.Sprint(r.Tools, r.Arguments, r.Constants); got != "[*send_certificate] [amount] [100]" {
		t.Errorf("got %s", got)
	}
	if !r.AppliesTo(call.Tool) || r.AppliesTo("think") || !p.Needs().Arguments || len(p.Lint())+len(p.Warnings()) > 0 {
		t.Errorf("got %+v, %v", p.Needs(), p.Lint())
	}
}
