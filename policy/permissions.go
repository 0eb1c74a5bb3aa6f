package policy

import "github.com/woulddeny/woulddeny/policy/engine"

// IsCodingAgents reports whether the policy is a coding agent's permission files.
func (p *Policy) IsCodingAgents() bool {
	_, ok := p.engine.(engine.Permitter)
	return ok
}

// Permissions lists the rules that have an effect. Only a coding agent's have targets.
func (p *Policy) Permissions() (all []engine.Permission) {
	if lister, ok := p.engine.(engine.PermissionLister); ok {
		return lister.Permissions()
	}
	for _, rule := range p.Rules() {
		all = append(all, engine.Permission{Rule: rule})
	}
	return all
}

// Denying writes deny rules for the targets and loads the policy with them, so that what is replayed is what can be
// written. Where the language has no such rule, it gives none and the policy itself.
func (p *Policy) Denying(targets ...engine.Target) (rules []string, with *Policy, err error) {
	permitter, ok := p.engine.(engine.Permitter)
	if !ok {
		return nil, p, nil
	}
	rules, file := permitter.Denying(targets)
	if len(rules) == 0 {
		return nil, p, nil
	}
	with, err = Restore(p.settings, append(p.Sources(), file)...)
	return rules, with, err
}
