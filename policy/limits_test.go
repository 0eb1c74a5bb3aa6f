package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func inCEL(expression string) string {
	return fmt.Sprintf("rules: [{type: cel, deny_if: %q}]", expression)
}

// chained has a line for each number, with that number for N and the one before for M.
func chained(line string, lines int) (text string) {
	for n := range lines {
		text += strings.NewReplacer("N", fmt.Sprint(n+1), "M", fmt.Sprint(n)).Replace(line) + "\n"
	}
	return text
}

// nested puts a form into its own @.
func nested(form string, depth int, innermost string) string {
	for range depth {
		innermost = strings.Replace(form, "@", innermost, 1)
	}
	return innermost
}

func TestAPolicyThatWouldTakeAgesToLoadIsRefused(t *testing.T) {
	const main = "package main\n"
	for _, c := range []struct{ file, text, want string }{
		{"p.yaml", inCEL("size([1]" + strings.Repeat(".map(x, {x: x})", 40) + ") == 2"), "keys of maps"},
		{"p.yaml", inCEL(`tool.matches("` + strings.Repeat("(a?){1000}", 300) + `")`), "repeats too much"},
		{"p.yaml", "$comment: [&a0 [x], " + chained("&aN [*aM, *aM],", 40) + "]\nrules: []", "aliases expand too far"},
		{"p.rego", main + "a0 := [1]\n" + chained("aN := [aM, aM]", 40) + "deny if a40", "too many parts"},
		{"p.rego", main + "deny if {\na0 := input\n" + chained(`aN := {1: aM, 2: aM}`, 40) + "a40 }", "many parts"},
		{"p.rego", main + "f0(x) := [x, x]\n" + chained("fN(x) := fM(fM(x))", 8) + "deny if f8(input)", "many parts"},
		{"p.rego", main + "deny if input.tool == " + nested("{@: 1}", 60, "1"), "too many parts"},
		{"p.rego", main + "deny if input.tool == " + nested("[x | x := @]", 60, "1"), "nested too deeply"},
		{
			"p.cedar",
			"permit(principal, action, resource) when { " + nested("{a: @ has a.b.c}", 30, "context") + " };",
			"nests `has`",
		},
		{"p.rules", "a = [1]\n" + strings.Repeat("a = [a, a]\n", 40) + "b = str(a)", "too much data"},
	} {
		if _, err := policy.Parse(c.file, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %s", c.text, err, c.want)
		}
	}
}

// replayed gives the outcomes of so many like calls.
func replayed(t *testing.T, file, text string, calls int) (outcomes []*engine.Outcome) {
	p, err := policy.Parse(file, text)
	testkit.OK(t, err)
	call, err := toolcall.Parse(`{"tool":"t","arguments":{"text":"aaaaaaaaaa"}}`)
	testkit.OK(t, err)
	replayer := policy.NewReplayer(toolcall.Enforce, p)
	for range calls {
		testkit.OK(t, replayer.Replay(t.Context(), []*toolcall.Call{&call}, new(policy.Sessions),
			func(_, _ int, answer policy.Answer) { outcomes = append(outcomes, answer.Enforce.Outcome) }))
	}
	return outcomes
}

func TestADecisionThatWouldTakeAgesIsUnknown(t *testing.T) {
	const main = "package main\n"
	const gateway = `binds: [{listeners: [{routes: [{policies: {mcpAuthorization: {rules: [%q]}},
		backends: [{mcp: {targets: [{name: a}]}}]}]}]}]`
	long, pairs := "[args.text]"+strings.Repeat(".map(x, x + x)", 17), "[1]"+strings.Repeat(".map(x, [x, x])", 40)
	doubling := "2 in [[1]]" + strings.Repeat(".map(x, x + x)", 40) + "[0]"
	lists := chained("aN := [aM | some _ in numbers.range(1, 9)]", 30)
	for text, file := range map[string]string{
		inCEL(doubling):               "p.yaml",
		inCEL(pairs + " == " + pairs): "p.yaml",
		inCEL("size([args.text]" + strings.Repeat(".map(x, x + x)", 40) + "[0]) == 2"):             "p.yaml",
		inCEL(long + `.exists(x, x.replace("a", x) == "")`):                                        "p.yaml",
		inCEL(long + `.exists(x, x.substring(900000).split("").join(x) == "")`):                    "p.yaml",
		inCEL(long + `.exists(x, x.indexOf(x.substring(600000) + "b") == 1)`):                      "p.yaml",
		inCEL(long + `.exists(x, x.matches("(a?){1000}b"))`):                                       "p.yaml",
		fmt.Sprintf(gateway, doubling):                                                             "p.yaml",
		main + "a0 := [input.tool]\n" + lists + "deny if a30 == a30":                               "p.rego",
		main + "a0 := count(input.tool) + 9\n" + chained("aN := aM * aM", 40) + "deny if a40 == 1": "p.rego",
		main + "l := numbers.range(1, 200000)\ndeny if { input.tool; some a in l; -a in l }":       "p.rego",
		main + "a0 if input.tool\n" + chained("aN if { aM with input.x as 1; aM with input.x as 2 }", 40) +
			"deny if a40": "p.rego",
	} {
		if got := replayed(t, file, text, 1)[0]; !strings.Contains(got.Unevaluated, "limit") {
			t.Errorf("%.200s: got %+v", text, got)
		}
	}
}

func TestAReplayDoesNotSpendALimitOnEveryCall(t *testing.T) {
	for file, text := range map[string]string{
		"p.yaml": inCEL("size([args.text]" + strings.Repeat(".map(x, x + x)", 40) + "[0]) == 2"),
		"p.rego": "package main\ndeny if { input.tool; count(numbers.range(1, 100000000)) == 1 }",
	} {
		outcomes := replayed(t, file, text, 100)
		first, last := outcomes[0].Unevaluated, outcomes[99].Unevaluated
		if strings.HasSuffix(first, engine.Spared) || !strings.HasSuffix(last, engine.Spared) {
			t.Errorf("%s: first %q, last %q", file, first, last)
		}
	}
}
