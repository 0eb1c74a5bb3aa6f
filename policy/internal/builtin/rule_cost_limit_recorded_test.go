package builtin

import (
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const recordedDollar = "rules: [{type: cost_limit, max_per_session: 1, counts: recorded}, " +
	"{type: tool_blocklist, blocked: [rm]}]"

func TestABudgetOfRecordedCosts(t *testing.T) {
	call := func(fields string) string { return `{"tool":"t","session":"s",` + fields + `}` }
	turn := func(id, cost string) string { return call(`"turn":{"id":"` + id + `","cost_usd":` + cost + `}`) }
	first := turn("a", "0.4")
	free, bare := call(`"cost_usd":0`), call(`"turn":{"id":"tokens only","output_tokens":5}`)
	for name, c := range map[string]struct {
		records []string
		// want has the first letter of each action.
		want string
	}{
		"calls":                  {[]string{call(`"cost_usd":2`), free, bare}, "ADD"},
		"ten tenths":             {slices.Repeat([]string{call(`"cost_usd":0.1`)}, 11), "AAAAAAAAAAD"},
		"a turn counts once":     {[]string{first, turn("b", "0.4"), first, turn("c", "0.4")}, "AAAD"},
		"turns without an id":    {[]string{turn("", "0.6"), turn("", "0.6")}, "AD"},
		"turns without a call":   {[]string{call(`"cost_usd":0,"other_turns":[{"id":"a","cost_usd":1}]`), free}, "AD"},
		"a cost that is missing": {[]string{free, bare, call(`"cost_usd":1`), free}, "AUUD"},
		"no session":             {[]string{`{"tool":"t","cost_usd":0}`}, "U"},
		"a denied call is free, but not its turn": {[]string{
			`{"tool":"rm","session":"s","cost_usd":5,"turn":{"id":"a","cost_usd":0.6}}`, free, turn("b", "0.6"),
		}, "DAD"},
	} {
		p, workspace, memory, got := load(t, recordedDollar), new(engine.Workspace), engine.Memory{}, ""
		d := p.Start(workspace)
		for _, record := range c.records {
			parsed, err := toolcall.Parse(record)
			testkit.OK(t, err)
			workspace.Put(&parsed)
			decision, _ := d.Before(toolcall.Enforce, engine.State{Own: &memory, Shared: &memory})
			got += string(decision.Action[:1])
			memory = memory.Save().Memory() // as a checkpoint would
			testkit.OK(t, memory.Wake(p))
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestRecordedCostsAreAnotherBudgetThanTealTigers(t *testing.T) {
	digest := func(counts string) string {
		return load(t, "rules: [{type: cost_limit, max_per_session: 1"+counts+"}]").Digest()
	}
	if digest("") != digest(", counts: cost_per_call") || digest("") == digest(", counts: recorded") {
		t.Error("the digest does not follow what the budget counts")
	}
	if _, err := load(t, recordedDollar).Export("ag2"); err == nil || !strings.Contains(err.Error(), recordedSetting) {
		t.Errorf("the export: %v", err)
	}
	_, err := parse(engine.Source{File: "p", Text: "scope: global\n" + recordedDollar})
	if err == nil || !strings.Contains(err.Error(), "scope: session") {
		t.Errorf("a global budget: %v", err)
	}
}
