package rego

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A lookup is the first expressions of a search through input.history, as far as an index can answer them. Those read
// only the earlier call, or compare something of it with a value that does not depend on it.
type lookup struct {
	// own are the expressions about the earlier call. They give keys, and the first few of them are enough for that.
	own     ast.Body
	keys    []*ast.Term
	forKeys int
	// wanted are what the keys must equal, and named the other values that must be defined. Each is a path into
	// input, or into one of the given variables.
	wanted, named []ast.Ref
	given         []*ast.Term
	// isWhole says that the search has no further expression.
	isWhole bool
	// item is what a comprehension or a rule gathers of a call that passes, if the index does that too.
	item  *ast.Term
	asSet bool
	// position is the variable for the earlier call's place in the list.
	position *ast.Term
	// whole and keysOnly are the queries that file one call.
	whole, keysOnly ast.Body
}

var (
	historyRef = ast.InputRootRef.Append(ast.StringTerm(historyField))
	callVar    = ast.VarTerm("$call")
)

// positionIn finds the variable with which an expression goes through the history.
func positionIn(expr *ast.Expr, bound ast.VarSet) *ast.Term {
	for _, term := range termsOf(expr) {
		if ref, ok := term.Value.(ast.Ref); ok && !expr.Negated && len(ref) > 2 && ref.HasPrefix(historyRef) {
			if v, isVar := ref[2].Value.(ast.Var); isVar && !bound.Contains(v) {
				return ref[2]
			}
		}
	}
	return nil
}

// termsOf are a call's operands, or the expression's one term. It is nil for any other form.
func termsOf(expr *ast.Expr) []*ast.Term {
	if term, ok := expr.Terms.(*ast.Term); ok {
		return []*ast.Term{term}
	}
	return expr.Operands()
}

func varsOf(node any, skipClosures bool) ast.VarSet {
	visitor := ast.NewVarVisitor().WithParams(ast.VarVisitorParams{SkipRefCallHead: true, SkipClosures: skipClosures})
	visitor.Walk(node)
	return visitor.Vars()
}

// A lookupReader takes the expressions of a body one by one.
type lookupReader struct {
	*lookup
	isFixed func(node any) bool
	// bound are the variables that have values before the search, and ofCall those that come from the earlier call.
	bound, ofCall ast.VarSet
	aliases       map[ast.Var]ast.Ref
}

func (r *rewriter) readLookup(body ast.Body, position *ast.Term, bound ast.VarSet) *lookup {
	reader := &lookupReader{
		lookup: &lookup{position: position}, isFixed: r.isFixed, aliases: map[ast.Var]ast.Ref{},
		bound: bound, ofCall: ast.NewVarSet(callVar.Value.(ast.Var), position.Value.(ast.Var)),
	}
	reader.isWhole = !slices.ContainsFunc(body, func(expr *ast.Expr) bool { return !reader.take(expr.Copy()) })
	return reader.lookup
}

func (r *lookupReader) take(expr *ast.Expr) bool {
	terms := termsOf(expr)
	if terms == nil {
		return false
	}
	for _, term := range terms {
		if ref, ok := term.Value.(ast.Ref); ok && ref.HasPrefix(historyRef.Append(r.position)) {
			term.Value = ast.Ref{callVar}.Concat(ref[3:])
			if len(ref) == 3 {
				term.Value = callVar.Value
			}
		}
	}
	if r.isOwn(expr) {
		r.own = append(r.own, expr)
		r.ofCall.Update(varsOf(expr, true))
		return true
	}
	compares := expr.IsEquality() || expr.IsCall() && expr.Operator().Equal(ast.Equal.Ref())
	if expr.Negated || !compares || len(terms) != 2 {
		return false
	}
	return r.takePair(terms[0], terms[1]) || r.takePair(terms[1], terms[0])
}

func (r *lookupReader) isOwn(node any) bool {
	for v := range varsOf(node, false) {
		if r.aliases[v] != nil || r.bound.Contains(v) {
			return false
		}
	}
	return r.isFixed(node)
}

// takePair takes a comparison with a value from outside, or a name for that value.
func (r *lookupReader) takePair(near, far *ast.Term) bool {
	outside := r.pathOutside(far)
	if outside == nil || !r.isOwn(near) {
		return false
	}
	v, isVar := near.Value.(ast.Var)
	_, isRef := near.Value.(ast.Ref)
	switch {
	case isVar && !r.ofCall.Contains(v):
		r.aliases[v], r.named = outside, append(r.named, outside)
	case isVar || isRef:
		key := ast.VarTerm(fmt.Sprint("$key", len(r.keys)))
		r.own = append(r.own, ast.Equality.Expr(key, near))
		r.ofCall.Update(varsOf(near, true))
		r.keys, r.wanted, r.forKeys = append(r.keys, key), append(r.wanted, outside), len(r.own)
	default:
		return false
	}
	return true
}

// pathOutside is nil unless the term is a constant path into input or into a variable that has its value already.
func (r *lookupReader) pathOutside(term *ast.Term) ast.Ref {
	ref, isRef := term.Value.(ast.Ref)
	if !isRef {
		ref = ast.Ref{term}
	}
	root, isVar := ref[0].Value.(ast.Var)
	switch {
	case !isVar || slices.ContainsFunc(ref[1:], func(part *ast.Term) bool { return !ast.IsScalar(part.Value) }):
		return nil
	case r.aliases[root] != nil:
		return r.aliases[root].Concat(ref[1:])
	case ref[0].Equal(ast.InputRootDocument):
		return ref
	case r.bound.Contains(root):
		r.given = append(r.given, ref[0])
		return ref
	}
	return nil
}

// gathers reports whether the index can give the whole of what the search collects, and has it do so.
func (l *lookup) gathers(item *ast.Term, asSet bool) bool {
	known := varsOf(l.own, true)
	known.Add(l.position.Value.(ast.Var))
	isPlain := true
	ast.WalkTerms(item, func(part *ast.Term) bool {
		_, isRef := part.Value.(ast.Ref)
		isPlain = isPlain && !isRef && !ast.IsComprehension(part.Value)
		return !isPlain
	})
	if !l.isWhole || !isPlain || len(varsOf(item, false).Diff(known)) > 0 {
		return false
	}
	l.item, l.asSet = item, asSet
	return true
}

// query gives [keys, item] for the call at input.position, once for each way in which it passes the expressions.
func (l *lookup) query(own ast.Body, item *ast.Term) ast.Body {
	body := ast.NewBody(
		ast.Equality.Expr(l.position, ast.MustParseTerm("input.position")),
		ast.Equality.Expr(callVar, ast.MustParseTerm("input.call")),
	)
	for _, expr := range own {
		body.Append(expr.Copy())
	}
	body.Append(ast.Equality.Expr(ast.NewTerm(valueVar), ast.ArrayTerm(ast.ArrayTerm(l.keys...), item)))
	return body
}
