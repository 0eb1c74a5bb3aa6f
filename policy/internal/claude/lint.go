package claude

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// codeRunners start commands that run whatever their arguments say.
var codeRunners = []string{
	"bash -c", "sh -c", "zsh -c", "eval", "python -c", "python3 -c", "node -e", "perl -e", "ruby -e", "php -r",
	"deno eval", "npx", "bunx", "npm exec", "uv run", "docker exec", "devbox run", "direnv exec", "mise exec",
}

// Warnings name the settings that are ignored or not modelled.
func (p *Policy) Warnings() []string {
	all := slices.Concat(p.warnings, p.hookWarnings())
	switch p.mode.text {
	case auto:
		all = append(all, "in the mode auto, a classifier decides what no rule does, so those calls are UNKNOWN")
	case plan:
		all = append(all, "in the mode plan, a person chooses the mode for edits, so those not denied are UNKNOWN")
	}
	if p.box.has(sandboxKey) {
		all = append(all, "the sandbox is applied to the hosts and files that a command names, and may stop more")
	}
	return all
}

// Lint finds rules that have no effect, cover less than they seem to, or are easily walked around.
func (p *Policy) Lint() []engine.Problem {
	var all []engine.Problem
	opening := p.opening()
	for i, r := range p.rules {
		messages := []string{
			r.nameTrap(), r.commandTrap(), r.pathTrap(), r.domainTrap(), p.siblingTrap(r), r.shadowedBy(p.rules[:i]),
			p.unsafeAllowance(r),
		}
		if r.ignored != "" && r.nameTrap() == "" {
			messages = []string{"has no effect: " + r.ignored}
		} else if opening != "" && r.Action == toolcall.Deny && r.isForCommands() {
			messages = append(messages, "does not see into bash -c, eval or a script, and "+opening)
			opening = "" // once says it
		}
		for _, message := range messages {
			if message != "" {
				all = append(all, r.Problem(message))
			}
		}
	}
	return all
}

// opening says what becomes of a denied command that is put inside another. It is empty if that is denied too.
func (p *Policy) opening() string {
	asked := ""
	for _, runner := range codeRunners {
		arguments := toolcall.JSON(`{"command":"` + runner + ` x"}`)
		outcome := p.newRequest(&toolcall.Call{Tool: bash, Arguments: arguments}).outcome()
		if outcome.Action == toolcall.Allow {
			return fmt.Sprintf("%s lets `%s` run anything without asking", outcome.Rule, runner)
		}
		if runner == codeRunners[0] && outcome.Action != toolcall.Deny {
			asked = "`bash -c` only asks; deny Bash(bash -c *), Bash(sh -c *) and Bash(eval *), or use the sandbox"
		}
	}
	return asked
}

// coversAnyCode reports whether the rule covers an interpreter or a package manager's scripts.
func (r *rule) coversAnyCode() bool {
	if r.bare() {
		return tools[r.tool].kind == shellTool || tools[r.tool].kind == powerShellTool
	}
	covers := func(start string) bool { return r.command.fit(start+" x") != no }
	return r.isForCommands() && (slices.ContainsFunc(codeRunners, covers) ||
		slices.ContainsFunc([]string{"npm run", "yarn run", "pnpm run", "bun run"}, covers))
}

func (r *rule) nameTrap() string {
	if _, known := tools[r.tool]; known || r.tool == "Cd" || strings.HasPrefix(r.tool, mcpPrefix) || !r.names.exact() {
		return ""
	}
	if strings.Contains(r.tool, "_") {
		return "names no tool of Claude Code's; write an MCP tool as mcp__SERVER__TOOL"
	}
	return "names no tool of Claude Code's; " + hint.Nearest(r.tool, slices.Sorted(maps.Keys(tools)))
}

