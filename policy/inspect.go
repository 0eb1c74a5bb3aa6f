package policy

import (
	"fmt"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/builtin"
)

// Compare lists what changed from before to after. It lists nothing for policies of different languages.
func Compare(before, after *Policy) []engine.Difference {
	if comparer, ok := after.engine.(engine.Comparer); ok {
		return comparer.Since(before.engine)
	}
	return nil
}

// Warnings are what a report should say of the policy, whatever the traffic.
func (p *Policy) Warnings() []string {
	if linter, ok := p.engine.(engine.Linter); ok {
		return linter.Warnings()
	}
	return nil
}

// Lint lists the policy's [Policy.Warnings], and then the problems of single rules.
func (p *Policy) Lint() []engine.Problem {
	linter, ok := p.engine.(engine.Linter)
	if !ok {
		return nil
	}
	var all []engine.Problem
	for _, warning := range linter.Warnings() {
		all = append(all, engine.Problem{File: p.sources[0].File, Message: warning})
	}
	return append(all, linter.Lint()...)
}

// Export writes the code with which another enforcer applies the policy, and refuses what that one cannot enforce.
// The target "ag2" gives Python for AG2's TealTiger.
func (p *Policy) Export(target string) (string, error) {
	exporter, ok := p.engine.(engine.Exporter)
	if language := p.Terms().Language; !ok && language != "" {
		return "", fmt.Errorf("%s is a %s policy, and only woulddeny's own rules can be exported; "+
			"enforce it with its own engine or with `woulddeny proxy`", p.Name(), language)
	}
	if !ok {
		return "", fmt.Errorf("%s cannot be exported; enforce it with `woulddeny proxy`", p.Name())
	}
	return exporter.Export(target)
}

// Schema is the JSON Schema of a policy file in woulddeny's own language.
func Schema() ([]byte, error) { return builtin.Schema() }

// Doubts lists what a replay cannot show of a policy, or of the change from before, which may be nil.
func Doubts(before, after *Policy) []engine.Doubt {
	doubter, ok := after.engine.(engine.Doubter)
	switch {
	case !ok:
		return nil
	case before == nil:
		return doubter.Doubts(nil)
	}
	return doubter.Doubts(before.engine)
}

// Survey starts a look at what the policy reads of some traffic. It is nil if the language has no need of one.
func (p *Policy) Survey() engine.Survey {
	if surveyor, ok := p.engine.(engine.Surveyor); ok {
		return surveyor.Survey()
	}
	return nil
}
