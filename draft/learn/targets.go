package learn

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

type claudeCode struct{}

func (claudeCode) empty() engine.Source {
	return engine.Source{File: "settings.json", Text: `{"permissions": {}}`}
}

// plainWords needs no quotes in a shell, and has nothing that a rule would take for a wildcard or its own end.
var plainWords = regexp.MustCompile(`^[\w./:=@,+ -]+$`)

func (claudeCode) commandGrant(prefix []string, open bool) string {
	command := strings.Join(prefix, " ")
	switch {
	case slices.Contains(readers, path.Base(prefix[0])): // it prompts only for a file outside the project
		return ""
	case !plainWords.MatchString(command) || len(words(command)) != len(prefix):
		return ""
	case open:
		return "Bash(" + command + " *)"
	}
	return "Bash(" + command + ")"
}

var mcpTool = regexp.MustCompile(`^mcp__[\w-]+__[\w.-]+$`)

func (claudeCode) otherGrant(call *toolcall.Call, level Level) string {
	argument := func(name string) string { return gjson.Get(string(call.Arguments), name).Str }
	switch {
	case slices.Contains(words("Edit Write MultiEdit NotebookEdit"), call.Tool):
		file := path.Clean(argument("file_path") + argument("notebook_path"))
		if call.Cwd != "" && strings.HasPrefix(file, call.Cwd+"/") ||
			!path.IsAbs(file) && file[0] != '.' && file[0] != '~' {
			return "Edit(./**)"
		}
	case call.Tool == "WebFetch":
		if address, err := url.Parse(argument("url")); err == nil && plainWords.MatchString(address.Hostname()) {
			return "WebFetch(domain:" + strings.ToLower(address.Hostname()) + ")"
		}
	case call.Tool == "WebSearch":
		return call.Tool
	case mcpTool.MatchString(call.Tool):
		if naming.OnlyReads(call.Tool) || level.anyReads {
			return strings.Clone(call.Tool)
		}
	}
	return ""
}

func (claudeCode) write(p *permissions, grants []string) string {
	text, _ := json.MarshalIndent(map[string]any{ // only strings
		"$comment":    []string{p.source(), noteHelp, p.fit.Note(toolcall.Ask)},
		"permissions": map[string]any{"allow": append([]string{}, grants...)},
	}, "", "  ")
	return string(text) + "\n"
}

type codex struct{}

func (codex) empty() engine.Source {
	return engine.Source{File: "default.rules", Text: "# No rules.\n"}
}

// commandGrant can only write a prefix, so it leaves out a command to which no word may be added.
func (codex) commandGrant(prefix []string, open bool) string {
	if !open {
		return ""
	}
	return `prefix_rule(pattern = [` + strings.Join(quoted(prefix), ", ") + `], decision = "allow")`
}

func (codex) otherGrant(*toolcall.Call, Level) string { return "" }

func (codex) write(p *permissions, grants []string) string {
	var out strings.Builder
	fmt.Fprintf(
		&out,
		"# %s\n# These prompt under the approval policy %q. Codex runs an allowed command outside its sandbox.\n\n",
		p.source(),
		p.Settings.ApprovalPolicy,
	)
	for _, grant := range grants {
		out.WriteString(grant + "\n")
	}
	return out.String() + p.noteComment(toolcall.Ask)
}
