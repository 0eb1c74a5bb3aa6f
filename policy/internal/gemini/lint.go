package gemini

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Warnings name the rules that a replay does not put to the test.
func (p *Policy) Warnings() []string {
	var warnings []string
	for _, file := range p.unloaded {
		warnings = append(warnings, file.Text+".")
	}
	if slices.ContainsFunc(p.written, func(r *rule) bool { return r.dormant }) {
		warnings = append(warnings, "Calls are decided as in an interactive Gemini CLI session in the default mode. "+
			"The rules for other modes and for headless runs were not tried.")
	}
	if slices.ContainsFunc(p.written, func(r *rule) bool { return r.subagent != "" }) {
		warnings = append(warnings, "A rule for a subagent was tried only on calls whose agent field has its name.")
	}
	return warnings
}

// Lint finds the rules that Gemini CLI loads and that do less, or more, than they seem to.
func (p *Policy) Lint() []engine.Problem {
	problems := slices.Clone(p.ignored)
	said := map[engine.Problem]bool{} // the tools and prefixes of one [[rule]] often share a problem
	for _, r := range p.written {
		for _, message := range []string{toolTrap(r), conditionTrap(r.condition), p.shadow(r), p.detour(r)} {
			if key := (engine.Problem{File: r.File, Line: r.Line, Message: message}); message != "" && !said[key] {
				said[key] = true
				problems = append(problems, r.Problem(message))
			}
		}
	}
	return problems
}

func toolTrap(r *rule) string {
	server, wildcard := wildcardServer(r.tool)
	known := slices.Concat(askedTools, allowedTools, []string{"exit_plan_mode", "search_file_content"})
	switch {
	case r.tool == shellTool && r.condition == nil && r.Action == toolcall.Ask:
		return "commands that Gemini CLI takes for safe, such as cat, still run unasked; add commandRegex = '.'"
	case strings.Contains(r.tool, "__"):
		return "Gemini CLI does not join server and tool with __; use mcpName, or mcp_SERVER_TOOL"
	case r.tool == "*" || r.tool == mcpPrefix+"*" || wildcard && !strings.Contains(server, "*"):
		return ""
	case strings.Contains(r.tool, "*"):
		return "never matches: the only wildcards are *, mcp_* and mcp_SERVER_*; list the tools"
	case slices.Contains(known, r.tool) || strings.HasPrefix(r.tool, mcpPrefix):
		return ""
	}
	// Any other name may be a subagent's, unless it is close to a tool's.
	const mostTypos = 3
	if slices.ContainsFunc(known, func(name string) bool {
		return levenshtein.ComputeDistance(r.tool, name) <= mostTypos
	}) {
		return "Gemini CLI has no tool of this name; " + hint.Nearest(r.tool, known)
	}
	return ""
}

var (
	// startsAtValue and endsAtValue are anchors that are meant for a value, and meet the braces of the JSON.
	startsAtValue = regexp.MustCompile(`^\(*\^[\w/"-]`)
	endsAtValue   = regexp.MustCompile(`[\w/"]\)*\$$`)
	// enclosed is an escape, a class or an innermost group.
	enclosed = regexp.MustCompile(`\\.|\[(?:\\.|[^\]\\])*\]|\((?:\\.|[^()\\])*\)`)
)

func conditionTrap(c *condition) string {
	switch {
	case c == nil:
		return ""
	case c.pattern == nil && strings.HasSuffix(c.written, " "):
		return "a space must follow the prefix, so its own last space makes it miss; remove that space"
	case c.pattern == nil && strings.HasSuffix(c.written, "*"):
		return "a prefix has no wildcards, so * matches only itself; remove it"
	case c.pattern == nil:
		return ""
	case c.key == "commandRegex" && strings.HasPrefix(strings.TrimLeft(c.written, "(?:"), "^"):
		return `never matches: the pattern is put after "command":" in the arguments' JSON; remove the ^`
	case startsAtValue.MatchString(c.written):
		return `never matches: ^ is the start of the arguments' JSON; write "NAME":" in its place`
	case endsAtValue.MatchString(c.written):
		return `$ is the end of the arguments' JSON, so what comes before it never matches; end a value with "`
	case strings.Contains(c.written, `": "`):
		return "the arguments' JSON has no space after a colon; remove it"
	case c.plainEscape != "":
		return fmt.Sprintf("in JavaScript, %s is only the letter %s", c.plainEscape, c.plainEscape[1:])
	case c.key == "commandRegex" && hasBareAlternative(c.written):
		return "what follows | matches anywhere in the arguments; put parentheses around the whole pattern"
	}
	return ""
}

func hasBareAlternative(pattern string) bool {
	for enclosed.MatchString(pattern) {
		pattern = enclosed.ReplaceAllString(pattern, "")
	}
	return strings.Contains(pattern, "|")
}

// shadow finds a rule above r that takes all of its calls and answers otherwise.
func (p *Policy) shadow(r *rule) string {
	if r.dormant {
		return ""
	}
	for _, above := range p.ranked {
		if above == r {
			break
		}
		if above.Action != r.Action && above.includes(r) {
			return fmt.Sprintf("never decides: %s is tried first; raise this priority", placed(above.Match()))
		}
	}
	return ""
}

// includes reports whether r surely matches every call that the other matches.
func (r *rule) includes(other *rule) bool {
	if r.subagent != "" || r.annotations != nil || r.tool != "*" && r.tool != other.tool {
		return false
	}
	mine, theirs := r.condition, other.condition
	if mine == nil || theirs == nil {
		return mine == nil
	}
	return mine.key == theirs.key &&
		(mine.written == theirs.written || mine.pattern == nil && strings.HasPrefix(theirs.written, mine.written+" "))
}

// detour tries a denied prefix inside a wrapper that Gemini CLI does not open.
func (p *Policy) detour(r *rule) string {
	hasPrefix := r.condition != nil && r.condition.pattern == nil
	if r.Action != toolcall.Deny || r.dormant || r.tool != shellTool || !hasPrefix {
		return ""
	}
	arguments := `{"command":` + toolcall.Text("env "+r.condition.written) + `}`
	outcome := p.decide(&toolcall.Call{Tool: shellTool, Arguments: arguments}, nil)
	if outcome.Action != toolcall.Allow && outcome.Action != toolcall.Ask {
		return ""
	}
	return fmt.Sprintf("behind env, bash -lc or NAME=value the command gets %s; an argsPattern finds it anywhere",
		outcome.Action)
}
