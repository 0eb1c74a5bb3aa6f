package cedar

import (
	"fmt"
	"math"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/logic"
)

// Permissions are the rules, each of which can tell that another is narrower.
func (p *Policy) Permissions() []engine.Permission {
	var all []engine.Permission
	for _, r := range p.rules {
		all = append(all, engine.Permission{Rule: r.Rule, Own: r, Covers: func(other engine.Permission) bool {
			narrower, ok := other.Own.(*rule)
			return ok && r.covers(narrower)
		}})
	}
	return all
}

func (r *rule) covers(other *rule) bool {
	return (r.server == "" || r.server == other.server) && logic.Implies(other.formula, r.formula)
}

func formulaOf(node ast.IsNode) logic.Formula {
	switch n := node.(type) {
	case ast.NodeValue:
		if n.Value == types.True {
			return logic.All{}
		}
	case ast.NodeTypeAnd:
		return logic.All{formulaOf(n.Left), formulaOf(n.Right)}
	case ast.NodeTypeOr:
		return logic.Any{formulaOf(n.Left), formulaOf(n.Right)}
	case ast.NodeTypeNot:
		return logic.Not{Formula: formulaOf(n.Arg)}
	case ast.NodeTypeEquals:
		return oneOf(node, n.Left, n.Right)
	case ast.NodeTypeNotEquals:
		return logic.Not{Formula: oneOf(ast.NodeTypeEquals(n), n.Left, n.Right)}
	case ast.NodeTypeContains:
		if set, ok := n.Left.(ast.NodeTypeSet); ok {
			return oneOf(node, n.Right, set.Elements...)
		}
	case ast.NodeTypeIn:
		return membershipFormula(n)
	case ast.NodeTypeLessThan:
		return bound(node, n.BinaryNode, true, -1)
	case ast.NodeTypeLessThanOrEqual:
		return bound(node, n.BinaryNode, true, 0)
	case ast.NodeTypeGreaterThan:
		return bound(node, n.BinaryNode, false, 1)
	case ast.NodeTypeGreaterThanOrEqual:
		return bound(node, n.BinaryNode, false, 0)
	case ast.NodeTypeExtensionCall:
		return decimalBound(n)
	}
	return atom(node)
}

func textOf(node ast.IsNode) string { return fmt.Sprintf("%#v", node) }

func atom(node ast.IsNode) logic.Formula { return logic.Atom{Text: textOf(node), MayFail: true} }

func isVariable(node ast.IsNode) bool {
	_, ok := node.(ast.NodeTypeVariable)
	return ok
}

func oneOf(whole, subject ast.IsNode, values ...ast.IsNode) logic.Formula {
	f := logic.OneOf{Subject: textOf(subject), MayFail: !isVariable(subject)}
	for _, value := range values {
		literal, ok := value.(ast.NodeValue)
		if !ok {
			return atom(whole)
		}
		f.Values = append(f.Values, valueText(literal.Value))
	}
	return f
}

// groupsOf are the entities after `in`. It reports false unless they are written out.
func groupsOf(node ast.IsNode) (groups []types.EntityUID, ok bool) {
	var values []types.Value
	switch n := node.(type) {
	case ast.NodeValue:
		values = []types.Value{n.Value}
		if set, isSet := n.Value.(types.Set); isSet {
			values = set.Slice()
		}
	case ast.NodeTypeSet:
		for _, element := range n.Elements {
			literal, _ := element.(ast.NodeValue)
			values = append(values, literal.Value)
		}
	default:
		return nil, false
	}
	for _, value := range values {
		group, isEntity := value.(types.EntityUID)
		if !isEntity {
			return nil, false
		}
		groups = append(groups, group)
	}
	return groups, true
}

// membershipFormula spells out that an entity is in itself, and in a list if it is in any member.
func membershipFormula(n ast.NodeTypeIn) logic.Formula {
	groups, ok := groupsOf(n.Right)
	if !ok || !isVariable(n.Left) {
		return atom(n)
	}
	var ways logic.Any
	for _, group := range groups {
		ways = append(ways, oneOf(n, n.Left, ast.NodeValue{Value: group}),
			logic.Atom{Text: PathOf(n.Left) + " below " + group.String()})
	}
	return ways
}

// bound takes the step from the written limit to the nearest value that passes.
func bound(whole ast.IsNode, n ast.BinaryNode, atMost bool, step int64) logic.Formula {
	literal, _ := n.Right.(ast.NodeValue)
	limit, ok := literal.Value.(types.Long)
	if !ok || limit == math.MaxInt64 || limit == math.MinInt64 {
		return atom(whole)
	}
	return logic.Bound{Subject: textOf(n.Left), AtMost: atMost, Limit: int64(limit) + step}
}

// decimalBound counts in a decimal's smallest unit.
func decimalBound(n ast.NodeTypeExtensionCall) logic.Formula {
	const unitsInOne, exactBelow = 10_000, 1e11
	step, compares := map[types.Path]int64{
		"lessThan": -1, "lessThanOrEqual": 0, "greaterThan": 1, "greaterThanOrEqual": 0,
	}[n.Name]
	if !compares || len(n.Args) != 2 {
		return atom(n)
	}
	written := compiler{}.compile(n.Args[1])
	if !written.isConstant {
		return atom(n)
	}
	value, _ := written.evaluate(nil)
	limit, ok := value.(types.Decimal)
	if !ok || math.Abs(limit.Float()) > exactBelow {
		return atom(n)
	}
	return logic.Bound{
		Subject: "decimal " + textOf(n.Args[0]), AtMost: n.Name == "lessThan" || n.Name == "lessThanOrEqual",
		Limit: int64(math.Round(limit.Float()*unitsInOne)) + step,
	}
}
