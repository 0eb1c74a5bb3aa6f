package rego

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const pay = `{"tool":"pay","arguments":{"amount":500}}`

func parseWith(t testing.TB, settings engine.Settings, sources ...engine.Source) *Policy {
	t.Helper()
	parsed, err := Parse(sources, settings)
	testkit.OK(t, err)
	return parsed.(*Policy)
}

// logged is a record from OPA's log, with these members in its query.
func logged(members string) string {
	return `{"tool":"pay","arguments":{"amount":500},"policy_query":{` + members + `}}`
}

func expect(t *testing.T, p *Policy, record, want string) {
	t.Helper()
	if got := summary(newSession(p).decide(toolcall.Monitor, mustCall(t, record))); !strings.HasPrefix(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWhichRuleDecides(t *testing.T) {
	const (
		two    = "allow if input.tool == \"pay\"\noutcome := \"deny\" if input.tool == \"pay\"\n"
		marked = "# METADATA\n# entrypoint: true\n"
		closed = "default allow := false\nallow if input.tool == \"look\"\n"
		input  = `"input":{"tool":"pay"}`
	)
	for _, c := range []struct{ name, rules, query, call, want string }{
		{"by its name", two, "", pay, "ALLOW"},
		{"by the query", two, "data.main.outcome", pay, "DENY outcome@3"},
		{"by the log", two, "", logged(`"path":"main/outcome",` + input), "DENY outcome@3"},
		{"the query before the log", two, "main/allow", logged(`"path":"main/outcome",` + input), "ALLOW"},
		{"a path that is gone", two, "", logged(`"path":"main/gone",` + input), "UNKNOWN the log's path names no"},
		{"a package", closed, "", logged(`"path":"main",` + input), "DENY default allow"},
		{"a part of a value", `r := {"allow": input.tool == "x"}`, "data.main.r.allow", pay, "DENY r@2"},
		{"an entrypoint", two + marked + `gate := {"allow": false}`, "", pay, "DENY gate@6"},
		{"two entrypoints", marked + "a if input.tool\n\n" + marked + "b if input.tool", "", pay,
			"UNKNOWN the rule that decides may be data.main.a or data.main.b"},
		{"a lone decision", `decision := "ask" if input.tool == "pay"`, "", pay, "ASK decision@2[RULE_ASK]"},
		{"no known name", `fine if input.tool`, "", pay, "UNKNOWN no rule is named allow"},
		{"a reason leaves the default", closed + `deny_reason := "rm" if { not allow; input.tool == "rm" }`, "", pay,
			"DENY default allow"},
		{"a reason names the denial", closed + `deny_reason := "NO" if not allow`, "", pay, "DENY NO@4[NO]"},
		{"a default reason", "default deny_reason := \"no\"\nallow if input.tool", "", pay, "ALLOW"},
		{"reasons in a set", closed + `deny_reasons contains "rm" if { not allow; input.tool == "rm" }`,
			"", pay, "DENY"},
		{"deny and allow differ", closed + `deny if { not allow; input.tool == "rm" }`, "", pay,
			"UNKNOWN the rule that decides may be data.main.deny or data.main.allow"},
		{"deny and allow agree", closed + `deny if not allow`, "", pay, "DENY deny@4"},
		{"v0 with future keywords", "import future.keywords\n" + `deny if re_match("^p", input.tool)`, "", pay, "DENY"},
		{"optional data", "default n := 5\nn := data.c.n\ndeny if input.arguments.amount > n", "", pay, "DENY"},
		{"claims", `deny if "temp" in input.claims.groups`, "", `{"tool":"a","claims":{"groups":["temp"]}}`, "DENY"},
		{"with input as", "ok if input.r.name == \"pay\"\n" + `allow if ok with input as {"r": {"name": input.tool}}`,
			"", pay, "ALLOW"},
		{"a later field", `deny if input.label == "harmful"`, "", pay,
			"UNKNOWN the policy reads input.label, which is not"},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, parseWith(t, engine.Settings{Query: c.query}, inMain(c.rules)), c.call, c.want)
		})
	}
	_, err := Parse([]engine.Source{inMain(two)}, engine.Settings{Query: "data.main.outcom"})
	if err == nil || !strings.Contains(err.Error(), "data.main.allow or data.main.outcome") {
		t.Errorf("a query for no rule: %v", err)
	}
}

func TestValues(t *testing.T) {
	for value, want := range map[string]string{
		`"Allow"`: "ALLOW", `"block"`: "DENY", `"requires-approval"`: "ASK", `"perhaps"`: "UNKNOWN", `5`: "UNKNOWN",
		`{"allowed": true, "headers": {}}`:             "ALLOW",
		`{"decision": "escalate", "reason": "x"}`:      "ASK",
		`{"allow": true, "deny": ["x"]}`:               "DENY",
		`{"allow": true, "requires_approval": true}`:   "ASK",
		`{"allow": false, "requires_approval": false}`: "DENY",
		`{"violations": []}`:                           "ALLOW",
		`{"allow": true, "action": "read"}`:            "ALLOW",
		`{"requires_approval": false}`:                 "UNKNOWN",
		`"deny" if input.tool == "x"`:                  "UNKNOWN data.main.decision is undefined",
	} {
		t.Run(value, func(t *testing.T) { expect(t, mustParse(t, inMain("decision := "+value)), pay, want) })
	}
}

