package cedar

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	cedargo "github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	permitAll = "permit(principal, action, resource);\n"
	people    = `[
{"uid": {"type": "Client", "id": "ann"}, "attrs": {"claim_role": "admin"},
 "parents": [{"type": "THVGroup", "id": "ops"}]},
{"uid": {"type": "Client", "id": "bo"}, "attrs": {}, "parents": []},
{"uid": {"type": "Tool", "id": "wipe"}, "attrs": {"destructiveHint": true}, "parents": []},
{"uid": {"type": "AgentCore::OAuthUser", "id": "ann"}, "attrs": {}, "parents": [], "tags": {"role": "admin"}}]`
)

func parse(rules, entities string) (*Policy, error) {
	sources := []engine.Source{{File: "e.json", Text: entities}, {File: "p.cedar", Text: rules}}
	parsed, err := Parse(sources, engine.Settings{})
	p, _ := parsed.(*Policy)
	return p, err
}

func load(t testing.TB, rules string) *Policy {
	t.Helper()
	p, err := parse(rules, people)
	testkit.OK(t, err)
	return p
}

func forbidWhen(condition string) string {
	return permitAll + "forbid(principal, action, resource) when { " + condition + " };"
}

func pay(arguments string) toolcall.Call {
	return toolcall.Call{Tool: "pay", Arguments: toolcall.JSON(arguments)}
}

func by(principal string) toolcall.Call { return toolcall.Call{Tool: "pay", Principal: principal} }

func at(server, tool string) toolcall.Call { return toolcall.Call{Server: server, Tool: tool} }

