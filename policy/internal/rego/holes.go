package rego

import (
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// avoids reports whether a document gets its value without evaluating anything that mentions one of the holes.
func (p *Policy) avoids(d *document, in *input, holes []hole) bool {
	tracer := &mentions{holes: holes}
	// The index would read input out of the tracer's sight.
	result := p.evaluate(d.query, in, func(query *topdown.Query) { query.WithIndexing(false).WithQueryTracer(tracer) })
	return result.stopped == "" && !tracer.found
}

// mentions is a tracer that looks for the holes in what is evaluated.
type mentions struct {
	holes []hole
	found bool
}

func (*mentions) Enabled() bool { return true }

func (*mentions) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (m *mentions) TraceEvent(event topdown.Event) {
	if expr, ok := event.Node.(*ast.Expr); ok && event.Op == topdown.EvalOp && !m.found {
		// The compiler has moved every reference in a rule's head into its body.
		ast.WalkRefs(expr, func(ref ast.Ref) bool {
			isIn := func(h hole) bool { return h.path.overlaps(keysOf(ref[1:])) }
			m.found = m.found || ref[0].Equal(ast.InputRootDocument) && slices.ContainsFunc(m.holes, isIn)
			return m.found
		})
	}
}

// isSettled reports whether a document gives the same action whatever the holes hold. It has OPA evaluate
// what it can without them. What is left are the conditions, of which any one makes the document hold.
func (p *Policy) isSettled(d *document, in *input, holes []hole) bool {
	var unknowns []*ast.Term
	for _, h := range holes {
		unknowns = append(unknowns, ast.NewTerm(h.path.ref()))
	}
	holds, oneIsEnough := d.query, false
	switch {
	case d.isPart:
	case d.isCollection() && !d.allows():
		holds, oneIsEnough = ast.NewBody(ast.NewExpr(ast.NewTerm(d.path.Append(ast.NewTerm(valueVar))))), true
	case d.isFlag():
		// OPA reduces a question only if the default rule cannot answer it.
		isTrueByDefault := slices.ContainsFunc(d.rules, func(r *rule) bool {
			return r.source.Default && r.source.Head.Value.Equal(ast.BooleanTerm(true))
		})
		holds = ast.NewBody(ast.Equality.Expr(ast.NewTerm(d.path), ast.BooleanTerm(!isTrueByDefault)))
		oneIsEnough = true
	}
	var conditions []ast.Body
	var support []*ast.Module
	steps := min(mostSteps, mostPartialSteps+p.textSize+p.dataSize)
	err := p.run(holds, in, steps, func(ctx context.Context, query *topdown.Query) (err error) {
		conditions, support, err = query.WithUnknowns(unknowns).WithStrictBuiltinErrors(true).PartialRun(ctx)
		return err
	})
	if err != nil {
		return false
	}
	isOpen := func(condition ast.Body) bool { return isOpen(condition, support) }
	isMet := func(condition ast.Body) bool { return len(support) == 0 && !isOpen(condition) }
	return !slices.ContainsFunc(conditions, isOpen) || oneIsEnough && slices.ContainsFunc(conditions, isMet)
}

// isOpen reports whether a condition still refers to input, or to a rule that OPA could not reduce to a constant.
func isOpen(condition ast.Body, support []*ast.Module) bool {
	mentions := func(node any, roots ...*ast.Term) (found bool) {
		ast.WalkVars(node, func(v ast.Var) bool {
			found = found || slices.ContainsFunc(roots, func(root *ast.Term) bool { return v.Equal(root.Value) })
			return found
		})
		return found
	}
	open := mentions(condition, ast.InputRootDocument)
	ast.WalkRefs(condition, func(ref ast.Ref) bool {
		open = open || ref[0].Equal(ast.DefaultRootDocument) && !ref.HasPrefix(reducedRules)
		return open
	})
	if open || !mentions(condition, ast.DefaultRootDocument) {
		return open
	}
	return slices.ContainsFunc(support, func(module *ast.Module) bool {
		return slices.ContainsFunc(module.Rules, func(r *ast.Rule) bool {
			return mentions(r, ast.InputRootDocument, ast.DefaultRootDocument)
		})
	})
}

// reducedRules is where OPA puts what is left of a rule that has a default.
var reducedRules = ast.MustParseRef("data.partial")
