package builtin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// warning are options that can have something to say in every report.
type warning interface{ warnings(p *Policy) []string }

// linted are options that can be valid and yet not do what was meant.
type linted interface{ problems() []string }

// hiding are options that can deny every call that a later rule would.
type hiding interface {
	// hides says how the rule with this ID hides a later one. If it does so wholly, nothing more need be said.
	hides(id string, later *rule) (problems []string, wholly bool)
}

// Warnings are what a report should say of the policy, whatever the traffic.
func (p *Policy) Warnings() []string {
	var all []string
	if p.needs.Costs {
		all = append(all, "a budget with "+recordedSetting+" can be replayed but not enforced, "+
			"since the proxy does not see what calls and turns cost")
	} else if beyond := p.BeyondAG2(); beyond != nil {
		all = append(all,
			"it uses "+strings.Join(beyond, ", ")+", which `woulddeny proxy` can enforce and AG2's TealTiger cannot")
	}
	if !p.scopeStated && slices.ContainsFunc(p.rules, func(r *rule) bool { return r.kind.scoped }) {
		all = append(all, "the policy has a budget or rate limit but no scope, so each session gets its own; "+
			"one long-lived AG2 middleware shares them between all sessions: for that, write scope: global")
	}
	if calls, limited := p.callsWithinBudget(); limited && p.global {
		all = append(all, "scope is global, so all sessions share the budget and it never resets: "+
			"every call after the first "+human.Int(calls)+" is denied")
	}
	for _, o := range optionsOf[warning](p) {
		all = append(all, o.warnings(p)...)
	}
	if p.usesBuiltin {
		all = append(all,
			"the built-in detectors approximate AG2's; `python -m woulddeny export` gives the deployed ones")
	}
	return all
}

// Lint finds the rules that are hidden, idle or easy to walk around.
func (p *Policy) Lint() []engine.Problem {
	var all []engine.Problem
	for i, r := range p.rules {
		messages := hiddenBy(p.rules[:i], r)
		if o, ok := r.Options.(linted); ok {
			messages = append(messages, o.problems()...)
		}
		for _, message := range messages {
			all = append(all, engine.Problem{File: p.source.File, Line: r.line, Rule: r.id, Message: message})
		}
	}
	return all
}

func hiddenBy(earlier []*rule, r *rule) []string {
	var all []string
	for _, before := range earlier {
		if before.sameMeaning(r) {
			return []string{"hidden: it repeats " + before.id}
		}
		if o, ok := before.Options.(hiding); ok && !before.Asks && before.Agents == nil {
			problems, wholly := o.hides(before.id, r)
			if wholly {
				return problems
			}
			all = append(all, problems...)
		}
	}
	return all
}

// notLiteral matches escapes, character classes and the names of groups.
var notLiteral = regexp.MustCompile(`\\.|\[[^\]]*\]|\(\?P[<=]\w+`)

// hasLetters reports whether letter case matters to a pattern.
func hasLetters(pattern string) bool {
	literal := notLiteral.ReplaceAllString(pattern, "")
	return strings.ToLower(literal) != strings.ToUpper(literal)
}
