package cedar

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// files takes names and texts in turn.
func files(namesAndTexts ...string) (sources []engine.Source) {
	for i := 0; i < len(namesAndTexts); i += 2 {
		sources = append(sources, engine.Source{File: namesAndTexts[i], Text: namesAndTexts[i+1]})
	}
	return sources
}

func forbidding(condition string) []engine.Source { return files("p.cedar", forbidWhen(condition)) }

func configured(options, condition string) []engine.Source {
	return files("a.yaml", "type: cedarv1\ncedar: {"+options+" policies: ['permit(principal, action, resource);', "+
		"'forbid(principal, action, resource) when { "+condition+" };']}")
}

func kubernetes(documents ...string) []engine.Source {
	const start = "---\napiVersion: toolhive.stacklok.dev/v1beta1\n"
	return files("k.yaml", start+strings.Join(documents, "\n"+start))
}

func mcpServer(name, spec string) string {
	return "kind: MCPServer\nmetadata: {name: " + name + "}\nspec: {" + spec + "}"
}

const (
	inlinePermit = "authzConfig: {type: inline, inline: {policies: ['permit(principal, action, resource);']}}"
	byConfigMap  = "authzConfig: {type: configMap, configMap: {name: m}}"
	configMap    = "kind: ConfigMap\nmetadata: {name: m}\ndata:\n  authz.json: |\n" +
		`    {"type": "cedarv1", "cedar": {"policies": [` + "\n" + `    "forbid(principal, action, resource);"]}}`
	requestFile = `cedar_request:
  principal: {type: User, id: principal, attrs: claims, parents: {Team: claims.teams}}
  action: {type: Action, id: tool}
  resource: {type: File, id: args.path}
  context: {size: 'args.?size', all: args}`
)

func mapped(condition string) []engine.Source {
	return append(forbidding(condition), files("request.yaml", requestFile)...)
}

func TestCallsAreDecidedAsDeployed(t *testing.T) {
	const (
		inOps  = `principal in THVGroup::"ops"`
		role   = "arn:aws:sts::1:assumed-role/Ops"
		oauth  = `principal is AgentCore::OAuthUser && `
		listed = `entities_json: '[{"uid": {"type": "%s", "id": "%s"}, "attrs": {"owner": "ann"}, ` +
			`"parents": [{"type": "THVGroup", "id": "ops"}]}]',`
	)
	several := kubernetes(mcpServer("a", inlinePermit), mcpServer("b", byConfigMap), mcpServer("c", ""), configMap)
	for i, c := range []struct {
		policy     []engine.Source
		call, want string
	}{
		{forbidding(inOps), `"claims": {"groups": ["ops"]}`, "DENY"},
		{forbidding(inOps), `"claims": {"cognito:groups": ["ops"], "groups": "x"}`, "DENY"},
		{forbidding(inOps), `"claims": {"groups": [], "roles": ["ops"]}`, "ALLOW"},
		{forbidding(inOps), `"claims": null`, "UNKNOWN"},
		{configured("role_claim_name: realm.roles,", inOps), `"claims": {"realm": {"roles": ["ops"]}}`, "DENY"},
		{configured("group_entity_type: Team,", inOps), `"claims": {"groups": ["ops"]}`, "ALLOW"},
		{configured(fmt.Sprintf(listed, "Client", "ann"), inOps), `"claims": null`, "UNKNOWN"},
		{configured(fmt.Sprintf(listed, "Client", "ann"), inOps), `"claims": {}`, "ALLOW"},
		{configured(fmt.Sprintf(listed, "Tool", "pay"), "resource has owner"), `"claims": {}`, "ALLOW"},
		{
			configured("multi_valued_claims: [scp],",
				`context.claimset_scp.contains("b") && principal.claim_scp == "a b"`),
			`"claims": {"scp": ["a", "b"]}`, "DENY",
		},
		{forbidding(`principal == Client::"u1"`), `"claims": {"sub": "u1"}`, "DENY"},
		{forbidding(`context.arg_n == 5`), `"arguments": {"n": 5}`, "ALLOW"},
		{forbidding(`context.arg_n == decimal("5.0")`), `"arguments": {"n": 5}`, "DENY"},
		{forbidding(`context.arg_n <= 5`), `"arguments": {"n": 5}`, "UNKNOWN"},
		{configured("", `false }; forbid(principal, action, resource) when { true`), `"claims": {}`, "ALLOW"},
		{several, `"server": "a"`, "ALLOW"},
		{several, `"server": "b"`, "DENY"},
		{several, `"server": "c"`, "ALLOW"},
		{several, `"server": "d"`, "UNKNOWN"},
		{kubernetes(mcpServer("a", inlinePermit), mcpServer("b", inlinePermit)), `"server": "d"`, "ALLOW"},
		{kubernetes(configMap), `"server": "d"`, "DENY"},

		{forbidding(`principal == AgentCore::IamEntity::"` + role + `"`),
			`"claims": {"sub": "` + role + `/s"}`, "DENY"},
		{forbidding(`action in AgentCore::Action::"Bank"`), `"server": "bank"`, "DENY"},
		{forbidding(oauth + `principal.getTag("off") == "true"`), `"claims": {"off": true}`, "DENY"},
		{forbidding(oauth + `principal.getTag("g") like "*ops*"`), `"claims": {"g": ["a", "ops"]}`, "DENY"},
		{forbidding(oauth + `principal.hasTag("off")`), `"claims": {}`, "ALLOW"},
		{forbidding(`context.input.n == decimal("-1.2345")`), `"arguments": {"n": -1.23459}`, "DENY"},

		{mapped(`action == Action::"pay" && resource == File::"a"`), `"arguments": {"path": "a"}`, "DENY"},
		{mapped(`resource == File::"a"`), `"arguments": {}`, "UNKNOWN"},
		{mapped(`principal in Team::"x" && principal.level > 1`), `"claims": {"teams": ["x"], "level": 2}`, "DENY"},
		{mapped(`principal in Team::"x"`), `"claims": {"teams": []}`, "ALLOW"},
		{mapped(`principal in Team::"x"`), `"claims": {}`, "UNKNOWN"},
		{mapped(`principal has level`), `"claims": null`, "UNKNOWN"},
		{mapped(`context has size`), `"arguments": {}`, "ALLOW"},
		{mapped(`context has size`), `"claims": {}`, "UNKNOWN"},
		{mapped(`context.all.to.contains("x")`), `"arguments": {"to": ["x"]}`, "DENY"},
	} {
		p, err := Parse(c.policy, engine.Settings{})
		testkit.OK(t, err)
		var call toolcall.Call
		testkit.OK(t, call.UnmarshalJSON([]byte(`{"tool": "pay", "principal": "ann", `+c.call+"}")))
		if got := p.(*Policy).decide(&call); string(got.Action) != c.want || !Recognises(c.policy) {
			t.Errorf("%d, %s: got %s %s, want %s", i, c.call, got.Action, got.Unevaluated, c.want)
		}
	}
}

