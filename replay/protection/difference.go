package protection

import (
	"cmp"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// unwitnessed lists the loosenings that the difference between two policies shows and no witness does: each allow
// rule that is new, and each deny or ask rule that is gone, unless another rule is sure to do the same.
//
// It takes two policies in one language.
func unwitnessed(baseline, candidate *policy.Policy, witnessed []run.Loosening) (found []run.Loosening) {
	if baseline.Terms().Language != candidate.Terms().Language {
		return nil
	}
	shown := map[run.Gap]bool{}
	for _, l := range witnessed {
		shown[run.Gap{Rule: l.Rule}], shown[run.Gap{By: l.By}] = true, true
	}
	before, after := baseline.Permissions(), candidate.Permissions()
	add := func(gap run.Gap, rule engine.Permission) {
		if !shown[gap] {
			shown[gap] = true
			id := run.FindingID("l", append(remainderOf(rule, after), meaning(rule.Rule))...)
			found = append(found, run.Loosening{ID: id, Gap: gap, File: rule.File, Line: rule.Line})
		}
	}
	for _, rule := range notIn(after, before) {
		if rank(rule) == 0 && !covered(rule, before, toolcall.Allow) && !covered(rule, after, toolcall.Deny) {
			add(run.Gap{By: rule.ID}, rule)
		}
	}
	for _, rule := range notIn(before, after) {
		if rank(rule) > 0 && !covered(rule, after, strictness[rank(rule):]...) {
			add(run.Gap{Rule: rule.ID}, rule)
		}
	}
	return found
}

func actionOf(rule engine.Permission) toolcall.Action { return cmp.Or(rule.Action, toolcall.Deny) }

// rank is 0 for a rule that allows, and below that for one whose answer is not known.
func rank(rule engine.Permission) int { return slices.Index(strictness, actionOf(rule)) }

func notIn(rules, others []engine.Permission) []engine.Permission {
	known := map[string]bool{}
	for _, rule := range others {
		known[meaning(rule.Rule)] = true
	}
	isKnown := func(rule engine.Permission) bool { return known[meaning(rule.Rule)] }
	return slices.DeleteFunc(slices.Clone(rules), isKnown)
}

// covered reports whether a rule with one of the actions decides every call that the rule matches.
func covered(rule engine.Permission, among []engine.Permission, actions ...toolcall.Action) bool {
	return slices.ContainsFunc(among, func(other engine.Permission) bool {
		return slices.Contains(actions, actionOf(other)) && other.Covers != nil && other.Covers(rule)
	})
}

// remainderOf is what a candidate keeps of a rule, so that accepting a narrowed rule does not accept its removal.
func remainderOf(rule engine.Permission, candidate []engine.Permission) (kept []string) {
	for _, other := range candidate {
		if rank(rule) > 0 && rank(other) > 0 && (other.ID == rule.ID || rule.Covers != nil && rule.Covers(other)) {
			kept = append(kept, meaning(other.Rule))
		}
	}
	slices.Sort(kept)
	return kept
}
