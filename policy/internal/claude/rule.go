package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A rule is Tool or Tool(specifier). Without a specifier, it is bare.
type rule struct {
	engine.Rule
	tool, specifier string
	names           wildcard
	// ignored says why the rule has no effect, if it has none.
	ignored string

	// The specifier is read in the way of its tool. That of a deny or ask rule may also name a parameter.
	command   *commandPattern
	path      *pathPattern
	domain    string
	parameter string
	value     wildcard
}

func parseRule(written entry, action toolcall.Action, s scope) (*rule, error) {
	text := strings.TrimSpace(written.text)
	name, rest, opened := strings.Cut(text, "(")
	specifier, closed := strings.CutSuffix(rest, ")")
	switch {
	case opened && !closed:
		return nil, fmt.Errorf("the rule %q does not end with ); write it as Tool(specifier)", text)
	case name == "" || strings.Contains(name, ")"):
		return nil, fmt.Errorf("the rule %q does not start with a tool; write it as Tool or Tool(specifier)", text)
	}
	unescaper := strings.NewReplacer(`\(`, "(", `\)`, ")", `\\`, `\`)
	r := &rule{tool: canonical(name), specifier: unescaper.Replace(specifier)}
	r.Rule = engine.Rule{ID: text, File: written.file, Line: written.line, Action: action, AppliesTo: r.appliesTo}
	if r.specifier == "*" || r.tool == webFetch && r.specifier == "domain:*" {
		r.specifier = ""
	}
	r.readName()
	if opened && strings.HasPrefix(r.tool, mcpPrefix) {
		r.ignored = "Claude Code skips an mcp__ rule with parentheses in a settings file; name the tool by itself"
	}
	skill, named := strings.CutPrefix(r.specifier, "skill:")
	if named && r.tool == "Skill" && action != toolcall.Allow {
		r.specifier = strings.TrimSpace(skill)
	}
	r.Text = verb(action) + " " + r.Tools[0]
	if r.specifier != "" {
		r.Text += "(" + r.readSpecifier(s) + ")"
	}
	return r, nil
}

func (r *rule) readName() {
	pattern := r.tool
	server, _, namesTool := strings.Cut(strings.TrimPrefix(r.tool, mcpPrefix), "__")
	isMCP := strings.HasPrefix(r.tool, mcpPrefix)
	if isMCP && !namesTool && !strings.Contains(server, "*") {
		pattern += "__*"
	}
	r.Tools, r.names = []string{pattern}, parseWildcard(pattern)
	if r.Action == toolcall.Allow && strings.Contains(r.tool, "*") && (!isMCP || strings.Contains(server, "*")) {
		r.ignored = "an allow rule takes * in a tool's name only after mcp__SERVER__"
	}
}

// readSpecifier returns the specifier in a spelling that all rules of the same meaning share.
func (r *rule) readSpecifier(s scope) string {
	known := tools[r.tool]
	name, value, hasColon := strings.Cut(r.specifier, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if hasColon && name == known.argument && value != "*" && known.kind != agentTool && known.kind != skillTool {
		r.ignored = "a rule cannot name the parameter " + name + "; write the command, path or domain:HOST by itself"
		return r.specifier
	}
	if hasColon && r.Action != toolcall.Allow && name != known.argument && isIdentifier(name) {
		r.parameter, r.value = name, parseWildcard(value)
	}
	r.Arguments, r.Constants = []string{known.argument}, []string{r.specifier}
	switch {
	case r.tool == bash && slices.Contains(bashParameters, r.parameter) && value != "*":
		r.Arguments, r.Constants = []string{name}, []string{value}
	case r.tool == bash || known.kind == powerShellTool || known.kind == skillTool:
		r.command = parseCommandPattern(r.specifier)
		r.Constants = []string{strings.TrimSpace(strings.Join(r.command.whole, ""))}
		return r.command.text
	case r.tool == read || r.tool == edit:
		r.path = parsePathPattern(r.specifier, r.Action, s)
		r.Constants = []string{r.path.example()}
		return r.path.String()
	case r.tool == webFetch && name == "domain" && hasColon:
		r.domain, r.parameter = normalHost(value), ""
		r.Constants = []string{"https://" + strings.ReplaceAll(r.domain, "*", "x") + "/"}
		return "domain:" + r.domain
	case r.tool == webFetch && r.parameter != "prompt":
		r.ignored = "write WebFetch(domain:HOST)"
	case r.parameter != "":
		r.Arguments, r.Constants = []string{name}, []string{value}
	case known.kind != agentTool:
		r.ignored = whyUnread(r.tool, r.specifier)
		r.Arguments, r.Constants = nil, nil
	}
	return r.specifier
}

func whyUnread(tool, specifier string) string {
	switch tools[tool].kind {
	case editTool:
		return fmt.Sprintf("Claude Code checks paths only against Read and Edit rules; write Edit(%s)", specifier)
	case readTool:
		return fmt.Sprintf("Claude Code checks paths only against Read and Edit rules; write Read(%s)", specifier)
	default:
		return fmt.Sprintf("%s takes no such specifier; write %s by itself", tool, tool)
	}
}

func isIdentifier(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

func (r *rule) bare() bool { return r.specifier == "" }

func (r *rule) appliesTo(tool string) bool {
	tool = canonical(tool)
	kind := tools[tool].kind
	switch {
	case r.ignored != "":
		return false
	case r.tool == read:
		return kind == readTool || kind == shellTool || kind == editTool && r.Action == toolcall.Deny
	case r.tool == edit:
		return kind == editTool || kind == shellTool
	case r.tool == bash && kind == shellTool:
		return true
	}
	return r.names.matches(tool) || r.deniesStandIn(tool)
}

// deniesStandIn reports whether the rule denies a whole built-in tool, and so the one that Cowork has instead.
func (r *rule) deniesStandIn(tool string) bool {
	return r.Action == toolcall.Deny && r.bare() &&
		(r.tool == bash && tool == "mcp__workspace__bash" || r.tool == webFetch && tool == "mcp__workspace__web_fetch")
}

// fitsName is how surely the rule's name covers a tool.
func (r *rule) fitsName(tool string) fit {
	if r.names.matches(tool) || r.deniesStandIn(tool) {
		return yes
	}
	if rest, ok := strings.CutPrefix(tool, r.tool); ok && strings.HasPrefix(rest, "__") {
		return possibly(strings.HasPrefix(r.tool, mcpPrefix)) // the server's own name may hold two underscores
	}
	known, builtin := tools[tool]
	switch {
	case builtin && r.bare():
		// The manual says that Read, Edit and Bash rules cover these tools, and also that a bare rule names one tool.
		return possibly(r.tool == read && known.kind == readTool || r.tool == edit && known.kind == editTool ||
			r.tool == bash && known.kind == shellTool)
	case builtin || strings.HasPrefix(tool, mcpPrefix) || !strings.HasPrefix(r.tool, mcpPrefix):
		return no
	}
	server, _, _ := strings.Cut(strings.TrimPrefix(r.tool, mcpPrefix), "__")
	return possibly(r.names.matches(mcpPrefix + server + "__" + tool)) // the call does not tell its server
}
