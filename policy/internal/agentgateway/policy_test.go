package agentgateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func config(rules string, targets ...string) string {
	return "binds:\n- listeners:\n  - routes:\n" + route(rules, targets...)
}

func route(rules string, targets ...string) string {
	return "    - policies: {mcpAuthorization: {rules: [" + rules + "]}}\n" +
		"      backends: [{mcp: {targets: [{name: " + strings.Join(targets, "}, {name: ") + "}]}}]\n"
}

func parse(text string) (*Policy, error) {
	parsed, err := Parse([]engine.Source{{File: "c.yaml", Text: text}}, engine.Settings{})
	p, _ := parsed.(*Policy)
	return p, err
}

func TestDecisions(t *testing.T) {
	const (
		pay      = `'mcp.tool.name == "pay"'`
		admin    = `'has(jwt.role) && jwt.role == "admin"'`
		resource = "kind: AgentgatewayPolicy\nspec: {backend: {mcp: {authorization: " +
			"{action: %s, policy: {matchExpressions: [%s]}}}}}\n---\n"
	)
	for _, c := range []struct{ config, call, want string }{
		{config("", "a"), `"tool": "pay"`, "ALLOW"},
		{config(pay, "a"), `"tool": "pay"`, "ALLOW"},
		{config(pay, "a"), `"tool": "a_pay"`, "DENY"},
		{config(pay, "a", "b"), `"tool": "mcp__gw__a_pay"`, "ALLOW"},
		{config("deny: "+pay, "a"), `"tool": "look"`, "ALLOW"},
		{config(pay+", deny: "+pay, "a"), `"tool": "pay"`, "DENY"},
		{config("require: "+pay, "a"), `"tool": "pay"`, "ALLOW"},
		{config("'true', require: "+pay, "a"), `"tool": "look"`, "DENY"},
		{config(`'mcp.tool.target == "b"'`, "a", "b"), `"tool": "pay", "server": "b"`, "ALLOW"},
		{config(`'mcp.tool.target == "b"'`, "a", "b"), `"tool": "a_pay"`, "DENY"},
		{config(`'mcp.tool.target != "b"'`, "a", "b"), `"tool": "pay"`, "UNKNOWN"},
		{config(`'mcp.prompt.name == "pay"'`, "a"), `"tool": "pay"`, "DENY"},
		{config(`'!has(mcp.prompt)'`, "a"), `"tool": "pay"`, "ALLOW"},
		{config("deny: "+admin, "a"), `"tool": "pay", "claims": {"role": "admin"}`, "DENY"},
		{config("deny: "+admin, "a"), `"tool": "pay", "claims": {}`, "ALLOW"},
		{config("deny: "+admin, "a"), `"tool": "pay", "principal": "ann"`, "UNKNOWN"},
		{config(`deny: '"role" in jwt'`, "a"), `"tool": "pay"`, "UNKNOWN"},
		{config(`deny: 'jwt.role == "x"'`, "a"), `"tool": "pay", "claims": {}`, "UNKNOWN"},
		{config(`'jwt.sub == "ann"'`, "a"), `"tool": "pay", "principal": "ann"`, "ALLOW"},
		{config(`'jwt.n > 1.5 && jwt.g.exists(g, g == 1)'`, "a"), `"tool": "t", "claims": {"n": 2, "g": [1]}`, "ALLOW"},
		{config(`'jwt.x == 1 && mcp.tool.name == "pay"'`, "a"), `"tool": "look"`, "DENY"},
		{config(`deny: 'request.path == "/"'`, "a"), `"tool": "pay"`, "UNKNOWN"},
		{config(`deny: 'default(jwt.x, true)'`, "a"), `"tool": "pay", "claims": {}`, "UNKNOWN"},
		{config(pay, "a") + route("", "b"), `"tool": "look", "server": "a"`, "DENY"},
		{config(pay, "a") + route("", "b"), `"tool": "look"`, "UNKNOWN"},
		{config(pay, "a") + route("", "b"), `"tool": "pay"`, "ALLOW"},
		{"mcp:\n  targets: [{name: a}]\n  policies: {mcpAuthorization: {rules: ['false']}}", `"tool": "t"`, "DENY"},
		{fmt.Sprintf(resource+resource, "Allow", "'true'", "Deny", pay), `"tool": "pay"`, "DENY"},
	} {
		p, err := parse(c.config)
		testkit.OK(t, err)
		var call toolcall.Call
		testkit.OK(t, call.UnmarshalJSON([]byte("{"+c.call+"}")))
		if got := p.decide(&call); string(got.Action) != c.want || !Recognises([]engine.Source{{Text: c.config}}) {
			t.Errorf("%s%s: got %s %s, want %s", c.config, c.call, got.Action, got.Unevaluated, c.want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		config("'a =='", "a"):                           "c.yaml:4: not valid CEL",
		config("dney: 'true'", "a"):                     "deny",
		config("{deny: 'true', allow: 'true'}", "a"):    "one of",
		config("deny: 'has(mcp.tool.arguments)'", "a"):  "has no mcp.tool.arguments",
		config("", "a, policies: {mcpAuthorization: }"): "on a target",
		"binds: []": "no MCP backend",
	} {
		p, err := parse(text)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.Doubts(nil))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", text, want, got)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(config(`deny: 'jwt.sub in ["a"]'`, "a", "b"))
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parse(text); err == nil && p.decide(&toolcall.Call{Tool: "a_pay"}).Action == "" {
			t.Error("no action")
		}
	})
}
