package gemini

import (
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestAnUndecidedCallRestsOnTheRulesThatCouldMatch(t *testing.T) {
	under := func(tool, fields string, arguments toolcall.JSON) engine.Outcome {
		text := "[[rule]]\ntoolName = '" + tool + "'\ndecision = 'deny'\npriority = 1\n" + fields
		p, err := Parse([]engine.Source{{File: "a.toml", Text: text}}, engine.Settings{})
		testkit.OK(t, err)
		return p.(*Policy).decide(&toolcall.Call{Tool: shellTool, Arguments: arguments}, nil)
	}
	const curl, outside = "commandPrefix = 'curl'", `{"command":"cat /srv/a"}`
	for _, c := range []struct {
		tool, fields string
		arguments    toolcall.JSON
		strictest    toolcall.Action
		same         bool
	}{
		{"web_fetch", "", "", toolcall.Ask, true},
		{shellTool, curl, "", toolcall.Deny, false},
		{shellTool, curl, outside, toolcall.Ask, true},
	} {
		got, other := under(c.tool, c.fields, c.arguments), under("glob", "", c.arguments)
		if got.Basis == "" || got.Strictest != c.strictest || (got.Basis == other.Basis) != c.same {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
