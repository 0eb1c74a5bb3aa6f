package codex

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A finding is what one rule, or one of Codex's defaults, says of one command.
type finding struct {
	command []string
	action  toolcall.Action
	// rule is nil for a default.
	rule *rule
	// why names the default, or says why the action is UNKNOWN.
	why string
}

// The defaults, as decisions name them.
const (
	noRule        = "default: no rule matches"
	notSplit      = "default: rules do not see into the script"
	forcedRemoval = "default: forced rm"
	leavesSandbox = "default: leaves the sandbox"
	editsFiles    = "default: edits files"
	noCommand     = "default: not a command"
)

var errShellMatters = errors.New("a rule names a shell, and the call does not say which shell ran it")

func unknown(err error) []finding { return []finding{{action: toolcall.Unknown, why: err.Error()}} }

func (p *Policy) decide(call *toolcall.Call) engine.Outcome {
	p = p.inModeOf(call)
	findings, _ := p.examine(call)
	deciding := strictest(findings)
	switch {
	case deciding.action == toolcall.Ask && p.approval == granular:
		return p.undecided(call, findings, "under the approval policy granular, a prompt may be a refusal")
	case deciding.action == toolcall.Unknown:
		outcome := p.undecided(call, findings, deciding.why)
		if outcome.Mildest != outcome.Strictest {
			return outcome
		}
		findings = slices.DeleteFunc(findings, func(f finding) bool { return f.action == toolcall.Unknown })
		deciding = strictest(findings)
	}
	// Other rules that would stop the call are named too, since dropping the deciding one would not let it run.
	var others []toolcall.Match
	named := map[*rule]bool{nil: true, deciding.rule: true}
	for _, f := range findings {
		if f.action != toolcall.Allow && !named[f.rule] {
			named[f.rule] = true
			others = append(others, f.match())
		}
	}
	return engine.DecidedBy(deciding.action, deciding.match(), others...)
}

func (f finding) match() toolcall.Match {
	if f.rule == nil {
		return toolcall.Match{Rule: f.why, ReasonCodes: []string{"DEFAULT_" + string(f.action)}}
	}
	return f.rule.Match("RULE_" + string(f.action))
}

// strictest is the first of the strictest findings. A rule goes before a default, since users can change it.
func strictest(findings []finding) finding {
	length := func(f finding) int {
		if f.rule == nil {
			return 0
		}
		return len(f.rule.pattern)
	}
	return slices.MaxFunc(findings, func(a, b finding) int {
		return cmp.Or(strictness(a.action)-strictness(b.action), length(a)-length(b))
	})
}

// examine gives at least one finding, and what kept Codex from splitting the call's script, if anything did.
func (p *Policy) examine(call *toolcall.Call) (findings []finding, obstacle string) {
	if call.Tool == "apply_patch" && (p.approval == untrusted || p.sandbox == readOnly) {
		return []finding{{action: p.inEffect(toolcall.Ask), why: editsFiles}}, ""
	}
	if !runsCommands(call.Tool) {
		return []finding{{action: toolcall.Allow, why: noCommand}}, ""
	}
	r, err := requestOf(call)
	if err != nil {
		return unknown(err), ""
	}
	if r.escalated && p.approval == never {
		return []finding{{action: toolcall.Deny, why: leavesSandbox}}, ""
	}
	findings, obstacle = p.examineRequest(r)
	return append(findings, p.networkDoubts(r)...), obstacle
}

func (p *Policy) examineRequest(r request) (findings []finding, obstacle string) {
	shells := p.shellsFor(r.words[0])
	under := func(shell string) []string { return append([]string{shell}, r.words[1:]...) }
	script, isScript := scriptOf(under(shells[0]))
	if !isScript {
		return p.examineCommand(r.words, r.escalated, noRule), ""
	}
	commands, obstacle, err := split(script)
	if err != nil {
		return unknown(err), ""
	}
	if obstacle == "" {
		for _, command := range commands {
			findings = append(findings, p.examineCommand(command, r.escalated, noRule)...)
		}
		return findings, ""
	}
	// The rules see one command, which is the shell with the whole script for an argument.
	findings = p.examineCommand(under(shells[0]), r.escalated, notSplit)
	for _, shell := range shells[1:] {
		if strictest(p.examineCommand(under(shell), r.escalated, notSplit)).action != strictest(findings).action {
			return unknown(errShellMatters), obstacle
		}
	}
	return findings, obstacle
}

// shellsFor lists what a request's program may be. That is the program itself, unless it is the user's shell.
func (p *Policy) shellsFor(program string) []string {
	if program == "" {
		return p.shells
	}
	return []string{program}
}

func (p *Policy) examineCommand(command []string, escalated bool, unmatched string) []finding {
	var findings []finding
	for _, r := range matching(p.byProgram, p.executables, command) {
		findings = append(findings, finding{command: command, action: p.inEffect(r.Action), rule: r})
	}
	if findings != nil {
		return findings
	}
	f := finding{command: command, action: toolcall.Allow, why: unmatched}
	switch dangerous, err := isDangerous(command, 0); {
	case dangerous:
		f.action, f.why = p.inEffect(toolcall.Ask), forcedRemoval
	case escalated && p.hasSandbox():
		f.action, f.why = toolcall.Ask, leavesSandbox
	case p.approval == untrusted:
		f.action = toolcall.Ask
	case err != nil:
		return unknown(err)
	}
	return []finding{f}
}

// inEffect turns a prompt into a denial where nobody is asked.
func (p *Policy) inEffect(action toolcall.Action) toolcall.Action {
	if action == toolcall.Ask && p.approval == never {
		return toolcall.Deny
	}
	return action
}

// networkDoubts makes a command UNKNOWN that names a host to which a network rule objects.
func (p *Policy) networkDoubts(r request) []finding {
	if len(p.network) == 0 {
		return nil
	}
	text := strings.ToLower(strings.Join(r.words, " "))
	for _, n := range p.network {
		if n.Action != toolcall.Allow && strings.Contains(text, n.host) {
			return unknown(errors.New(n.ID + ": the command names this host, and connections are not modelled"))
		}
	}
	return nil
}
