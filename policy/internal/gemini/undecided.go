package gemini

import (
	"slices"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// undecided is the outcome of a call on which any rule for its tool could bear.
func (d *decision) undecided(why string) engine.Outcome {
	outcome := engine.Undecided(why)
	outcome.Mildest, outcome.Strictest = toolcall.Allow, toolcall.Ask // the engine's own checks only ever ask
	basis := []string{d.policy.settings.Home}
	for _, r := range slices.Concat(d.rules, d.policy.checkers) {
		if r.dormant || !r.covers(d.target) && !r.mightCover(d.target) {
			continue
		}
		// A checker's configuration is not read, so two cannot be shown to be the same.
		if slices.Contains(d.policy.checkers, r) {
			outcome.Strictest = toolcall.Deny
			return outcome
		}
		basis = append(basis, r.meaning())
		if r.Action == toolcall.Deny {
			outcome.Strictest = toolcall.Deny
		}
	}
	outcome.Basis = engine.Digest(language, basis...)
	return outcome
}

// undecidedByWorkspace is the outcome of a call that has one action with its paths outside the workspace, and another
// with them inside. The rules that matched are known, so no other could bear on it.
func (d *decision) undecidedByWorkspace(one, other toolcall.Action) engine.Outcome {
	const why = "it depends on whether a path is in the workspace, and the call has no POSIX cwd"
	if one == toolcall.Unknown || other == toolcall.Unknown || one == toolcall.Deny || other == toolcall.Deny {
		return d.undecided(why)
	}
	outcome := engine.Undecided(why)
	outcome.Mildest, outcome.Strictest = toolcall.Allow, toolcall.Ask
	basis := []string{d.policy.settings.Home}
	for _, r := range d.matched {
		basis = append(basis, r.meaning())
	}
	outcome.Basis = engine.Digest(language+" workspace", basis...)
	return outcome
}

// meaning is the same for rules that decide alike. It is empty for no rule.
func (r *rule) meaning() string {
	if r == nil {
		return ""
	}
	return string(r.Action) + " " + r.Text
}
