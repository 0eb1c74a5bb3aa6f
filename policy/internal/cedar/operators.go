package cedar

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

var decimalMethods = []types.Path{"lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"}

// compileOperator has the nodes that cedar-go evaluates once all their operands are known.
func (c compiler) compileOperator(node ast.IsNode) expression {
	switch n := node.(type) {
	case ast.NodeTypeLessThan:
		return c.binary(n.BinaryNode, ast.Node.LessThan)
	case ast.NodeTypeLessThanOrEqual:
		return c.binary(n.BinaryNode, ast.Node.LessThanOrEqual)
	case ast.NodeTypeGreaterThan:
		return c.binary(n.BinaryNode, ast.Node.GreaterThan)
	case ast.NodeTypeGreaterThanOrEqual:
		return c.binary(n.BinaryNode, ast.Node.GreaterThanOrEqual)
	case ast.NodeTypeAdd:
		return c.binary(n.BinaryNode, ast.Node.Add)
	case ast.NodeTypeSub:
		return c.binary(n.BinaryNode, ast.Node.Subtract)
	case ast.NodeTypeMult:
		return c.binary(n.BinaryNode, ast.Node.Multiply)
	case ast.NodeTypeContains:
		return c.search(n.BinaryNode, ast.Node.Contains)
	case ast.NodeTypeContainsAll:
		return c.search(n.BinaryNode, ast.Node.ContainsAll)
	case ast.NodeTypeContainsAny:
		return c.search(n.BinaryNode, ast.Node.ContainsAny)
	case ast.NodeTypeNot:
		return unary(c.compile(n.Arg), ast.Not)
	case ast.NodeTypeNegate:
		return unary(c.compile(n.Arg), ast.Negate)
	case ast.NodeTypeIsEmpty:
		return unary(c.compile(n.Arg), ast.Node.IsEmpty)
	case ast.NodeTypeLike:
		return unary(c.compile(n.Arg), func(text ast.Node) ast.Node { return text.Like(n.Value) })
	case ast.NodeTypeIs:
		return isOfType(c.compile(n.Left), n.EntityType)
	case ast.NodeTypeSet:
		return operation(c.compileAll(n.Elements), func(members []ast.Node) ast.Node { return ast.Set(members...) })
	case ast.NodeTypeRecord:
		return c.record(n)
	case ast.NodeTypeExtensionCall:
		return c.extension(n)
	}
	return constant(nil, &doubt{why: fmt.Sprintf("it uses %T, which is not modelled", node), mayFail: true})
}

func (c compiler) compileAll(nodes []ast.IsNode) []expression {
	var all []expression
	for _, node := range nodes {
		all = append(all, c.compile(node))
	}
	return all
}

func unary(operand expression, operator func(ast.Node) ast.Node) expression {
	return operation([]expression{operand}, func(n []ast.Node) ast.Node { return operator(n[0]) })
}

func isOfType(entity expression, entityType types.EntityType) expression {
	return unary(entity, func(n ast.Node) ast.Node { return n.Is(entityType) })
}

func (c compiler) binary(n ast.BinaryNode, operator func(a, b ast.Node) ast.Node) expression {
	operands := []expression{c.compile(n.Left), c.compile(n.Right)}
	return operation(operands, func(n []ast.Node) ast.Node { return operator(n[0], n[1]) })
}

// search is an operator that compares the members of sets.
func (c compiler) search(n ast.BinaryNode, operator func(a, b ast.Node) ast.Node) expression {
	operands := []expression{converted(c.compile(n.Left), c.forEquality), converted(c.compile(n.Right), c.forEquality)}
	return operation(operands, func(n []ast.Node) ast.Node { return operator(n[0], n[1]) })
}

func (c compiler) record(n ast.NodeTypeRecord) expression {
	var values []expression
	for _, element := range n.Elements {
		values = append(values, c.compile(element.Value))
	}
	return operation(values, func(known []ast.Node) ast.Node {
		pairs := make(ast.Pairs, len(known))
		for i, value := range known {
			pairs[i] = ast.Pair{Key: n.Elements[i].Key, Value: value}
		}
		return ast.Record(pairs)
	})
}

func (c compiler) extension(n ast.NodeTypeExtensionCall) expression {
	operands := c.compileAll(n.Args)
	for i, operand := range operands {
		if slices.Contains(decimalMethods, n.Name) && !operand.isConstant {
			operands[i] = converted(operand, func(v types.Value) (types.Value, *doubt) { return asDecimal(v), nil })
		}
	}
	return operation(operands, func(known []ast.Node) ast.Node { return ast.NewExtensionCall(n.Name, known...) })
}

func converted(e expression, convert func(types.Value) (types.Value, *doubt)) expression {
	return folded(e.isConstant, func(r *request) (types.Value, *doubt) {
		value, d := e.evaluate(r)
		if d != nil {
			return nil, d
		}
		return convert(value)
	})
}

// operation evaluates the operands, and then the node that build makes of their values.
func operation(operands []expression, build func([]ast.Node) ast.Node) expression {
	allConstant := !slices.ContainsFunc(operands, func(e expression) bool { return !e.isConstant })
	return folded(allConstant, func(r *request) (types.Value, *doubt) {
		values := make([]ast.Node, len(operands))
		var gravest *doubt
		for i, operand := range operands {
			value, d := operand.evaluate(r)
			values[i], gravest = ast.Value(value), graver(gravest, d)
		}
		if gravest != nil {
			return nil, gravest
		}
		return apply(build(values), r)
	})
}

// folded evaluates a constant once, so that a long list is not built again for every call.
func folded(isConstant bool, evaluate func(r *request) (types.Value, *doubt)) expression {
	if isConstant {
		return constant(evaluate(nil))
	}
	return varying(evaluate)
}

// apply keeps only the text of a type error. The library's other errors quote the call's values.
func apply(node ast.Node, entities *request) (types.Value, *doubt) {
	value, err := eval.Eval(node.AsIsNode(), eval.Env{Entities: entities})
	switch {
	case errors.Is(err, eval.ErrType):
		return nil, &doubt{why: err.Error(), mayFail: true}
	case err != nil:
		return nil, &doubt{why: "it fails on a missing tag, an overflow or a malformed value", mayFail: true}
	}
	return value, nil
}
