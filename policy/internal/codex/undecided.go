package codex

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// undecided is the outcome of a call whose strictest finding is UNKNOWN, with the answers that it may have.
func (p *Policy) undecided(call *toolcall.Call, findings []finding, why string) engine.Outcome {
	outcome := engine.Undecided(why)
	outcome.Mildest, outcome.Strictest = toolcall.Allow, p.inEffect(toolcall.Ask) // a forced rm needs no rule
	if slices.ContainsFunc(findings, func(f finding) bool { return f.action == toolcall.Ask }) {
		outcome.Mildest = toolcall.Ask
	}
	if p.approval == granular {
		outcome.Strictest = toolcall.Deny
	}
	basis := []string{"approval " + p.approval, "sandbox " + p.sandbox}
	for _, r := range p.bearingOn(call) {
		basis = append(basis, string(r.Action)+" "+r.Text)
		if r.Action == toolcall.Deny {
			outcome.Strictest = toolcall.Deny
		}
	}
	outcome.Basis = engine.Digest("codex", sortedSet(basis)...)
	return outcome
}

// unquoter leaves a script's words as they are however a parser splits it, since rules see only literal words.
var unquoter = strings.NewReplacer("\\\n", "", `\`, "", `'`, "", `"`, "")

// bearingOn lists the statements that could apply to a call. That is all of them, if its command cannot be read.
func (p *Policy) bearingOn(call *toolcall.Call) []engine.Rule {
	r, err := requestOf(call)
	if err != nil {
		return p.statements()
	}
	text := unquoter.Replace(strings.Join(r.words, " "))
	inText := func(word string) bool { return strings.Contains(text, unquoter.Replace(word)) }
	isAbsent := func(choices []string) bool { return !slices.ContainsFunc(choices, inText) }
	var all []engine.Rule
	for _, rule := range p.rules {
		programFits := !isAbsent(rule.pattern[0]) || slices.ContainsFunc(rule.pattern[0], isShell)
		if programFits && !slices.ContainsFunc(rule.pattern[1:], isAbsent) {
			all = append(all, rule.Rule)
		}
	}
	for _, n := range p.network {
		if strings.Contains(strings.ToLower(text), n.host) {
			all = append(all, n.Rule)
		}
	}
	for name, paths := range p.executables {
		if inText(name) || isShell(name) {
			all = append(all, executableRule(name, paths))
		}
	}
	return all
}
