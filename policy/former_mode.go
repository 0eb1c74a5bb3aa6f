package policy

import "github.com/woulddeny/woulddeny/policy/internal/claude"

// Replacing gives the policy as it is replayed in place of a baseline. A coding agent's session keeps the mode that
// it was recorded in, unless that was the baseline's default and this policy has another.
func (p *Policy) Replacing(baseline *Policy) (*Policy, error) {
	own, ok := p.engine.(*claude.Policy)
	if !ok {
		return p, nil
	}
	settings := p.settings
	settings.FormerMode = own.ModeReplacedIn(baseline.engine)
	if settings.FormerMode == "" {
		return p, nil
	}
	return Restore(settings, p.sources...)
}
