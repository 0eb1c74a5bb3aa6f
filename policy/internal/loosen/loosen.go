// Package loosen has what the editors of coding agents' permissions share: how the rules that a call needs become
// edits, and how several edits become one change.
package loosen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Stateless is part of the editor of a language that remembers no calls, and that AG2 has no part in.
type Stateless struct{}

// RemembersSessions is false.
func (Stateless) RemembersSessions() bool { return false }

// BeyondAG2 is empty.
func (Stateless) BeyondAG2() []string { return nil }

// Proposer answers each call by itself.
type Proposer func(call *toolcall.Call, rule string) []engine.Edit

// See notes nothing.
func (Proposer) See(*toolcall.Call) {}

// Reset has nothing to forget.
func (Proposer) Reset() {}

// Propose answers a denial or a prompt.
func (p Proposer) Propose(call *toolcall.Call, match toolcall.Match, _ float64) []engine.Edit {
	return p(call, match.Rule)
}

// Need is a part of a call that no rule allows yet.
type Need struct {
	// Rules would each allow it. The widest is first.
	Rules []string
	Safe  bool
}

// Allowing lists the edits that meet all of a call's needs, the widest first. Several needs get one edit, and only if
// all are safe.
func Allowing(needs []Need) (edits []engine.Edit) {
	var widest []string
	safe := true
	for i := range needs {
		needs[i].Rules = slices.DeleteFunc(needs[i].Rules, isUnfit)
		if len(needs[i].Rules) == 0 {
			return nil
		}
		widest, safe = append(widest, needs[i].Rules[0]), safe && needs[i].Safe
	}
	slices.Sort(widest)
	widest = slices.Compact(widest)
	if len(widest) == 0 || len(widest) > 1 && !safe {
		return nil
	}
	choices := []string{strings.Join(widest, engine.PathSeparator)}
	if len(needs) == 1 {
		choices = needs[0].Rules
	}
	for i, allows := range choices {
		e := engine.Edit{
			Kind: "allow", Phrase: "allow {allows}", Allows: allows, KnownSafe: safe, Family: choices[0], Narrowness: i,
		}
		if !safe {
			e.Caveat = "what it allows is not known to be safe"
		}
		edits = append(edits, e)
	}
	return edits
}

var masker = mask.Default()

// isUnfit reports whether a rule is too long to be read, or would put a secret into the file.
func isUnfit(rule string) bool {
	const longest = 100
	return len(rule) > longest || masker.Text(rule) != rule
}

// Removing is the edit that drops a deny or ask rule. Harmless says that the rule covers only what is known to be safe.
func Removing(r engine.Rule, harmless bool) engine.Edit {
	e := engine.Edit{Kind: "remove", Rule: r.ID, Line: r.Line, Phrase: "remove the " + kindOf(r) + " rule {rule}"}
	if !harmless {
		e.Caveat = "it lifts the rule from all that it covers, not only from the recorded calls"
	}
	return e
}

// Narrowing is the edit that puts narrower rules in the place of a deny or ask rule.
func Narrowing(r engine.Rule, narrower []string) engine.Edit {
	return engine.Edit{
		Kind: "narrow", Rule: r.ID, Line: r.Line, Phrase: "narrow the " + kindOf(r) + " rule {rule} to {narrowed}",
		Narrowed: strings.Join(narrower, engine.PathSeparator),
		Caveat:   "it lifts the rule from all that the narrower ones do not name",
	}
}

func kindOf(r engine.Rule) string { return strings.ToLower(string(r.Action)) }

// AlsoAllowing adds the widest of the allowing edits, for a call that would still prompt once its ask rule is gone.
func AlsoAllowing(e engine.Edit, allowing []engine.Edit) engine.Edit {
	if len(allowing) > 0 {
		e.Allows, e.Caveat = allowing[0].Allows, cmp.Or(e.Caveat, allowing[0].Caveat)
		e.Phrase = "allow {allows} and " + e.Phrase
	}
	return e
}

// Merge gives what takes the place of each edited rule, by its ID, and the allow rules to add.
func Merge(edits []engine.Edit) (replaced map[string][]string, allows []string, err error) {
	replaced = map[string][]string{}
	for _, e := range edits {
		for _, rule := range engine.Split(e.Allows) {
			if !slices.Contains(allows, rule) {
				allows = append(allows, rule)
			}
		}
		if e.Rule == "" {
			continue
		}
		narrowed := engine.Split(e.Narrowed)
		if earlier, edited := replaced[e.Rule]; edited && !slices.Equal(earlier, narrowed) {
			return nil, nil, fmt.Errorf("two edits change the rule on line %d; choose one of them", e.Line)
		}
		replaced[e.Rule] = narrowed
	}
	return replaced, allows, nil
}
