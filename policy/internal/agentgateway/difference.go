package agentgateway

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/logic"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A placed rule is a rule on one target.
type placed struct {
	*rule
	target string
}

// Permissions has each rule once for each target, so that a new target behind an old rule is a new allowance.
// So is the default of a backend that has lost its last allow rule.
func (p *Policy) Permissions() (all []engine.Permission) {
	for _, b := range p.backends {
		rules, targets := b.rules, b.targets
		if !b.hasAllowRules() {
			described := engine.Rule{ID: defaultAllow.Rule, Action: toolcall.Allow, Text: "allow by default"}
			rules = append(slices.Clone(rules), &rule{Rule: described, kind: allow, formula: logic.All{}})
		}
		if len(targets) == 0 {
			targets = []string{""}
		}
		for _, r := range rules {
			for _, target := range targets {
				own := placed{r, target}
				permission := engine.Permission{Rule: r.Rule, Own: own, Covers: own.covers}
				permission.Text += " on " + target
				all = append(all, permission)
			}
		}
	}
	return all
}

func (p placed) covers(permission engine.Permission) bool {
	other, ok := permission.Own.(placed)
	switch {
	case !ok || p.target != other.target || (p.kind == require) != (other.kind == require):
		return false
	case p.kind == require: // it denies what it does not match
		return logic.Implies(p.formula, other.formula)
	}
	return logic.Implies(other.formula, p.formula)
}

// Doubts are the new rules that cannot do what they say, and the changes to policies that are not modelled.
func (p *Policy) Doubts(before engine.Engine) (all []engine.Doubt) {
	earlier, compared := before.(*Policy)
	for _, r := range p.written() {
		if compared && slices.ContainsFunc(earlier.written(), func(old *rule) bool { return old.Text == r.Text }) {
			continue
		}
		for _, fault := range r.faults {
			all = append(all, engine.Doubt{
				Text: fmt.Sprintf("%s (%s:%d): %s", r.ID, r.File, r.Line, fault), Meaning: r.Text + fault,
				Remedy: "mend each rule",
			})
		}
	}
	if !compared {
		return all
	}
	for _, name := range filterNames {
		if was, now := earlier.settingsOf(name), p.settingsOf(name); !slices.Equal(was, now) {
			all = append(all, engine.Doubt{
				Text: "The gateway's " + name + " has changed, and is not modelled", Meaning: fmt.Sprint(was, now),
				Remedy: "undo each change",
			})
		}
	}
	return all
}

func (p *Policy) settingsOf(name string) (all []string) {
	for _, f := range p.filters {
		if f.name == name {
			all = append(all, f.settings)
		}
	}
	slices.Sort(all)
	return all
}