func TestWhatAForbidMakesOfCalls(t *testing.T) {
	type calls = []toolcall.Call
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	for condition, c := range map[string]struct{ denied, allowed, unknown calls }{
		`context.input.n > 100`: {
			calls{pay(`{"n":101}`), pay(`{"n":1e3}`), pay(`{"n":1,"n":200.0}`)},
			calls{pay(`{"n":100,"x":null,"y":0.123456}`)},
			calls{pay(`{}`), pay(``), pay(`{"n":100.5}`), pay(`{"n":"200"}`), pay(`{"n":null}`), pay(`{"n":1e30}`)},
		},
		`context.input has n && context.input.n.greaterThan(decimal("1.5"))`: {
			calls{pay(`{"n":2}`), pay(`{"n":1.5001}`)}, calls{pay(`{}`), pay(`{"n":1.5}`), pay(`{"n":1.50001}`)}, nil,
		},
		`[decimal("2.0")].contains(context.input.n)`: {calls{pay(`{"n":2}`)}, calls{pay(`{"n":2.5}`)}, nil},
		`context.input.to.contains({"a": "x"})`: {
			calls{pay(`{"to":[{"a":"x"}]}`)}, calls{pay(`{"to":[]}`)}, calls{pay(`{"to":[{"a":null}]}`)},
		},
		`context.system.now.toTime() > duration("9h")`: {calls{{Tool: "pay", Time: noon}}, nil, calls{pay(`{}`)}},
		`action == AgentCore::Action::"Bank___pay"`: {
			calls{at("gw", "Bank___pay"), at("bank", "pay"), at("", "pay"), at("", "mcp__gw__Bank___pay")},
			calls{at("", "Shop___pay"), at("", "look")}, calls{at("shop", "pay")},
		},
		`action in AgentCore::Action::"Bank"`: {
			calls{at("", "Bank___pay"), at("Bank", "pay")}, calls{at("", "Shop___pay")}, calls{at("", "pay")},
		},
		`action in [AgentCore::Action::"pay", AgentCore::Action::"wipe"]`: {
			calls{at("", "pay")}, calls{at("", "look")}, nil,
		},
		`principal is AgentCore::OAuthUser && resource == AgentCore::Gateway::"g/a"`: {
			calls{by("")}, calls{by("arn:x")}, nil,
		},
		`resource == AgentCore::Gateway::"g/a" && resource != AgentCore::Gateway::"g/b"`: {
			calls{at("a", "pay")}, calls{at("b", "pay")}, calls{at("", "pay")},
		},
		`principal is AgentCore::IamEntity && principal.id like "*:role/ci"`: {
			calls{by("arn:aws:iam::1:role/ci")}, calls{by("arn:aws:iam::1:role/x")}, calls{by(""), by("ann")},
		},
		`principal is AgentCore::OAuthUser && !principal.hasTag("role")`: {
			nil, calls{by("ann")}, calls{by("cy"), by("")},
		},

		`resource == Tool::"pay" && resource.arg_n.greaterThan(decimal("100.0"))`: {
			calls{pay(`{"n":101}`)}, calls{pay(`{"n":1}`), at("", "look")}, calls{pay(``), pay(`{"n":[1]}`)},
		},
		`context has arg_to_present`: {
			calls{pay(`{"to":[]}`), pay(`{"to":null}`)}, calls{pay(`{"to":"a"}`)}, calls{pay(``)},
		},
		`resource.name like "p*"`:         {calls{at("", "pay"), at("", "mcp__bank__pay")}, calls{at("", "look")}, nil},
		`resource in MCP::"bank"`:         {calls{at("bank", "pay")}, calls{at("shop", "pay")}, calls{at("", "pay")}},
		`resource has destructiveHint`:    {calls{at("", "wipe")}, nil, calls{at("", "pay")}},
		`principal != Client::"ann"`:      {calls{by("cy")}, calls{by("ann")}, calls{by("")}},
		`principal in THVGroup::"ops"`:    {calls{by("ann")}, calls{by("bo")}, calls{by("cy"), by("")}},
		`context.claim_role == "admin"`:   {calls{by("ann")}, nil, calls{by("bo"), by("cy")}},
		`{p: principal}.p has claim_role`: {calls{by("ann")}, calls{by("bo")}, calls{by("cy")}},

		`[Client::"ann"].contains(principal)`: {
			calls{by("ann")}, calls{by("cy")}, calls{by("")},
		},
		`principal has claim_role && resource == Tool::"x"`:                {nil, calls{by("cy")}, nil},
		`principal has claim_role || resource.name == "pay"`:               {calls{by("cy")}, nil, nil},
		`principal has claim_role && principal.claim_role == "a" && false`: {nil, calls{by("cy")}, nil},
		`principal.claim_role == "a" && principal has claim_role && false`: {nil, nil, calls{by("cy")}},

		`principal.claim_role == "a" || true`: {calls{by("ann")}, nil, calls{by("cy")}},
	} {
		p := load(t, forbidWhen(condition))
		for want, all := range map[toolcall.Action]calls{
			toolcall.Deny: c.denied, toolcall.Allow: c.allowed, toolcall.Unknown: c.unknown,
		} {
			for i, call := range all {
				if got := p.decide(&call); got.Action != want {
					t.Errorf("%s: call %d of %s got %s %s", condition, i, want, got.Action, got.Unevaluated)
				}
			}
		}
	}
}

func TestADoubtCountsOnlyWhereItCouldChangeTheAnswer(t *testing.T) {
	const (
		unsure  = `(principal in THVGroup::"ops", action, resource);`
		failing = `(principal, action, resource) when { context.arg_n == 1 };`
	)
	for rules, want := range map[string]string{
		"permit" + unsure + permitAll:  "ALLOW policy1",
		"permit" + failing + permitAll: "UNKNOWN ",
		"permit" + unsure:              "UNKNOWN ",
		"forbid" + unsure:              "DENY default: no permit matches",
		"permit" + failing + "forbid(principal, action, resource);": "DENY policy1",
	} {
		if got := load(t, rules).decide(new(pay(`{}`))); string(got.Action)+" "+got.Rule != want {
			t.Errorf("%s: got %+v", rules, got)
		}
	}
}

func TestAReasonHoldsNoneOfTheCallsValues(t *testing.T) {
	got := load(t, forbidWhen(`ip(context.input.host).isLoopback()`)).decide(new(pay(`{"host":"hunter2"}`)))
	if got.Action != toolcall.Unknown || strings.Contains(got.Unevaluated, "hunter2") {
		t.Errorf("got %+v", got)
	}
}

