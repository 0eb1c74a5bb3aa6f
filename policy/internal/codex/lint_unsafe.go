package codex

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/safety"
	"github.com/woulddeny/woulddeny/toolcall"
)

// unsafeAllowance names one harmful command that an allow rule admits, and that no other rule stops.
func (p *Policy) unsafeAllowance(r *rule) string {
	if r.Action != toolcall.Allow {
		return ""
	}
	stops := func(other *rule) bool { return other.Action != toolcall.Allow }
	for _, words := range r.pattern.prefixes() {
		for _, risk := range (safety.Grant{Words: words, Open: true}).Risks() {
			if slices.ContainsFunc(matching(p.byProgram, p.executables, risk.Command), stops) {
				continue
			}
			if risk.Harm == safety.RunsAnything {
				return words[0] + " can run any command, a forbidden one too, and an allow rule runs it outside the " +
					"sandbox; name what it may run"
			}
			return fmt.Sprintf("allows `%s`, which %s, outside the sandbox; narrow the rule, or make it prompt",
				human.Clip(strings.Join(risk.Command, " "), 60), risk.Harm)
		}
	}
	return ""
}

// prefixes are the ways to spell the pattern, as far as there are not too many.
func (p pattern) prefixes() [][]string {
	const most = 500
	all := [][]string{nil}
	for _, choices := range p {
		var longer [][]string
		for _, words := range all {
			for _, choice := range choices[:min(len(choices), most-len(longer))] {
				longer = append(longer, append(slices.Clone(words), choice))
			}
		}
		all = longer
	}
	return all
}