func (r *rule) commandTrap() string {
	if !r.isForCommands() {
		return ""
	}
	words := strings.Fields(r.command.text)
	restricts := r.Action != toolcall.Allow
	switch {
	case len(words) == 0:
		return "matches no command; write Bash for all of them"
	case strings.Contains(r.command.text, ":* "):
		return "has :* before its end, where the colon is plain text; write a space and *"
	case !r.command.whole.exact() && strings.ContainsAny(r.command.text, "|;&"):
		return "spans several commands, but each is matched by itself; write a rule for each"
	case !restricts && strings.HasPrefix(r.command.text, "*"):
		return "starts with *, so it allows any program with such arguments"
	case restricts && r.command.whole.exact():
		return fmt.Sprintf("matches only this exact command; write Bash(%s *) to cover more arguments", r.command.text)
	case restricts && strings.Contains(r.command.whole[0], " -") && !r.coversAnyCode():
		return "matches its options only in this place and spelling; the command gets past with them moved or respelt"
	}
	option := leadingOptions[words[0]]
	if r.Action == toolcall.Deny && option != "" && len(words) > 1 && words[1] != "*" {
		return fmt.Sprintf("does not match with an option first, as in `%s %s %s`; add Bash(%s * %s)",
			words[0], option, strings.Trim(words[1], "*"), words[0], strings.Join(words[1:], " "))
	}
	return ""
}

// leadingOptions are commonly written before a program's subcommand.
var leadingOptions = map[string]string{"git": "-C .", "kubectl": "-n web", "terraform": "-chdir=infra"}

func (r *rule) pathTrap() string {
	if r.path == nil {
		return ""
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(r.specifier, "/"), "/")
	looksAbsolute := slices.Contains(strings.Fields("Users home etc tmp var usr opt root private mnt"), first)
	switch {
	case looksAbsolute && strings.HasPrefix(r.specifier, "/"):
		return fmt.Sprintf("starts at the settings' own folder, not the root; write %s(/%s)", r.tool, r.specifier)
	case !doublestar.ValidatePattern(r.path.glob):
		return `is no valid pattern; close the [ or write \[`
	case strings.Contains(r.specifier, "{"):
		return "has braces, which are plain text in a path; write a rule for each alternative"
	case strings.Contains(r.specifier, "$"):
		return "has a variable, which is plain text in a path; write ~/ for the home folder"
	case r.tool == read && r.Action == toolcall.Ask:
		return "does not ask about commands such as cat or head; a deny rule would stop them"
	}
	return ""
}

func (r *rule) domainTrap() string {
	if strings.ContainsAny(r.domain, "/:") {
		return "never matches: a domain is a host's name, without scheme, port or path"
	}
	return ""
}

// siblingTrap finds a bare Edit rule that leaves Write in doubt.
func (p *Policy) siblingTrap(r *rule) string {
	namesWrite := func(other *rule) bool { return other.bare() && other.tool == "Write" }
	if r.bare() && r.tool == edit && !slices.ContainsFunc(p.rules, namesWrite) {
		return "may not cover the tool Write; list Write as well"
	}
	return ""
}

// shadowedBy names a stricter rule that leaves this one nothing to decide.
func (r *rule) shadowedBy(earlier []*rule) string {
	for _, other := range earlier {
		if other.Action != r.Action && other.ignored == "" && other.covers(r) {
			return fmt.Sprintf("has no effect: the %s rule %s (%s:%d) comes first, however specific this one is",
				verb(other.Action), other.ID, other.File, other.Line)
		}
	}
	return ""
}

func (r *rule) covers(other *rule) bool {
	switch {
	case r.bare():
		return r.names.matches(other.Tools[0]) && other.path == nil
	case r.tool != other.tool:
		return false
	case r.command != nil && other.command != nil:
		return r.command.fit(other.command.text) == yes
	case r.path != nil && other.path != nil:
		inside := !strings.ContainsAny(r.path.glob, "*?[") && strings.HasPrefix(other.path.glob, r.path.glob+"/")
		return r.path.anchor == other.path.anchor && !r.path.negated && (inside || r.path.glob == other.path.glob)
	}
	return r.specifier == other.specifier
}