func TestWhatCannotWorkIsRefusedOrDoubted(t *testing.T) {
	misspelt := strings.Replace(requestFile, "tool", "tol", 1)
	for want, sources := range map[string][]engine.Source{
		"`when temporal`":         files("p.cedar", "permit(principal, action, resource) when temporal { x };"),
		"name its file too":       kubernetes(mcpServer("a", byConfigMap)),
		"sets no authorization":   kubernetes(mcpServer("a", "")),
		"undeclared reference":    append(forbidding("true"), files("r.yaml", misspelt)...),
		"only the first rule":     configured("", `false }; forbid(principal, action, resource) when { true`),
		`no Action::"tools/call"`: configured("", `action == Action::"tools/call"`),
		"as a decimal":            forbidding(`context.arg_n == 5`),
		"no principal.role":       configured("", `principal has role`),
		"no context.amount":       mapped(`context has amount`),
	} {
		p, err := Parse(sources, engine.Settings{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.(*Policy).Doubts(nil))
		}
		if !strings.Contains(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}

func TestTheStarterMappingWorks(t *testing.T) {
	rules := files("p.cedar", `permit(principal is App::User, action == App::Action::"pay", resource);`)
	_, err := Parse(rules, engine.Settings{})
	_, starter, _ := strings.Cut(fmt.Sprint(err), "\n\n")
	p, err := Parse(append(rules, files("request.yaml", starter)...), engine.Settings{})
	testkit.OK(t, err)
	if got := p.(*Policy).decide(&toolcall.Call{Tool: "pay"}); got.Action != toolcall.Allow {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAChangeOfEntitiesThatMayLoosenIsDoubted(t *testing.T) {
	const rules = `permit(principal in G::"good", action, resource); forbid(principal in G::"bad", action, resource);`
	in := func(group string) *Policy {
		p, err := parse(rules, `[{"uid": {"type": "G", "id": "a"}, "attrs": {},
			"parents": [{"type": "G", "id": "`+group+`"}]}]`)
		testkit.OK(t, err)
		return p
	}
	for move, want := range map[[2]string]int{
		{"other", "good"}: 1, {"bad", "other"}: 1, {"good", "other"}: 0, {"other", "bad"}: 0, {"other", "more"}: 0,
	} {
		if got := in(move[1]).Doubts(in(move[0])); len(got) != want {
			t.Errorf("%v: got %v", move, got)
		}
	}
}

// Wherever one rule is said to cover another, it holds for each call that the other holds for.
func TestCoveringIsSound(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		const form = "permit(principal is AgentCore::OAuthUser, action, resource) when {%s};"
		a, b := condition(t, 1), condition(t, 1)
		var rules string
		for _, c := range []string{a, b, a + "&&" + b, a + "||" + b, "!" + a, "!(" + b + "||" + a + ")"} {
			rules += fmt.Sprintf(form, c)
		}
		p, err := parse(rules, people)
		if err != nil || !p.rules[0].covers(p.rules[2]) {
			t.Fatalf("an added condition is not narrower: %v", err)
		}
		arguments := []string{`{}`, `{"n":0}`, `{"n":1}`, `{"n":2}`, `{"n":"ab"}`}
		call := pay(rapid.SampledFrom(arguments).Draw(t, "arguments"))
		call.Principal = "ann"
		for _, wider := range p.rules {
			for _, narrower := range p.rules {
				inner, _ := narrower.condition.truth(p.newRequest(&call))
				if outer, _ := wider.condition.truth(p.newRequest(&call)); inner && !outer && wider.covers(narrower) {
					t.Fatalf("%s does not cover %s", wider.Text, narrower.Text)
				}
			}
		}
	})
}
