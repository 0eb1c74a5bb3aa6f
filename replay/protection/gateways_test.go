package protection

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestAGatewaysEditIsALooseningUnlessItIsSureToTighten(t *testing.T) {
	const (
		look    = `permit(principal, action == Action::"call_tool", resource == Tool::"get_order")`
		all     = "permit(principal, action, resource);"
		temp    = `(principal == Client::"temp", action, resource);`
		limited = `permit(principal, action, resource) when { context.input.n `
		pay     = `'mcp.tool.name == "pay"'`
		payAnn  = `'jwt.sub == "ann" && mcp.tool.name == "pay"'`
	)
	rules := func(text string) string { return "p.cedar: " + text }
	gateway := func(targets, rules string) string {
		return "c.yaml: mcp:\n  targets: [" + targets + "]\n  policies: {mcpAuthorization: {rules: [" + rules + "]}}"
	}
	one := func(rules string) string { return gateway("{name: a}", rules) }
	for _, c := range []struct{ tight, loose string }{
		{rules(look + ";"), rules(look + "; permit" + temp)},
		{rules(all + "forbid" + temp), rules(all)},
		{rules(look + ` when { principal in THVGroup::"ops" };`), rules(look + ";")},
		{rules(look + ` unless { principal == Client::"a" };`), rules(look + ";")},
		{rules(limited + "< 5 };"), rules(limited + "<= 5 };")},
		{rules(limited + `.lessThan(decimal("1.5")) };`), rules(limited + `.lessThan(decimal("1.6")) };`)},
		{rules(look + ";"), rules(
			`permit(principal, action, resource) when { resource in [Tool::"a", Tool::"get_order"] };`)},
		{one(payAnn), one(pay)},
		{one(payAnn), one("")},
		{one(pay), one(`'mcp.tool.name in ["pay", "b"]'`)},
		{one("deny: " + pay), one("deny: " + payAnn)},
		{one("require: " + payAnn), one("require: " + pay)},
		{one(pay), gateway("{name: a}, {name: b}", pay)},
	} {
		if got := inspect(t, runOf(t, c.tight, c.loose), traffic); len(got.Loosenings) == 0 {
			t.Errorf("no loosening from %s to %s", c.tight, c.loose)
		}
		if got := inspect(t, runOf(t, c.loose, c.tight), traffic); len(got.Loosenings)+len(got.Doubts) > 0 {
			t.Errorf("from %s to %s: got %+v", c.loose, c.tight, got)
		}
	}
}

func TestAClaimThatNoCallHasIsAFinding(t *testing.T) {
	const rules = `p.cedar: permit(principal, action, resource) unless { principal has claim_suspended };`
	records := recordsOf("pay", "pay")
	records[0].SetClaims(`{"groups": []}`)
	got := inspect(t, runOf(t, rules, rules), records).Doubts
	if len(got) != 1 || !strings.Contains(got[0].Text, "claim suspended") {
		t.Errorf("got %v", got)
	}
	records[1].SetClaims(`{"suspended": true}`)
	if got := inspect(t, runOf(t, rules, rules), records).Doubts; len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestOwnRulesAreLoosenedWithoutAWitness(t *testing.T) {
	const (
		rare   = `args.note.size() * 7 % 1000 == 999`
		ranged = "{type: arg_range, tool: t, argument: n, max: %d}"
		memo   = "{type: arg_validation, tool: t, constraints: {memo: {%s}}}"
	)
	for _, c := range []struct{ tight, loose string }{
		{cel(rare), ""},
		{cel(rare), cel(rare + " && args.n > 1")},
		{cel(rare + " && args.n >= 1.5"), cel(rare + " && args.n > 1.5")},
		{fmt.Sprintf(ranged, 1), fmt.Sprintf(ranged, 2)},
		{fmt.Sprintf(memo, "max_length: 3, blocked_terms: [a]"), fmt.Sprintf(memo, "max_length: 9")},
		{blocks("a, c") + "," + blocks("'b*'"), blocks("a, 'b_*'")},
		{"{type: tool_allowlist, allowed: [a_b]}", "{type: tool_allowlist, allowed: ['a_*']}"},
		{"{type: tool_allowlist, allowed: ['get_*', pay]}", blocks("'delete_*'")},
		{"{type: pii_block}", "{type: pii_block, categories: [ssn]}"},
	} {
		if got := inspect(t, runOf(t, c.tight, c.loose), traffic); len(got.Loosenings) == 0 {
			t.Errorf("no loosening from %s to %s", c.tight, c.loose)
		}
		if got := inspect(t, runOf(t, c.loose, c.tight), traffic); len(got.Loosenings) > 0 {
			t.Errorf("from %s to %s: got %+v", c.loose, c.tight, got.Loosenings)
		}
	}
}

func TestADrillChangesTheLoggedInput(t *testing.T) {
	for input, want := range map[toolcall.JSON]toolcall.JSON{
		`{"name":"pay","args":{"to":"pay"},"user":"u"}`:    `{"name":"wipe","args":{"to":"x"},"user":"u"}`,
		`{"name":"pay","args":"{\"to\":\"pay\"}"}`:         "",
		`{"name":"pay","a":{"to":"pay"},"b":{"to":"pay"}}`: "",
		`{"name":"bank/pay","args":{"to":"pay"}}`:          "",
	} {
		from := new(specimen)
		from.Tool, from.Arguments = "pay", `{"to":"pay"}`
		from.SetQuery(toolcall.Query{Input: input})
		made := makeDrills([]*specimen{from}, 1, func(d *drill, _ *rand.Rand) {
			d.call.Tool, d.call.Arguments, d.change = "wipe", `{"to":"x"}`, "changed"
		})
		var got toolcall.Query
		if len(made) > 0 {
			got, _ = made[0].call.Query()
		}
		if got.Input != want {
			t.Errorf("%s became %s, want %s", input, got.Input, want)
		}
	}
}
