package builtin

import (
	"errors"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
)

func TestRewrite(t *testing.T) {
	for name, c := range map[string]struct {
		before string
		edit   engine.Edit
		after  string
	}{
		"comments stay": {
			"# top\nrules:\n  # why\n  - type: tool_allowlist\n    allowed: [a] # few\n",
			engine.Edit{Tool: "true"},
			"# top\nrules:\n  # why\n  - type: tool_allowlist\n    allowed: [a, \"true\"] # few\n",
		},
		"a name is no pattern": {
			"rules:\n  - {type: tool_allowlist, allowed: a}\n",
			engine.Edit{Tool: "*"},
			"rules:\n  - {type: tool_allowlist, allowed: [a, '[*]']}\n",
		},
		"an empty blocklist goes": {
			"rules:\n  - type: tool_blocklist # risky\n    blocked: [a]\n  - type: pii_block\n",
			engine.Edit{Tool: "a"},
			"# risky\nrules:\n  - type: pii_block\n",
		},
		"an exemption": {
			"rules:\n  - type: pii_block\n",
			engine.Edit{Tool: "send", Paths: "cc[]" + engine.PathSeparator + "to"},
			"rules:\n  - type: pii_block\n    except:\n      - {tool: send, arguments: ['cc[]', to]}\n",
		},
		"the budget at the top, without the live digest": {
			"budget_limit: 1 # dollars\nlive_digest: abc\nrules: []\n",
			engine.Edit{To: 2.5},
			"budget_limit: 2.5 # dollars\nrules: []\n",
		},
		"JSON stays JSON": {
			`{"name": "\ud83d\ude00<", "rules": [{"type": "pii_block"}]}`,
			engine.Edit{Kind: validateEdit},
			"{\n  \"name\": \"😀<\",\n  \"rules\": [\n    {\n" +
				"      \"type\": \"pii_block\",\n      \"validate\": true\n    }\n  ]\n}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := load(t, c.before)
			c.edit.Rule = p.rules[0].id
			edited, err := p.Rewrite([]engine.Edit{c.edit})
			testkit.OK(t, err)
			if edited[0].Text != c.after {
				t.Errorf("got\n%s\nwant\n%s", edited[0].Text, c.after)
			}
		})
	}
}

func TestAnEditDoesNotReachAnotherRuleThroughAnAnchor(t *testing.T) {
	p := load(t, "rules: [{type: tool_allowlist, allowed: &tools [a]}, {type: tool_blocklist, blocked: *tools}]")
	if _, err := p.Rewrite([]engine.Edit{{Rule: "tool_allowlist", Tool: "b"}}); !errors.Is(err, errShared) {
		t.Errorf("got %v", err)
	}
}
