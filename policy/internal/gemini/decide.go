package gemini

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A ruling is an action with the rule that gave it, or UNKNOWN with the reason.
type ruling struct {
	action toolcall.Action
	by     *engine.Rule
	code   string
	whyNot string
}

func unknown(why string) ruling { return ruling{action: toolcall.Unknown, whyNot: why} }

// A decision is the work of deciding one call.
type decision struct {
	policy *Policy
	agent  string
	target target
	// rules are the ranked ones that may be about the target.
	rules   []*rule
	overran bool
	// arguments is missing if noArguments says why.
	arguments   gjson.Result
	noArguments string
	workspace   workspace
	// parts has the verdicts on the parts of a command, of which nested ones come up more than once.
	parts     map[string]ruling
	bytesRead int
	// matched has the rule, or nil, for the whole call and for each part.
	matched []*rule
	// trace is nil unless the decision is being explained.
	trace func(command string, v ruling)
}

func (p *Policy) decide(call *toolcall.Call, trace func(string, ruling)) engine.Outcome {
	d := decision{policy: p, agent: call.Agent, target: targetOf(call), trace: trace}
	d.arguments, d.noArguments = readArguments(call.Arguments)
	d.workspace = newWorkspace(call.Cwd, p.settings.HomeOf(call.Cwd))
	if call.Tool == agentTool {
		if name := d.arguments.Get("agent_name"); name.Type == gjson.String {
			d.target.names = append(d.target.names, name.Str) // a rule may name a subagent as if it were a tool
		}
	}
	d.rules = p.byTool.Of(strings.Join(d.target.names, "\x00")+"\x00"+call.Server, func() []*rule {
		return engine.Only(p.ranked, func(r *rule) bool { return r.covers(d.target) || r.mightCover(d.target) })
	})
	outcome := d.outcome()
	outcome.Overran = d.overran
	return outcome
}

func (d *decision) outcome() engine.Outcome {
	v := d.whole()
	if d.workspace.assumed {
		d.workspace.assumeInside, d.trace = true, nil
		if inside := d.whole(); inside.action != v.action {
			return d.undecidedByWorkspace(v.action, inside.action)
		}
	}
	if v.action == toolcall.Unknown {
		return d.undecided(v.whyNot)
	}
	match := v.by.Match(v.code)
	match.Paths = v.by.Arguments
	if d.target.isShell() {
		match.Paths = []string{"command"}
	}
	return engine.DecidedBy(v.action, match)
}

// whole decides the call.
func (d *decision) whole() ruling {
	text := patternText(d.arguments)
	r, v := d.firstMatch(text)
	if command := d.arguments.Get("command"); d.target.isShell() {
		if v.action != toolcall.Deny && command.Type != gjson.String && command.Type != gjson.Null {
			return unknown("the command is not a text")
		}
		d.note(command.Str, v)
		if r == nil || r.condition == nil {
			v = d.withHeuristics(command.Str, v)
		}
		v = d.withParts(command.Str, r, v)
	}
	if v.action == toolcall.Deny || v.action == toolcall.Unknown {
		return v
	}
	for _, checker := range d.policy.checkers {
		if matches, doubt := d.matches(checker, text); !checker.dormant && (matches || doubt != "") {
			return unknown(fmt.Sprintf("the safety checker at %s:%d is not run", checker.File, checker.Line))
		}
	}
	if d.noArguments != "" && (d.target.isShell() || d.target.names[0] == agentTool) {
		return unknown(d.noArguments)
	}
	if v.action == toolcall.Allow {
		return d.withGuards(v)
	}
	return v
}

// firstMatch finds the rule that decides, which is nil if none does. The ruling is UNKNOWN if a rule above it might
// match and would answer otherwise.
func (d *decision) firstMatch(text string) (*rule, ruling) {
	var (
		found  *rule
		v      = noRule
		doubts []ruling
	)
	_, command, _ := strings.Cut(text, commandKey)
	isOnlyCommand := !strings.Contains(command, commandKey) && d.noArguments == ""
	for _, r := range d.rules {
		if isOnlyCommand && r.condition != nil && !strings.HasPrefix(command, r.condition.commandStart) {
			continue
		}
		matches, doubt := d.matches(r, text)
		if matches {
			found, v = r, r.answer()
			break
		}
		if doubt != "" {
			doubts = append(doubts, ruling{action: r.Action, whyNot: r.ID + ": " + doubt})
		}
	}
	d.matched = append(d.matched, found)
	for _, doubt := range doubts {
		// For a command, which rule matched also settles which of the engine's own checks follow.
		if doubt.action != v.action || d.target.isShell() && v.action != toolcall.Deny {
			return nil, unknown(doubt.whyNot)
		}
	}
	return found, v
}

// matches reports whether a rule surely matches. If it only might, doubt says why.
func (d *decision) matches(r *rule, text string) (matches bool, doubt string) {
	if r.subagent != "" && r.subagent != d.agent {
		return false, ""
	}
	if !r.covers(d.target) {
		if !r.mightCover(d.target) {
			return false, ""
		}
		doubt = "the call does not say which MCP server has the tool"
	}
	if r.annotations != nil {
		if d.target.server == "" {
			return false, ""
		}
		doubt = "a tool's annotations are not recorded"
	}
	if r.condition == nil {
		return doubt == "", doubt
	}
	if d.noArguments != "" {
		return false, d.noArguments
	}
	holds, err := r.condition.holds(text, d.overran)
	switch {
	case err != nil:
		d.overran = true
		d.bytesRead = mostBytesRead // so that the command's other parts do not each take as long
		return false, "the pattern takes too long"
	case !holds:
		return false, ""
	}
	return doubt == "", doubt
}

// withGuards asks about an allowed call that edits a build file or wants access outside the workspace.
func (d *decision) withGuards(allowed ruling) ruling {
	if slices.ContainsFunc(d.target.names, soundsLikeAnEdit) {
		if d.noArguments != "" {
			return unknown(d.noArguments + ", and an edit to a build file would ask")
		}
		if namesBuildFile(d.arguments) {
			return buildFile
		}
	}
	wanted := d.arguments.Get("additional_permissions.fileSystem")
	for _, paths := range []gjson.Result{wanted.Get("read"), wanted.Get("write")} {
		for _, file := range paths.Array() {
			if paths.IsArray() && file.Type == gjson.String && !d.workspace.holds(".", file.Str) {
				return outside
			}
		}
	}
	return allowed
}

func (d *decision) note(command string, v ruling) {
	if d.trace != nil {
		d.trace(command, v)
	}
}
