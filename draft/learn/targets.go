package learn

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A target is a coding agent whose permissions can be written.
type target struct {
	// empty is its policy without rules.
	empty engine.Source
	// approvalPolicy is the one that rules are learned for by default, if the agent has such a setting.
	approvalPolicy string
	write          func(p *permissions, grants []string) string
}

var targets = map[string]target{
	"claude-code": {
		empty: engine.Source{File: "without-rules.json", Text: `{"permissions": {}}` + "\n"}, write: writeClaudeCode,
	},
	"codex": {
		empty: engine.Source{File: "without-rules.rules", Text: "# No rules.\n"}, write: writeCodex,
		approvalPolicy: "untrusted",
	},
}

func writeClaudeCode(p *permissions, grants []string) string {
	text, _ := json.MarshalIndent(map[string]any{ // only strings
		"$comment":    []string{p.source(), noteHelp, p.fit.Note(toolcall.Ask)},
		"permissions": map[string]any{"allow": append([]string{}, grants...)},
	}, "", "  ")
	return string(text) + "\n"
}

func writeCodex(p *permissions, grants []string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n# Codex runs an allowed command outside its sandbox.\n\n", p.source())
	for _, pattern := range grants {
		fmt.Fprintf(&out, "prefix_rule(pattern = %s, decision = \"allow\")\n", pattern)
	}
	return out.String() + p.noteComment(toolcall.Ask)
}