func condition(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{
			`context.input.n < 1`, `context.input.n <= 1`, `context.input.n + 1 > 2`, `-context.input.n * 2 >= 1 - 3`,
			`context.input has n`, `context.input == {n: 1}`, `context.input.n != 2`,
			`[1, 2].containsAny([context.input.n])`,
			`[1].containsAll([context.input.n])`, `[context.input.n].isEmpty()`, `context.input.n like "a*"`,
			`principal.hasTag("role")`, `principal.getTag("role") == "admin"`, `principal in Team::"a"`,
			`principal is AgentCore::OAuthUser in Team::"a"`, `principal == AgentCore::OAuthUser::"ann"`,
		}).Draw(t, "atom")
	}
	form := rapid.SampledFrom([]string{
		"(%s && %s)", "(%s || %s)", "(!(%s) && %s)", "((%s) == (%s))", "(if %s then %s else false)",
	}).Draw(t, "form")
	return fmt.Sprintf(form, condition(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), condition(t, depth-1))
}

// With the whole request, the answer is the library's. With part of it, the answer is that or UNKNOWN.
func TestDecisionsAgreeWithCedarGo(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		rules := "permit(principal is AgentCore::OAuthUser, action, resource) when {" + condition(t, 2) + "};" +
			"forbid(principal, action, resource) when {" + condition(t, 2) + "};"
		const ann = `"uid": {"type": "AgentCore::OAuthUser", "id": "ann"}, "attrs": {}, `
		entities := "[{" + ann + rapid.SampledFrom([]string{
			`"parents": []`, `"parents": [], "tags": {"role": "admin"}`,
			`"tags": {"role": "x"}, "parents": [{"type": "Team", "id": "a"}]`,
		}).Draw(t, "ann") + "}]"
		arguments := []string{`{}`, `{"n":0}`, `{"n":1}`, `{"n":2}`, `{"n":"ab"}`}
		call := pay(rapid.SampledFrom(arguments).Draw(t, "arguments"))
		call.Principal = "ann"

		whole, err := parse(rules, entities)
		var context types.Record
		set, setErr := cedargo.NewPolicySetFromBytes("p", []byte(rules))
		if err := errors.Join(err, setErr, context.UnmarshalJSON([]byte(`{"input":`+call.Arguments+`}`))); err != nil {
			t.Fatal(err)
		}
		decision, diagnostic := cedargo.Authorize(set, whole.entities,
			cedargo.Request{Principal: types.NewEntityUID(oauthUser, "ann"), Context: context})
		want := toolcall.Action(strings.ToUpper(decision.String()))
		if got := whole.decide(&call).Action; got != want && (got != toolcall.Unknown || len(diagnostic.Errors) == 0) {
			t.Fatalf("got %s, want %s", got, want)
		}
		partial, _ := parse(rules, "[]") // parsed above
		for _, part := range []toolcall.Call{call, by("ann"), pay(string(call.Arguments)), by("")} {
			if got := partial.decide(&part).Action; got != want && got != toolcall.Unknown {
				t.Fatalf("%+v: got %s, want %s", part, got, want)
			}
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	rules := permitAll
	for i := range 20 {
		rules += fmt.Sprintf(`forbid(principal, action == AgentCore::Action::"Bank___pay%d", resource)
			when { context.input.amount > 100 };`, i)
	}
	p := load(b, rules)
	call := toolcall.Call{Tool: "Bank___pay7", Arguments: `{"user_id":"mia_li_3668","amount":50,"tags":["a","b"]}`}
	for b.Loop() {
		p.decide(&call)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

func FuzzPolicy(f *testing.F) {
	f.Add(forbidWhen(`context.input.n > 1`), people, `{"n":2}`)
	f.Fuzz(func(t *testing.T, rules, entities, arguments string) {
		p, err := parse(rules, entities)
		if err != nil || !json.Valid([]byte(arguments)) {
			return
		}
		p.Lint()
		if got := p.decide(new(pay(arguments))); (got.Action == toolcall.Unknown) != (got.Rule == "") {
			t.Errorf("got %+v", got)
		}
	})
}
