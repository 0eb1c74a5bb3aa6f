package rego

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// inMain makes p.rego, whose first rule is on line 2.
func inMain(rules string) engine.Source {
	return engine.Source{File: "p.rego", Text: "package main\n" + rules}
}

func mustParse(t testing.TB, sources ...engine.Source) *Policy {
	t.Helper()
	parsed, err := Parse(sources, engine.Settings{})
	testkit.OK(t, err)
	return parsed.(*Policy)
}

func mustCall(t testing.TB, record string) *toolcall.Call {
	t.Helper()
	call, err := toolcall.Parse(record)
	testkit.OK(t, err)
	return &call
}

// session decides calls in order.
type session struct {
	workspace engine.Workspace
	decider   engine.Decider
	memory    engine.Memory
}

func newSession(p *Policy) *session {
	s := new(session)
	s.decider = p.Start(&s.workspace)
	return s
}

func (s *session) decide(mode toolcall.Mode, call *toolcall.Call) *engine.Outcome {
	s.workspace.Put(call)
	state := engine.State{Own: &s.memory, Shared: &s.memory}
	decision, _ := s.decider.Before(mode, state)
	outcome, _ := s.decider.After(mode, state, decision.Outcome)
	return outcome
}

// summary is an outcome on one line: the action, then each rule with its line and code, or else the reason.
func summary(o *engine.Outcome) string {
	words := []string{string(o.Action)}
	for _, m := range o.MatchedRules {
		words = append(words, fmt.Sprintf("%s@%d[%s]", m.Rule, m.Line, strings.Join(m.ReasonCodes, " ")))
	}
	if o.Partial {
		words = append(words, "partial")
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + o.Unevaluated)
}

