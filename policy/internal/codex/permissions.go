package codex

import (
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Permissions lists the prefix rules and the network rules.
func (p *Policy) Permissions() (all []engine.Permission) {
	for _, r := range p.rules {
		permission := engine.Permission{Rule: r.Rule, Own: r, Covers: func(permission engine.Permission) bool {
			other, ok := permission.Own.(*rule)
			return ok && r.pattern.covers(other.pattern)
		}}
		for _, line := range r.pattern.commandLines() {
			permission.Targets = append(permission.Targets, engine.Target{Command: line + " *"})
		}
		all = append(all, permission)
	}
	for _, r := range p.network {
		all = append(all, engine.Permission{Rule: r.Rule})
	}
	return all
}

// Denying names commands only, and those up to their first wildcard.
func (*Policy) Denying(targets []engine.Target) (rules []string, file engine.Source) {
	for _, target := range targets {
		prefix, _, _ := strings.Cut(target.Command, "*")
		var words []string
		for word := range strings.FieldsSeq(prefix) {
			words = append(words, string(toolcall.Text(word)))
		}
		if words != nil {
			rules = append(rules, "prefix_rule(pattern = ["+strings.Join(words, ", ")+`], decision = "forbidden")`)
		}
	}
	return rules, engine.Source{File: "proposed.rules", Text: strings.Join(rules, "\n")}
}
