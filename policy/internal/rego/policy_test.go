package rego

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func file(name, text string) engine.Source { return engine.Source{File: name, Text: text} }

func TestBadFiles(t *testing.T) {
	blocked := inMain(`deny if input.tool in data.blocked`)
	for want, sources := range map[string][]engine.Source{
		"p.rego:2: a policy cannot call json.match":  {inMain(`deny if json.match_schema(input, {})`)},
		"p.rego:2: a policy cannot call opa.runtime": {inMain(`deny if opa.runtime().env`)},
		"p.rego:3: unexpected":                       {inMain("deny if {\n input.tool == == 1\n}")},
		"p.rego:4: unexpected":                       {inMain("deny[m] { m := 1 }\ndeny[m] {\n m := := 1 }")},
		"p.rego:2: var pay is unsafe; give it":       {inMain(`deny if input.tool > pay`)},
		"p.rego:2: rule data.main.deny is recursive": {inMain(`deny if deny`)},
		"p.rego: no rule reads input":                {inMain(`limit := 5`)},
		"empty module":                               {file("p.rego", "")},

		"d.json:1: Rego's data must be an object": {blocked, file("d.json", `[]`)},
		"p.rego:2: conflicting rule":              {blocked, file("d.json", `{"main":{"deny":1}}`)},
		"d.toml: a Rego policy takes":             {blocked, file("d.toml", "")},

		"e.json: it sets a value": {blocked, file("d.json", `{"a":1}`), file("e.json", `{"a":2}`)},
	} {
		if _, err := Parse(sources, engine.Settings{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSeveralFiles(t *testing.T) {
	p := mustParse(t,
		file("tools.yaml", "tools: {blocked: [rm]}"),
		file("more.json", `{"tools": {"open": ["ls", "rm"]}}`),
		file("gate.rego", "package mcp.gate\nimport data.lib\n"+
			"allow if { lib.allow; not input.tool in data.tools.blocked }"),
		file("lib.rego", "package lib\nallow if input.tool in data.tools.open"),
		file("gate_test.rego", "package mcp.gate\ntest_it if allow with http.send as 1"),
	)
	for tool, want := range map[string]toolcall.Action{"ls": toolcall.Allow, "rm": toolcall.Deny, "cp": toolcall.Deny} {
		if got := newSession(p).decide(toolcall.Monitor, &toolcall.Call{Tool: tool}); got.Action != want {
			t.Errorf("%s: %s", tool, summary(got))
		}
	}
	if p.Name() != "gate" {
		t.Errorf("named %s", p.Name())
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	const a, b = "deny contains \"A\" if input.tool in data.x\n", "deny contains \"B\" if input.tool == \"b\"\n"
	digest := func(rules, data string) string { return mustParse(t, inMain(rules), file("d.yaml", data)).Digest() }
	base := digest(a+b, "{x: [a], y: 1}")
	if digest("# why\n"+b+"\n\n"+a, `{"y": 1, "x": ["a"]}`) != base {
		t.Error("layout changed the digest")
	}
	if digest(a, "{x: [a], y: 1}") == base || digest(a+b, "{x: [c], y: 1}") == base {
		t.Error("a change of rules or data kept the digest")
	}
}

func TestNeeds(t *testing.T) {
	remembers := engine.Needs{Arguments: true, Session: true, History: true}
	for rules, want := range map[string]engine.Needs{
		"deny if input.tool == \"a\"\nunused if input.history": {},
		`deny if input.arguments.a`:                            {Arguments: true},
		`deny if json.marshal(input) == ""`:                    {Arguments: true},
		`deny if input.history[0]`:                             remembers,
		`deny if { call := input; call.history[0] }`:           remembers,
	} {
		if got := mustParse(t, inMain(rules)).Needs(); got != want {
			t.Errorf("%s: needs %+v", rules, got)
		}
	}
}

func TestRules(t *testing.T) {
	r := mustParse(t, inMain(`deny contains m if { input.tool in {"pay", "send"}; big; m := "BIG" }
		big if input.arguments.order.amount > 100`)).Rules()[0]
	got := fmt.Sprintln(r.ID, r.File, r.Line, r.Action, r.Tools, r.Arguments, r.Constants,
		r.AppliesTo("pay"), r.AppliesTo("x"))
	if want := "BIG p.rego 2 DENY [pay send] [order.amount] [100] true false\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestLint(t *testing.T) {
	for rules, want := range map[string]string{
		`deny if input.argument.a`:                        `did you mean "arguments"`,
		`deny if input.tool in data.tools.bloked`:         "data.tools.bloked is in no data file",
		`deny if input.arguments.mode != "dry"`:           "!= does not hold when input.arguments.mode is absent",
		`deny contains "X" if 1 == 1`:                     "reads nothing of the call",
		"default allow := true\nallow if input.tool == 1": "allowed unless a rule sets allow to false",
		`deny if data.tools[input.tool].blocked`:          "",
		`deny if input.tool in data.tools.blocked`:        "",
	} {
		problems := mustParse(t, inMain(rules), file("d.yaml", "tools: {blocked: []}")).Lint()
		if (want == "") != (len(problems) == 0) || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s: got %v, want %q", rules, problems, want)
		}
	}
	p := mustParse(t, inMain("deny if input.tool\nexception contains [\"\"] if input.tool"),
		file("o.rego", "package other\ndeny if input.tool"))
	if got := p.Warnings(); len(got) != 1 || !strings.HasPrefix(got[0], "data.main.exception lifts") {
		t.Errorf("warnings: %q", got)
	}
	if got := fmt.Sprint(p.Lint()); !strings.Contains(got, "data.other.deny decides nothing") {
		t.Errorf("lint: %s", got)
	}
}

func TestExplainMasksMessages(t *testing.T) {
	p := mustParse(t, inMain("deny contains sprintf(\"to %s\", [input.arguments.to])\n"+
		"deny contains \"B\" if input.tool == \"b\""))
	call := mustCall(t, `{"tool":"mail","arguments":{"to":"someone@example.com"}}`)
	want := []string{
		"data.main.deny denies", `    message  "to someone@example.com"`,
		"    to %s (p.rego:2) holds", "    B (p.rego:3) does not hold",
	}
	if got := p.Explain(call, toolcall.Decision{}, nil); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := fmt.Sprint(p.Explain(call, toolcall.Decision{}, mask.Default())); strings.Contains(got, "someone@") {
		t.Errorf("not masked: %s", got)
	}
}

func TestSince(t *testing.T) {
	const rule = "deny contains \"BIG\" if input.arguments.n > limit\n"
	before := mustParse(t, inMain(rule+"limit := 1"), file("d.yaml", "old: 1"))
	after := mustParse(t, inMain("deny contains \"NEW\" if input.tool\n"+rule+"limit := 2"))
	var got []string
	for _, d := range after.Since(before) {
		got = append(got, d.Kind+" "+d.Rule)
	}
	if want := []string{"added NEW", "changed data.main.limit", "removed data.old"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add(eligible, cancel)
	f.Add("default allow := false\nallow if input.arguments.n < 2", `{"tool":"a"}`)
	f.Fuzz(func(t *testing.T, rules, record string) {
		parsed, err := Parse([]engine.Source{inMain(rules)}, engine.Settings{})
		call, bad := toolcall.Parse(record)
		if err != nil || bad != nil {
			return
		}
		p := parsed.(*Policy)
		p.Lint()
		o := newSession(p).decide(toolcall.Monitor, &call)
		if o.Action == toolcall.Deny && o.Rule == "" || o.Action == toolcall.Unknown && o.Unevaluated == "" {
			t.Errorf("%s without a reason", o.Action)
		}
	})
}

func TestTheManualsExample(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "languages", "rego.md"))
	testkit.OK(t, err)
	block := func(language string) string {
		_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	s := newSession(mustParse(t, file("policy.rego", block("rego")), file("data.yaml", block("yaml"))))
	const reservation = `"arguments":{"reservation_id":"R"}`
	for _, c := range []struct{ call, want string }{
		{`"send_certificate","arguments":{"amount":150}`, "DENY TOO_BIG@3[TOO_BIG]"},
		{`"cancel_reservation",` + reservation, "DENY NOT_REFUNDABLE@8[NOT_REFUNDABLE]"},
		{`"get_reservation_details","result":{"cabin":"business"},` + reservation, "ALLOW"},
		{`"cancel_reservation",` + reservation, "ALLOW"},
	} {
		if got := summary(s.decide(toolcall.Monitor, mustCall(t, `{"session":"s","tool":`+c.call+"}"))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.call, got, c.want)
		}
	}
}
