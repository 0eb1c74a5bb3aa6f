package rego

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A rewriter changes a second compilation of a policy, so that its searches of the history ask an index.
type rewriter struct {
	compiler *ast.Compiler
	lookups  []*lookup
	// sets are the rules that the index gathers, by their path.
	sets map[string]*lookup
	// fixed has the rules of which it is known whether they read nothing but data.
	fixed map[*ast.Rule]bool
	// rule is the one being rewritten.
	rule *ast.Rule
	vars int
}

// rewrite returns the lookups that it has put in. A policy that uses `with` has none, since input may be another.
func rewrite(compiler *ast.Compiler) []*lookup {
	r := &rewriter{compiler: compiler, sets: map[string]*lookup{}, fixed: map[*ast.Rule]bool{}}
	var rules []*ast.Rule
	usesWith := false
	for _, module := range compiler.Modules {
		ast.WalkWiths(module, func(*ast.With) bool { usesWith = true; return true })
		for _, rule := range module.Rules {
			for branch := rule; branch != nil; branch = branch.Else {
				rules = append(rules, branch)
			}
		}
	}
	if usesWith {
		return nil
	}
	for _, rule := range rules {
		r.isFixedRule(rule) // while it is as it was written
		r.noteSet(rule)
	}
	for _, rule := range rules {
		r.rule = rule
		rule.Body = r.body(rule.Body, varsOf(rule.Head.Args, true))
	}
	return r.lookups
}

// isFixed reports whether nothing in a node depends on the call that is being decided, other than by its variables.
func (r *rewriter) isFixed(node any) bool {
	fixed := !varsOf(node, false).Contains(ast.InputRootDocument.Value.(ast.Var))
	ast.WalkRefs(node, func(ref ast.Ref) bool {
		if function := ast.BuiltinMap[ref.String()]; function != nil {
			fixed = fixed && !function.Nondeterministic && !looksOutside(function)
		} else if ref[0].Equal(ast.DefaultRootDocument) {
			for _, rule := range r.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{}) {
				fixed = fixed && r.isFixedRule(rule)
			}
		}
		return !fixed
	})
	return fixed
}

func (r *rewriter) isFixedRule(rule *ast.Rule) bool {
	if _, known := r.fixed[rule]; !known {
		r.fixed[rule] = false
		r.fixed[rule] = r.isFixed(rule.Body) && r.isFixed(rule.Head) && (rule.Else == nil || r.isFixedRule(rule.Else))
	}
	return r.fixed[rule]
}

// noteSet finds a rule such as `looked_up contains c.args.id if { some c in input.history; ... }`.
func (r *rewriter) noteSet(rule *ast.Rule) {
	path := rule.Ref()
	if rule.Head.RuleKind() != ast.MultiValue || !path.IsGround() || len(r.compiler.GetRules(path)) != 1 {
		return
	}
	if l := r.gathering(rule.Body, rule.Head.Key, true, ast.NewVarSet()); l != nil {
		r.sets[path.String()] = l
	}
}

func (r *rewriter) gathering(body ast.Body, item *ast.Term, asSet bool, bound ast.VarSet) *lookup {
	if position := positionIn(body[0], bound); position != nil {
		if l := r.readLookup(body, position, bound); l.gathers(item, asSet) {
			return l
		}
	}
	return nil
}

// ask is the call of one of the index's functions.
func (r *rewriter) ask(function string, l *lookup, answer *ast.Term, at *ast.Expr) *ast.Expr {
	if !slices.Contains(r.lookups, l) {
		r.lookups = append(r.lookups, l)
	}
	number := ast.IntNumberTerm(slices.Index(r.lookups, l))
	call := ast.NewExpr([]*ast.Term{ast.RefTerm(ast.VarTerm(function)), number, ast.ArrayTerm(l.given...), answer})
	return call.SetLocation(at.Location)
}

// body rewrites a body, before which some variables have values.
func (r *rewriter) body(body ast.Body, before ast.VarSet) (rewritten ast.Body) {
	bound := before.Copy()
	for n := 0; n < len(body); n++ {
		expr := body[n]
		if rest := newestFirst(r.rule, body[n:]); rest != nil {
			body, n, expr = rest, 0, rest[0]
			position := expr.Operand(1).Value.(ast.Ref)[2]
			rewritten.Append(r.ask(reversedFunction, r.readLookup(body, position, bound), position, expr))
		} else if position := positionIn(expr, bound); position != nil {
			if l := r.readLookup(body[n:], position, bound); len(l.own) > 0 {
				rewritten.Append(r.ask(positionsFunction, l, position, expr))
			}
		}
		if every, ok := expr.Terms.(*ast.Every); ok {
			if l := r.readEvery(every, body[:n], bound); l != nil {
				rewritten.Append(r.ask(everyFunction, l, ast.BooleanTerm(true), expr))
				continue
			}
		}
		for _, term := range termsOf(expr) {
			if l, rest := r.gathered(term, bound); l != nil {
				r.vars++
				gathered := ast.VarTerm(fmt.Sprint("$gathered", r.vars))
				rewritten.Append(r.ask(gatherFunction, l, gathered, expr))
				term.Value = gathered.Value
				if len(rest) > 0 {
					term.Value = ast.Ref{gathered}.Concat(rest)
				}
			}
		}
		rewritten.Append(expr)
		bound.Update(varsOf(expr, true).Diff(ast.ReservedVars))
	}
	return rewritten
}

// gathered finds the lookup that gives a term's value, or the set at the start of its path. It rewrites the inside of
// any other comprehension.
func (r *rewriter) gathered(term *ast.Term, bound ast.VarSet) (l *lookup, rest ast.Ref) {
	switch v := term.Value.(type) {
	case ast.Ref:
		for length := range len(v) {
			if l := r.sets[v[:length+1].String()]; l != nil {
				return l, v[length+1:]
			}
		}
	case *ast.ArrayComprehension:
		if l = r.gathering(v.Body, v.Term, false, bound); l == nil {
			v.Body = r.body(v.Body, bound)
		}
	case *ast.SetComprehension:
		if l = r.gathering(v.Body, v.Term, true, bound); l == nil {
			v.Body = r.body(v.Body, bound)
		}
	case *ast.ObjectComprehension:
		v.Body = r.body(v.Body, bound)
	}
	return l, nil
}

// readEvery takes `every c in input.history { ... }` if its body reads nothing but the earlier call.
func (r *rewriter) readEvery(every *ast.Every, earlier ast.Body, bound ast.VarSet) *lookup {
	if !slices.ContainsFunc(earlier, func(expr *ast.Expr) bool {
		return expr.IsEquality() && !expr.Negated &&
			expr.Operand(0).Equal(every.Domain) && expr.Operand(1).Equal(ast.NewTerm(historyRef))
	}) {
		return nil
	}
	position := cmp.Or(every.Key, ast.VarTerm("$position"))
	first := ast.Equality.Expr(every.Value, ast.NewTerm(historyRef.Append(position)))
	l := r.readLookup(append(ast.Body{first}, every.Body...), position, bound)
	if !l.isWhole || len(l.wanted)+len(l.named) > 0 {
		return nil
	}
	return l
}
