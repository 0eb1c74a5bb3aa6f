package builtin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// mostPhrases keeps a long allowlist from filling a report.
const mostPhrases = 12

// Since lists what changed from an earlier policy of this language.
func (p *Policy) Since(earlier engine.Engine) []engine.Difference {
	before, ok := earlier.(*Policy)
	if !ok {
		return nil
	}
	var all []engine.Difference
	add := func(rule, kind, detail string) {
		all = append(all, engine.Difference{Rule: rule, Kind: kind, Detail: detail})
	}
	latest := -1
	for _, r := range p.rules {
		switch at := before.find(r.id); {
		case at < 0:
			add(r.id, "added", human.List(r.phrases(), mostPhrases))
		case !r.sameMeaning(before.rules[at]):
			add(r.id, "changed", changedPhrases(before.rules[at].phrases(), r.phrases()))
		case at < latest:
			add(r.id, "changed", "runs later than it did")
		default:
			latest = at
		}
	}
	for _, r := range before.rules {
		if p.find(r.id) < 0 {
			add(r.id, "removed", human.List(r.phrases(), mostPhrases))
		}
	}
	switch {
	case p.global && !before.global:
		add("scope", "changed", "now global")
	case !p.global && before.global:
		add("scope", "changed", "now session")
	}
	if before.costPerCall != p.costPerCall {
		add("cost_per_call", "changed", fmt.Sprintf("%v, was %v", p.costPerCall, before.costPerCall))
	}
	return all
}

func changedPhrases(before, after []string) string {
	var parts []string
	if added := without(after, before); len(added) > 0 {
		parts = append(parts, "adds "+human.List(added, mostPhrases))
	}
	if dropped := without(before, after); len(dropped) > 0 {
		parts = append(parts, "drops "+human.List(dropped, mostPhrases))
	}
	if parts == nil {
		return "its detectors or their order changed"
	}
	return strings.Join(parts, "; ")
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}
