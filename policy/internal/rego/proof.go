package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A proof shows that whenever a piece of one policy holds, so does a piece of another. False means that it cannot tell.
type proof struct{ narrow, wide side }

func (p proof) reversed() proof { return proof{narrow: p.wide, wide: p.narrow} }

func (p proof) same(narrow, wide interface{ String() string }) bool {
	return narrow.String() == wide.String() &&
		p.narrow.meaningOf(narrow, narrow.String()) == p.wide.meaningOf(wide, wide.String())
}

// rule shows that the wide rule gives a value whenever the narrow one does, since it asks for nothing more.
func (p proof) rule(narrow, wide *ast.Rule) bool {
	if narrow.Else != nil || wide.Else != nil || narrow.Default != wide.Default {
		return false
	}
	isSure := func(narrow, wide *ast.Term) bool {
		return wide == nil || ast.IsConstant(wide.Value) || narrow != nil && p.same(narrow, wide)
	}
	if !isSure(narrow.Head.Key, wide.Head.Key) || !isSure(narrow.Head.Value, wide.Head.Value) ||
		!p.same(narrow.Head.Ref(), wide.Head.Ref()) || captures(narrow.Body, wide.Body) {
		return false
	}
	for _, wanted := range wide.Body {
		implies := func(given *ast.Expr) bool { return p.expr(given, wanted) }
		if !alwaysHolds(wanted, wide.Body) && !slices.ContainsFunc(narrow.Body, implies) {
			return false
		}
	}
	return true
}

// captures reports whether one body binds a name that is a comprehension's own in the other, which changes its sense.
func captures(a, b ast.Body) bool {
	outer, all := ast.VarVisitorParams{SkipClosures: true, SkipRefCallHead: true}, ast.VarVisitorParams{}
	takes := func(from, to ast.Body) bool {
		for name := range from.Vars(all).Diff(from.Vars(outer)).Intersect(to.Vars(outer)) {
			if !name.IsWildcard() && !ast.ReservedVars.Contains(name) {
				return true
			}
		}
		return false
	}
	return takes(a, b) || takes(b, a)
}

// alwaysHolds is true for the body of an unconditional rule, and for giving a message its text.
func alwaysHolds(expr *ast.Expr, body ast.Body) bool {
	if !expr.IsAssignment() {
		return expr.String() == "true"
	}
	name, isVar := expr.Operand(0).Value.(ast.Var)
	usesIt := func(other *ast.Expr) bool { return other != expr && other.Vars(ast.VarVisitorParams{}).Contains(name) }
	return isVar && ast.IsConstant(expr.Operand(1).Value) && !slices.ContainsFunc(body, usesIt)
}

func (p proof) expr(narrow, wide *ast.Expr) bool {
	switch {
	case p.same(narrow, wide):
		return true
	case len(narrow.With)+len(wide.With) > 0 || narrow.Negated != wide.Negated:
		return false
	case narrow.Negated:
		return p.reversed().expr(wide.Complement(), narrow.Complement())
	}
	return p.choice(narrow, wide) || p.limit(narrow, wide) || p.helper(narrow, wide)
}

// choice compares two tests of one value against lists of constants.
func (p proof) choice(narrow, wide *ast.Expr) bool {
	subject, few := p.narrow.choicesIn(narrow)
	other, many := p.wide.choicesIn(wide)
	return subject != nil && other != nil && p.same(subject, other) && few.Diff(many).Len() == 0
}

// choicesIn reads `x == c`, `x in list`, `x == list[_]` and `set[x]`. The subject is nil for anything else.
func (s side) choicesIn(expr *ast.Expr) (subject *ast.Term, choices ast.Set) {
	if term, ok := expr.Terms.(*ast.Term); ok {
		list, key := s.indexed(term)
		if set, isSet := list.(ast.Set); isSet && !set.Contains(ast.BooleanTerm(false)) {
			return key, set
		}
	}
	operator, left, right := binary(expr)
	if operator == ast.Member.Name {
		return membersFor(left, s.constant(right))
	}
	if operator != ast.Equal.Name {
		return nil, nil
	}
	for _, pair := range [][2]*ast.Term{{left, right}, {right, left}} {
		if value := s.constant(pair[1]); value != nil {
			return pair[0], ast.NewSet(ast.NewTerm(value))
		}
		if list, key := s.indexed(pair[1]); list != nil && key.String() == "_" {
			return membersFor(pair[0], list)
		}
	}
	return nil, nil
}

