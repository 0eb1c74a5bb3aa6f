package cedar

import (
	"cmp"
	"fmt"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

// An expression gives a value or a doubt, never both.
type expression struct {
	evaluate func(r *request) (types.Value, *doubt)
	// isConstant says that evaluate does not read the request.
	isConstant bool
}

func varying(evaluate func(r *request) (types.Value, *doubt)) expression {
	return expression{evaluate: evaluate}
}

func constant(value types.Value, d *doubt) expression {
	return expression{evaluate: func(*request) (types.Value, *doubt) { return value, d }, isConstant: true}
}

func (e expression) truth(r *request) (bool, *doubt) {
	value, d := e.evaluate(r)
	if d != nil {
		return false, d
	}
	truth, ok := value.(types.Boolean)
	if !ok {
		return false, &doubt{why: "type error: expected bool, got " + eval.TypeName(value), mayFail: true}
	}
	return bool(truth), nil
}

// compiler turns a syntax tree into an expression. Its guard is nil at the top of a rule.
type compiler struct {
	guard *guard
	// exactNumbers says that the gateway's type for each number is known, so that 2 is not decimal("2.0").
	exactNumbers bool
}

// compile has the nodes that can meet what is not known. The rest are in compileOperator.
func (c compiler) compile(node ast.IsNode) expression {
	switch n := node.(type) {
	case ast.NodeValue:
		return constant(n.Value, nil)
	case ast.NodeTypeVariable:
		return variable(n.Name)
	case ast.NodeTypeAnd:
		return connective(c.compile(n.Left), c.given(n.Left, true).compile(n.Right), false)
	case ast.NodeTypeOr:
		return connective(c.compile(n.Left), c.given(n.Left, false).compile(n.Right), true)
	case ast.NodeTypeIfThenElse:
		return choice(c.compile(n.If), c.given(n.If, true).compile(n.Then), c.given(n.If, false).compile(n.Else))
	case ast.NodeTypeAccess:
		return c.unlessGuarded(attributePath(n.StrOpNode), c.access(n.StrOpNode))
	case ast.NodeTypeHas:
		return has(c.compile(n.Arg), n.Value)
	case ast.NodeTypeHasTag:
		return c.tag(n.BinaryNode, ast.Node.HasTag)
	case ast.NodeTypeGetTag:
		return c.unlessGuarded(tagPath(n.BinaryNode), c.tag(n.BinaryNode, ast.Node.GetTag))
	case ast.NodeTypeEquals:
		return c.equality(c.compile(n.Left), c.compile(n.Right), true)
	case ast.NodeTypeNotEquals:
		return c.equality(c.compile(n.Left), c.compile(n.Right), false)
	case ast.NodeTypeIn:
		return c.membership(c.compile(n.Left), c.compile(n.Right))
	case ast.NodeTypeIsIn:
		member := c.compile(n.Left)
		return connective(isOfType(member, n.EntityType), c.membership(member, c.compile(n.Entity)), false)
	}
	return c.compileOperator(node)
}

func variable(name types.String) expression {
	return varying(func(r *request) (types.Value, *doubt) {
		switch name {
		case "principal":
			return known(r.principal.uid)
		case "action":
			return known(r.action.uid)
		case "resource":
			return known(r.resource.uid)
		}
		return r.context(), nil
	})
}

func known(value types.Value) (types.Value, *doubt) {
	if d := placeholder(value); d != nil {
		return nil, d
	}
	return value, nil
}

// connective is && if false settles it, and || if true does. The right side settles what the left leaves in doubt,
// unless the left may fail first.
func connective(left, right expression, settling bool) expression {
	return varying(func(r *request) (types.Value, *doubt) {
		first, firstDoubt := left.truth(r)
		switch {
		case firstDoubt == nil && first == settling:
			return types.Boolean(settling), nil
		case firstDoubt != nil && firstDoubt.mayFail:
			return nil, firstDoubt
		}
		second, secondDoubt := right.truth(r)
		if secondDoubt == nil && (second == settling || firstDoubt == nil) {
			return types.Boolean(second), nil
		}
		return nil, graver(firstDoubt, secondDoubt)
	})
}

func choice(condition, then, otherwise expression) expression {
	return varying(func(r *request) (types.Value, *doubt) {
		holds, d := condition.truth(r)
		switch {
		case d != nil:
			_, thenDoubt := then.evaluate(r)
			_, otherDoubt := otherwise.evaluate(r)
			return nil, graver(d, graver(thenDoubt, otherDoubt))
		case holds:
			return then.evaluate(r)
		}
		return otherwise.evaluate(r)
	})
}

func (c compiler) access(n ast.StrOpNode) expression {
	holder := c.compile(n.Arg)
	name := cmp.Or(attributePath(n), string(n.Value))
	missing := &doubt{why: fmt.Sprintf("it reads %s, which is missing; test for it with `has`", name), mayFail: true}
	return varying(func(r *request) (types.Value, *doubt) {
		of, d := holder.evaluate(r)
		if d != nil {
			return nil, d
		}
		value, found, d := r.attribute(of, n.Value)
		switch {
		case d != nil:
			return nil, d
		case !found:
			return nil, missing
		}
		return known(value)
	})
}

func has(holder expression, name types.String) expression {
	return varying(func(r *request) (types.Value, *doubt) {
		of, d := holder.evaluate(r)
		if d != nil {
			return nil, d
		}
		value, found, d := r.attribute(of, name)
		if d != nil {
			return nil, d
		}
		if uid, ok := value.(types.EntityUID); found && ok && uid.Type == unrecordedType {
			return nil, placeholder(uid)
		}
		return types.Boolean(found), nil
	})
}

func (c compiler) tag(n ast.BinaryNode, operator func(entity, tag ast.Node) ast.Node) expression {
	left, right := c.compile(n.Left), c.compile(n.Right)
	return ofBoth(left, right, func(r *request, entity, tag types.Value) (types.Value, *doubt) {
		if uid, ok := entity.(types.EntityUID); ok && r.party(uid).tagsUnknown {
			return nil, placeholder(noClaims)
		}
		return apply(operator(ast.Value(entity), ast.Value(tag)), r)
	})
}

func (c compiler) equality(left, right expression, want bool) expression {
	return ofBoth(left, right, func(_ *request, a, b types.Value) (types.Value, *doubt) {
		first, isEntity := a.(types.EntityUID)
		if second, ok := b.(types.EntityUID); isEntity && ok && (first.Type != second.Type || first == second) {
			return types.Boolean((first == second) == want), nil // whether or not the IDs are known
		}
		a, leftDoubt := c.forEquality(a)
		b, rightDoubt := c.forEquality(b)
		if d := graver(leftDoubt, rightDoubt); d != nil {
			return nil, d
		}
		return types.Boolean(a.Equal(b) == want), nil
	})
}

func (c compiler) membership(member, groups expression) expression {
	return ofBoth(member, groups, func(r *request, m, g types.Value) (types.Value, *doubt) {
		inside, d := apply(ast.Value(m).In(ast.Value(g)), r)
		if d != nil || inside == types.True {
			return inside, d
		}
		// The operator took them, so m is an entity, and g is one or a set of them.
		uid, _ := m.(types.EntityUID)
		all := []types.Value{g}
		set, isSet := g.(types.Set)
		if isSet {
			all = set.Slice()
		}
		mayBeIn := r.party(uid).mayBeIn
		for _, value := range all {
			group, _ := value.(types.EntityUID)
			_, unsure := c.forEquality(group)
			if unsure == nil && mayBeIn != nil && mayBeIn(group, !isSet) != "" {
				unsure = &doubt{why: mayBeIn(group, !isSet)}
			}
			d = earlier(d, unsure)
		}
		if d != nil {
			return nil, d
		}
		return types.False, nil
	})
}

func ofBoth(left, right expression, combine func(r *request, a, b types.Value) (types.Value, *doubt)) expression {
	return varying(func(r *request) (types.Value, *doubt) {
		a, leftDoubt := left.evaluate(r)
		b, rightDoubt := right.evaluate(r)
		if d := graver(leftDoubt, rightDoubt); d != nil {
			return nil, d
		}
		return combine(r, a, b)
	})
}