func TestLoggedInput(t *testing.T) {
	const (
		input  = `"input":{"name":"pay","args":{"n":1},"list":[1]}`
		erased = input + `,"erased":["/input/args/secret"]`
		hidden = "UNKNOWN the log has erased or masked"
	)
	for _, c := range []struct{ name, rules, query, want string }{
		{"whole", `deny if input.name == "pay"`, input, "DENY"},
		{"absent is undefined", `deny if input.tool == "pay"`, input, "ALLOW"},
		{"erased", `deny if input.args.secret`, erased, hidden},
		{"masked", `deny if input.args.n > 5`, input + `,"masked":["/input/args/n"]`, hidden},
		{"erased whole", `deny if input.name`, `"erased":["/input"]`, "UNKNOWN"},
		{"beside what is erased", `deny if input.args.n > 5`, erased, "ALLOW"},
		{"through a name", "args := input.args\ndeny if { a := args; a.n > 5 }", erased, "ALLOW"},
		{"all of an object", `deny if count(input.args) > 1`, erased, hidden},
		{"a shifted list", `deny if input.list[1] == 2`, input + `,"erased":["/input/list/0"]`, hidden},
		{"another tool's rule", `deny if { input.args.secret; input.name == "x" }`, erased, "ALLOW"},
		{"an earlier branch", `decision := "deny" if input.name == "pay" else := "ask" if input.args.secret`,
			erased, "DENY"},
		{"a word by default", "default decision := \"allow\"\n" +
			`decision := "deny" if { input.args.secret; input.name == "x" }`, erased, "ALLOW"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, mustParse(t, inMain(c.rules)), logged(c.query), c.want) })
	}
}

// With a field erased, a call is UNKNOWN or gets the action that it has with any value there.
func TestErasingNeverChangesAnAction(t *testing.T) {
	condition := rapid.SampledFrom([]string{
		`input.name == "a"`, `input.args.n > 1`, `not input.args.n`, `args.n == 2`, `not over(input)`, `over(input)`,
		`count(input.args) == 1`, `object.get(args, "n", 0) > 1`, `input.args[_] == 2`, `input.args == {"m": 1}`,
		`big with input as {"args": args}`, `not big`, `big with input.name as "a"`, `every v in args { v < 2 }`,
		`[v | a := input.args; v := a.n] == []`, `level == 2`, `{"n": 2, "m": _} = args`, `args.m == 1`,
	})
	heads := [][]string{
		{`deny contains "A"`, `deny contains "B"`}, {"default allow := false\nallow", "allow"},
		{"default decision := \"allow\"\ndecision := \"deny\""}, {`result["allow"]`, `result["deny"]`},
		{"default decision := \"allow\"\ndecision := \"deny\"", `else := "ask"`},
	}
	testkit.Property(t, func(r *rapid.T) {
		rules := "args := input.args\nbig if args.n > 1\nover(c) if c.args.n > 1\n" +
			"level := input.args.n if true else := 0\n"
		for _, head := range rapid.SampledFrom(heads).Draw(r, "heads") {
			rules += head + " if {\n" + strings.Join(rapid.SliceOfN(condition, 1, 2).Draw(r, "body"), "\n") + "\n}\n"
		}
		s := newSession(mustParse(t, inMain(rules)))
		name := rapid.SampledFrom([]string{"a", "b"}).Draw(r, "name")
		decide := func(n, rest string) toolcall.Action {
			query := fmt.Sprintf(`"input":{"name":%q,"args":{%s"m":1}}%s`, name, n, rest)
			return s.decide(toolcall.Monitor, mustCall(t, logged(query))).Action
		}
		without := decide("", `,"erased":["/input/args/n"]`)
		for _, n := range []string{"", `"n":1,`, `"n":2,`} {
			if with := decide(n, ""); without != toolcall.Unknown && with != without {
				r.Fatalf("%s with %s and %s without:\n%s", with, n, without, rules)
			}
		}
	})
}

func TestAnswersFromOutside(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the policy has used the network")
	}))
	defer server.Close()
	request := fmt.Sprintf(`{"method":"GET","url":%q}`, server.URL)
	cache := fmt.Sprintf(`"input":{},"nd_builtin_cache":{"http.send":{%q:{"body":true}}}`, "["+request+"]")
	fetches := "ok if http.send(" + request + ").body\ndeny if not ok"
	const sunday = `deny if time.weekday(time.now_ns()) == "Sunday"`
	for _, c := range []struct{ name, rules, call, want string }{
		{"logged", fetches, logged(cache), "ALLOW"},
		{"not logged", fetches, pay, "UNKNOWN the policy calls http.send"},
		{"masked", fetches, logged(cache + `,"masked":["/nd_builtin_cache/http.send"]`), "UNKNOWN"},
		{"in another's place", `deny if count(` + request + `) with count as http.send`, pay, "UNKNOWN"},
		{"chance", `deny if rand.intn("a", 2) == 1`, pay, "UNKNOWN the policy calls rand.intn"},
		{"the clock", sunday, `{"tool":"x","time":"2026-01-04T10:00:00Z"}`, "DENY"},
		{"no clock", sunday, pay, "UNKNOWN the call has no recorded time"},
		{"no signature", `allow if io.jwt.verify_hs256(input.t, "k")`,
			logged(`"input":{"t":"a.b.c"},"unsigned":["/input/t"]`), "UNKNOWN the policy verifies"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, mustParse(t, inMain(c.rules)), c.call, c.want) })
	}
}

