package policy

import "github.com/woulddeny/woulddeny/policy/internal/rego"

// ReadsQueries reports whether the policy decides on the input that OPA logged, where a call has one.
func (p *Policy) ReadsQueries() bool {
	_, ok := p.engine.(*rego.Policy)
	return ok
}
