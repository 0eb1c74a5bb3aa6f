package rego

import "github.com/open-policy-agent/opa/v1/ast"

// newestFirst takes a body that starts with `some c in array.reverse(input.history)`. It gives the same body with the
// history itself in that place, for positions that then come from the last. It is nil for any other body, and if the
// rule makes any other use of the reversed list or of a position in it.
func newestFirst(rule *ast.Rule, body ast.Body) ast.Body {
	uses := func(term *ast.Term) (n int) {
		if _, isVar := term.Value.(ast.Var); isVar {
			for _, node := range []any{rule.Head, rule.Body} {
				ast.WalkTerms(node, func(other *ast.Term) bool {
					if other.Equal(term) {
						n++
					}
					return false
				})
			}
		}
		return n
	}
	// list is the latest name of the history, and then of its reverse. Each is used once, by the next expression.
	list, isReversed := ast.NewTerm(historyRef), false
	for n, expr := range body {
		terms := termsOf(expr)
		if len(terms) != 2 || expr.Negated {
			return nil
		}
		ref, _ := terms[1].Value.(ast.Ref)
		switch {
		case expr.IsEquality() && terms[1].Equal(list) && uses(terms[0]) == 2:
			list = terms[0]
		case !isReversed && expr.Operator().Equal(ast.ArrayReverse.Ref()) &&
			terms[0].Equal(list) && uses(terms[1]) == 2:
			list, isReversed = terms[1], true
		case isReversed && expr.IsEquality() && len(ref) == 2 && ref[0].Equal(list) && uses(ref[1]) == 1:
			first := ast.Equality.Expr(terms[0], ast.NewTerm(historyRef.Append(ref[1]))).SetLocation(expr.Location)
			return append(ast.Body{first}, body[n+1:]...)
		default:
			return nil
		}
	}
	return nil
}