func TestAdapters(t *testing.T) {
	conditions := map[string]string{
		"agt":          `input.snapshot.tool_call.name == "pay"; input.policy_target.value.amount > 100`,
		"agt-action":   `input.action == "pay"; input.params.amount > 100`,
		"contextforge": `input.payload.name == "pay"; input.payload.args.amount > 100`,
		"envoy":        `input.parsed_body.params.name == "pay"; input.parsed_body.params.arguments.amount > 100`,
		"vercel":       `input.tool.name == "pay"; input.args.amount > 100`,
	}
	for _, name := range shippedNames() {
		t.Run(name, func(t *testing.T) {
			source := inMain("deny if { " + conditions[name] + " }")
			p := parseWith(t, engine.Settings{Adapter: name}, source)
			expect(t, p, pay, "DENY")
			expect(t, p, `{"tool":"pay","arguments":{"amount":5}}`, "ALLOW")
			expect(t, p, `{"tool":"pay"}`, "UNKNOWN the call has no recorded arguments")
			expect(t, p, `{"tool":"look"}`, "ALLOW")
			if got := doubtsOn(t, p, pay); got != "" {
				t.Errorf("with it: %s", got)
			}
			if got := doubtsOn(t, mustParse(t, source), pay); !strings.HasSuffix(got, "--adapter "+name) {
				t.Errorf("without it: %s", got)
			}
		})
	}
}

// The toolkit's manifest chooses the target, so a field of it that no call has may mean that the adapter does not fit.
func TestAnotherTargetIsADoubt(t *testing.T) {
	p := parseWith(t, engine.Settings{Adapter: "agt"}, inMain(`deny if input.policy_target.value.tool_name == "pay"`))
	if got := doubtsOn(t, p, pay); !strings.Contains(got, "tool_name, which no call has") {
		t.Errorf("got %q", got)
	}
}

func doubtsOn(t *testing.T, p *Policy, records ...string) string {
	t.Helper()
	s := p.Survey()
	for _, record := range records {
		s.See(mustCall(t, record))
	}
	var all []string
	for _, doubt := range s.Doubts() {
		all = append(all, doubt.Text+"; "+doubt.Remedy)
	}
	return strings.Join(all, "\n")
}

func TestDoubts(t *testing.T) {
	inLog := logged(`"path":"main/deny","input":{"tool":{"name":"pay"},"params":{"arguments":{"amount":500}}}`)
	for _, c := range []struct{ rules, call, want string }{
		{`deny if input.tool.name == "pay"`, pay, "input.tool.name, but input.tool has no fields (p.rego:2)"},
		{"t := input.tool\nbad(x) if x.name\ndeny if bad(t)", pay, "input.tool has no fields"},
		{`deny if input.tool.name == "pay"`, inLog, ""},
		{`deny if input.tool.nmae == "pay"`, inLog, "input.tool.nmae, which no call has"},
		{`deny if input.params.arguments.force`, inLog, ""},
		{`deny if input.arguments.force`, pay, ""},
		{`deny if input.req.args.n`, pay, "`request.req.args.n := input.arguments.n`"},
		{`deny if input.tool in data.blocked`, pay, "data.blocked is in no data file"},
		{"allow if input.tool\ndenny if input.tool", pay, "data.main.denny decides nothing"},
		{"allow if input.tool\ndeny if input.tool", inLog, "data.main.allow decides nothing"},
		{"allow if input.tool\nreason := input.tool\nwarn if input.tool", pay, ""},
		{"a if input.tool", pay, "name the one that decides with --query"},
	} {
		got := doubtsOn(t, mustParse(t, inMain(c.rules)), c.call)
		if (c.want == "") != (got == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", c.rules, got, c.want)
		}
	}
}

func TestDigestCoversWhatCanBeAsked(t *testing.T) {
	digest := func(settings engine.Settings, word string) string {
		return parseWith(t, settings, inMain("allow if input.tool\noutcome := \""+word+"\" if input.tool")).Digest()
	}
	stored, loaded := engine.Settings{}, engine.Settings{DigestsAllRules: true}
	if digest(stored, "deny") != mustParse(t, inMain("allow if input.tool")).Digest() {
		t.Error("a stored policy's digest has drifted")
	}
	if digest(loaded, "deny") == digest(loaded, "allow") {
		t.Error("a rule that the log can name is not in the digest")
	}
	if digest(stored, "deny") == digest(engine.Settings{Query: "main.allow"}, "deny") {
		t.Error("the query is not in the digest")
	}
}
