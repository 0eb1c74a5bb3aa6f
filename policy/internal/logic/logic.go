// Package logic proves that one condition implies another, so that an edit which only tightens a policy is not taken
// for a loosening. It knows a few forms, and answers no wherever it has no proof.
package logic

import (
	"reflect"
	"slices"
)

// A Formula is a condition in any language. One that fails to evaluate does not hold, and neither does its negation.
type Formula interface{ mayFail() bool }

type (
	// All holds if each part does, and so always if it has none.
	All []Formula
	// Any holds if a part does that no failing part comes before.
	Any []Formula
	// Not holds if its formula is false.
	Not struct{ Formula }
	// Atom is a condition that is known only by its text.
	Atom struct {
		Text    string
		MayFail bool
	}
	// OneOf says that the subject equals one of the values.
	OneOf struct {
		Subject string
		Values  []string
		MayFail bool
	}
	// Bound says that the subject is at most, or else at least, the limit.
	Bound struct {
		Subject string
		AtMost  bool
		Limit   int64
	}
)

func (f All) mayFail() bool   { return slices.ContainsFunc(f, Formula.mayFail) }
func (f Any) mayFail() bool   { return slices.ContainsFunc(f, Formula.mayFail) }
func (f Atom) mayFail() bool  { return f.MayFail }
func (f OneOf) mayFail() bool { return f.MayFail }
func (Bound) mayFail() bool   { return true }

// Implies reports whether the conclusion is sure to hold wherever the premise does.
func Implies(premise, conclusion Formula) bool {
	const mostSteps = 20_000 // the search is exponential in the depth of the formulas
	return (&prover{steps: mostSteps}).implies(premise, conclusion)
}

type prover struct{ steps int }

func (p *prover) implies(premise, conclusion Formula) bool {
	p.steps--
	if p.steps < 0 {
		return false
	}
	if parts, ok := conclusion.(All); ok {
		return every(parts, func(part Formula) bool { return p.implies(premise, part) })
	}
	if same(premise, conclusion) {
		return true
	}
	suffices := func(part Formula) bool { return p.implies(part, conclusion) }
	switch parts := premise.(type) {
	case Any:
		if every(parts, suffices) {
			return true
		}
	case All:
		if slices.ContainsFunc(parts, suffices) {
			return true
		}
	}
	return p.follows(premise, conclusion)
}

// follows takes the conclusion apart.
func (p *prover) follows(premise, conclusion Formula) bool {
	switch c := conclusion.(type) {
	case Any:
		for _, part := range c {
			if p.implies(premise, part) {
				return true
			}
			if part.mayFail() {
				return false
			}
		}
	case Not:
		negated, ok := premise.(Not)
		return ok && failsOnlyWith(c.Formula, negated.Formula) && p.implies(c.Formula, negated.Formula)
	case OneOf:
		narrower, ok := premise.(OneOf)
		return ok && narrower.Subject == c.Subject &&
			every(narrower.Values, func(value string) bool { return slices.Contains(c.Values, value) })
	case Bound:
		b, ok := premise.(Bound)
		return ok && b.Subject == c.Subject && b.AtMost == c.AtMost &&
			(b.Limit == c.Limit || b.Limit < c.Limit == c.AtMost)
	}
	return false
}

// failsOnlyWith reports whether f can be evaluated wherever the other can, given that f implies it.
func failsOnlyWith(f, other Formula) bool { return !f.mayFail() || isSimple(f) && isSimple(other) }

func isSimple(f Formula) bool {
	switch f.(type) {
	case Atom, OneOf, Bound:
		return true
	}
	return false
}

func same(a, b Formula) bool { return reflect.DeepEqual(a, b) }

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