func TestDecisions(t *testing.T) {
	const (
		big, small  = `{"tool":"pay","arguments":{"amount":500}}`, `{"tool":"pay","arguments":{"amount":5}}`
		bare, other = `{"tool":"pay"}`, `{"tool":"look"}`
		tooBig      = `deny contains "BIG" if { input.tool == "pay"; input.arguments.amount > 100 }` + "\n"
		allowList   = "default allow := false\nallow if input.tool == \"look\"\n" +
			`allow if { input.tool == "pay"; input.arguments.amount < 100 }`
		allowAll = "default allow := true\nallow := false if { input.tool == \"pay\"; input.arguments.amount > 100 }"
		fails    = `deny contains "X" if lower(input.arguments.amount) == "x"` + "\n"
		lacking  = "UNKNOWN the call has no recorded arguments"
	)
	for _, c := range []struct{ name, rules, call, want string }{
		{"deny holds", tooBig, big, "DENY BIG@2[BIG]"},
		{"deny does not hold", tooBig, small, "ALLOW"},
		{"an absent argument is undefined", tooBig, `{"tool":"pay","arguments":{}}`, "ALLOW"},
		{"every rule that holds", tooBig + "deny contains 0 if false\n" + `deny contains "PAY" if input.tool == "pay"`,
			big, "DENY BIG@2[BIG] PAY@4[PAY]"},
		{"a computed message stays out", `deny contains m if { m := sprintf("%v is big", [input.arguments.amount]) }`,
			big, "DENY %v is big@2[RULE_DENY]"},
		{"before OPA 1.0", `deny[msg] { input.tool == "pay"; msg := "no paying" }`, big, "DENY no paying@2[no paying]"},
		{"messages as keys", `deny[msg] if { input.tool == "pay"; msg := "X" }`, big, "DENY X@2[X]"},
		{"violation", `violation contains {"msg": "V"} if input.tool == "pay"`, big, "DENY V@2[V]"},
		{"a suffix", `deny_pay contains "X" if input.tool == "pay"`, big, "DENY X@2[X]"},
		{"a helper with a suffix", "deny_list := [\"rm\"]\ndeny if input.tool in deny_list", big, "ALLOW"},
		{"deny as a flag", `deny if input.tool == "pay"`, big, "DENY deny@2[RULE_DENY]"},
		{"warn denies nothing", tooBig + `warn contains "W" if input.tool == "pay"`, small, "ALLOW"},
		{"metadata", "# METADATA\n# title: T\ndeny contains rego.metadata.rule().title if input.tool == \"pay\"",
			big, "DENY deny@4[RULE_DENY]"},

		{"allow names its rule", allowList, small, "ALLOW allow#2@4[RULE_ALLOW]"},
		{"the default denies", allowList, big, "DENY default allow@2[DEFAULT_DENY]"},
		{"undefined denies", `allow if input.tool == "look"`, big, "DENY default: no allow rule holds@0[DEFAULT_DENY]"},
		{"else", "allow := true if input.tool == \"look\"\nelse := false", big, "DENY allow@2[RULE_DENY]"},
		{"deny wins over allow", tooBig + `allow if input.tool == "pay"`, big, "DENY BIG@2[BIG]"},
		{"allow consults deny", tooBig + `allow if count(deny) == 0`, big, "DENY BIG@2[BIG]"},
		{"allow overrides the deny it consults", tooBig + "allow if count(deny) == 0\nallow if input.tool == \"pay\"",
			big, "ALLOW allow#2@4[RULE_ALLOW]"},
		{"allow of another type", `allow := input.tool`, big,
			"UNKNOWN data.main.allow has a value that decides nothing; " +
				"make it true, false, allow, deny or ask, or an object with one of those as its decision"},

		{"no arguments", tooBig, bare, lacking},
		{"no arguments, under not", `deny contains "X" if not input.arguments.ok`, bare, lacking},
		{"no arguments, through an import", "import input.arguments as a\ndeny if a.amount > 1", bare, lacking},
		{"no arguments, through a function", "big(c) if c.arguments.amount > 1\ndeny if big(input)", bare, lacking},
		{"no arguments, with a fallback", `deny if object.get(input, ["arguments", "amount"], 0) > 1`, bare, lacking},
		{"no arguments, and none needed", tooBig, other, "ALLOW"},
		{"no arguments, and another rule denies", tooBig + `deny contains "PAY" if input.tool == "pay"`,
			bare, "DENY PAY@3[PAY] partial"},
		{"no arguments for allow", allowList, bare, lacking},
		{"no arguments, and allowed anyway", allowList, other, "ALLOW allow@3[RULE_ALLOW]"},
		{"no arguments, and denied anyway", allowList, `{"tool":"rm"}`, "DENY default allow@2[DEFAULT_DENY]"},
		{"no arguments, allowed by default", allowAll, other, "ALLOW default allow@2[DEFAULT_ALLOW]"},
		{"no arguments, perhaps not by default", allowAll, bare, lacking},
		{"no principal", `deny if input.principal != "root"`, big, "UNKNOWN the call has no recorded principal"},
		{"a writer's own field", `deny if input.team == "a"`, `{"tool":"x","team":"a"}`, "DENY deny@2[RULE_DENY]"},
		{"a misspelt field", `deny if input.args.amount > 1`, big,
			"UNKNOWN the policy reads input.args, which the call's record does not have"},
		{"the call's time", `deny if time.weekday(time.parse_rfc3339_ns(input.time)) == "Sunday"`,
			`{"tool":"x","time":"2026-01-04T10:00:00Z"}`, "DENY deny@2[RULE_DENY]"},

		{"a function fails", fails, big, "UNKNOWN p.rego:2: a function was given a value of the wrong type"},
		{"a function fails beside a denial", fails + tooBig, big, "DENY BIG@3[BIG] partial"},
		{"a conflict", "allow := true if input.tool\nallow := false if input.tool", big,
			"UNKNOWN p.rego:3: rules gave conflicting values"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := summary(newSession(mustParse(t, inMain(c.rules))).decide(toolcall.Monitor, mustCall(t, c.call)))
			if got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

// Without its arguments, a call is UNKNOWN or gets the action that it has with them.
func TestMissingArgumentsNeverChangeAnAction(t *testing.T) {
	condition := rapid.SampledFrom([]string{
		`input.tool == "a"`, `not input.tool == "b"`, `input.arguments.n > 1`, `not input.arguments.n`,
		`big`, `not big`, `over(input)`, `not over(input)`,
		`count([k | input.arguments[k]]) == 0`, `every v in input.arguments { v > 1 }`,
	})
	heads := [][]string{
		{`deny contains "A"`, `deny contains "B"`}, {"allow", "allow"}, {"deny", "allow"},
		{"default allow := true\nallow := false", "allow := false"}, {"default allow := false\nallow", "allow"},
	}
	testkit.Property(t, func(r *rapid.T) {
		rules := "big if input.arguments.n > 1\nover(c) if c.arguments.n > 1\n"
		for _, head := range rapid.SampledFrom(heads).Draw(r, "heads") {
			rules += head + " if {\n" + strings.Join(rapid.SliceOfN(condition, 1, 2).Draw(r, "body"), "\n") + "\n}\n"
		}
		s := newSession(mustParse(t, inMain(rules)))
		tool := rapid.SampledFrom([]string{"a", "b"}).Draw(r, "tool")
		without := s.decide(toolcall.Monitor, &toolcall.Call{Tool: tool}).Action
		for _, arguments := range []toolcall.JSON{`{}`, `{"n":1}`, `{"n":2}`} {
			with := s.decide(toolcall.Monitor, &toolcall.Call{Tool: tool, Arguments: arguments}).Action
			if with == toolcall.Unknown || without != toolcall.Unknown && with != without {
				r.Fatalf("%s with %s, and %s without:\n%s", with, arguments, without, rules)
			}
		}
	})
}

func TestWorkIsBounded(t *testing.T) {
	doubling := `s0 := input.tool`
	for i := range 40 {
		doubling += fmt.Sprintf("; s%d := concat(\"\", [s%d, s%d])", i+1, i, i)
	}
	for name, body := range map[string]string{
		"loops":    `r := numbers.range(1, 1000); some a in r; some b in r; some c in r; a + b + c < 0`,
		"range":    `count(numbers.range(1, 1e12)) > 0`,
		"doubling": doubling + `; s40 == ""`,
		"shift":    `bits.lsh(1, 100000000000) > 0`,
		"padding":  `sprintf("` + strings.Repeat("%999999[1]d", 100) + `", [1]) == ""`,
		"exponent": `input.arguments.n + 1 > 0`,
		"replace":  `s := sprintf("%99999d", [1]); replace(s, " ", s) == ""`,
		"network":  `count(net.cidr_expand("10.0.0.0/8")) > 0`,
	} {
		t.Run(name, func(t *testing.T) {
			call := &toolcall.Call{Tool: "x", Arguments: `{"n":1e9999999999}`}
			got := newSession(mustParse(t, inMain("deny if { "+body+" }"))).decide(toolcall.Monitor, call)
			if got.Unevaluated != errSpent.Error() {
				t.Error(summary(got))
			}
		})
	}
}

func TestLargeArgumentsAreWithinBudget(t *testing.T) {
	p := mustParse(t, inMain(`deny if contains(lower(json.marshal(input.arguments)), "secret")`))
	call := &toolcall.Call{Tool: "x", Arguments: toolcall.Text(strings.Repeat("a", 10<<20) + "SECRET")}
	if got := newSession(p).decide(toolcall.Monitor, call); got.Action != toolcall.Deny {
		t.Error(summary(got))
	}
}

func TestRunawayWorkIsLeftAndNotRepeated(t *testing.T) {
	release := make(chan struct{})
	slow, ok := errors.AsType[tooSlow](watchedFor(time.Millisecond, func() { <-release }))
	if !ok {
		t.Fatal("work that never ends gave no timeout")
	}
	d := &decider{runaway: slow.done}
	if err := d.watch(func() { t.Error("a second evaluation started") }); !errors.Is(err, errBusy) {
		t.Errorf("while it goes on: %v", err)
	}
	close(release)
	<-slow.done
	if err := d.watch(func() { panic("inside OPA") }); !errors.Is(err, errCrashed) {
		t.Errorf("after a panic: %v", err)
	}
}
