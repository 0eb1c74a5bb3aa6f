package cedar

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// A guard is a condition that has had the given outcome wherever evaluation reaches some part of a rule.
type guard struct {
	condition ast.IsNode
	outcome   bool
	outer     *guard
}

// given is the compiler for what is evaluated only after the condition has had the outcome.
func (c compiler) given(condition ast.IsNode, outcome bool) compiler {
	c.guard = &guard{condition: condition, outcome: outcome, outer: c.guard}
	return c
}

func (g *guard) covers(path string) bool {
	return g != nil && path != "" && (proves(g.condition, g.outcome, path) || g.outer.covers(path))
}

// proves reports whether the condition can have the outcome only if the attribute or tag at path is there.
func proves(condition ast.IsNode, outcome bool, path string) bool {
	switch n := condition.(type) {
	case ast.NodeTypeHas:
		return outcome && attributePath(n.StrOpNode) == path
	case ast.NodeTypeHasTag:
		return outcome && tagPath(n.BinaryNode) == path
	case ast.NodeTypeNot:
		return proves(n.Arg, !outcome, path)
	case ast.NodeTypeAnd:
		return outcome && (proves(n.Right, true, path) || proves(n.Left, true, path))
	case ast.NodeTypeOr:
		return !outcome && (proves(n.Right, false, path) || proves(n.Left, false, path))
	}
	return false
}

// alwaysThere are the paths that a gateway always fills, even if the record does not.
var alwaysThere = []string{
	"context.input", "context.system", "context.system.now", "principal.id", "principal.claim_sub", "context.claim_sub",
}

// unlessGuarded notes that to read an attribute or tag that is not known may fail, since it may be missing.
func (c compiler) unlessGuarded(path string, read expression) expression {
	if c.guard.covers(path) || slices.Contains(alwaysThere, path) {
		return read
	}
	return varying(func(r *request) (types.Value, *doubt) {
		value, d := read.evaluate(r)
		if d != nil {
			return nil, &doubt{why: d.why, mayFail: true}
		}
		return value, nil
	})
}