// indexed splits constant[key].
func (s side) indexed(term *ast.Term) (constant ast.Value, key *ast.Term) {
	ref, ok := term.Value.(ast.Ref)
	if !ok || len(ref) == 1 {
		return nil, nil
	}
	return s.constant(ast.NewTerm(ref[:len(ref)-1])), ref[len(ref)-1]
}

func membersFor(subject *ast.Term, list ast.Value) (*ast.Term, ast.Set) {
	switch list := list.(type) {
	case ast.Set:
		return subject, list
	case *ast.Array:
		members := ast.NewSet()
		list.Foreach(members.Add)
		return subject, members
	}
	return nil, nil
}

// binary splits a call with two operands. The operator is empty for anything else.
func binary(expr *ast.Expr) (operator string, left, right *ast.Term) {
	const arity = 2
	if !expr.IsCall() || len(expr.Operands()) != arity {
		return "", nil, nil
	}
	return expr.Operator().String(), expr.Operand(0), expr.Operand(1)
}

// limit compares two tests of one value against limits on the same side.
func (p proof) limit(narrow, wide *ast.Expr) bool {
	operator, subject, tight := binary(narrow)
	other, otherSubject, loose := binary(wide)
	if operator == "" || operator != other || !p.same(subject, otherSubject) {
		return false
	}
	a, b := p.narrow.constant(tight), p.wide.constant(loose)
	if a == nil || b == nil {
		return false
	}
	switch operator {
	case ast.LessThan.Name, ast.LessThanEq.Name:
		return a.Compare(b) <= 0
	case ast.GreaterThan.Name, ast.GreaterThanEq.Name:
		return a.Compare(b) >= 0
	}
	return false
}

// helper compares one test of a rule whose definitions differ: `ok`, `count(deny) > 0` or `count(deny) == 0`.
func (p proof) helper(narrow, wide *ast.Expr) bool {
	if narrow.String() != wide.String() {
		return false
	}
	if term, ok := narrow.Terms.(*ast.Term); ok {
		return p.definitions(term, func(r *ast.Rule) bool {
			return len(r.Head.Ref()) == 1 && r.Head.Key == nil && ast.BooleanTerm(!r.Default).Equal(r.Head.Value)
		})
	}
	operator, left, right := binary(narrow)
	if operator == "" || right.String() != "0" {
		return false
	}
	count, ok := left.Value.(ast.Call)
	if !ok || count[0].String() != ast.Count.Name {
		return false
	}
	addsMember := func(r *ast.Rule) bool { return len(r.Head.Ref()) == 1 && r.Head.RuleKind() == ast.MultiValue }
	switch operator {
	case ast.GreaterThan.Name, ast.NotEqual.Name:
		return p.definitions(count[1], addsMember)
	case ast.Equal.Name:
		return p.reversed().definitions(count[1], addsMember)
	}
	return false
}

// definitions shows that each narrow rule of a name implies a wide one. All must be of the kind that fits.
func (p proof) definitions(name *ast.Term, fits func(*ast.Rule) bool) bool {
	ref, _ := name.Value.(ast.Ref)
	few, many := p.narrow.policy.rulesAt(ref), p.wide.policy.rulesAt(ref)
	isOdd := func(r *rule) bool { return !r.path().Equal(ref) || !fits(r.source) || r.source.Else != nil }
	if len(few) == 0 || len(many) == 0 || slices.ContainsFunc(slices.Concat(few, many), isOdd) {
		return false
	}
	return !slices.ContainsFunc(few, func(narrow *rule) bool {
		implied := func(wide *rule) bool { return p.rule(narrow.source, wide.source) }
		return !narrow.isDefault() && !slices.ContainsFunc(many, implied)
	})
}
