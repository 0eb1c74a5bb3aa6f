package builtin

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/interpreter"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/celvalue"
	"github.com/woulddeny/woulddeny/policy/internal/history"
)

// A lookup is a macro over earlier calls whose condition is taken apart, so that an index can tell which calls may
// meet it. The condition of all() is taken the other way round: it looks for a call that fails.
type lookup struct {
	variable string
	// own are the parts that read nothing but the earlier call.
	own []ownTest
	// joins compare something of the earlier call with something that does not depend on it.
	joins []join
	// hasRest says that the condition has further parts, and skipsRest that one of them is written before those above.
	hasRest, skipsRest bool
	// decisive is how many calls that meet the condition settle the macro's value. It is 0 if all are listed.
	decisive int
	// item is what filter() or map() lists of a call. It is nil for the other macros, and if it is more than a field.
	item *part
}

type (
	ownTest struct {
		*part
		wanted bool
	}
	join struct{ ofCall, other *part }
)

// A part is a piece of an expression, as the library runs it.
type part struct{ interpreter.InterpretableV2 }

// lookups finds the lookups in an expression, and then puts them into its program. The maps are by node.
type lookups struct {
	macros, ranges map[int64]*lookup
	parts          map[int64]*part
}

func findLookups(checked *ast.AST) *lookups {
	all := &lookups{macros: map[int64]*lookup{}, ranges: map[int64]*lookup{}, parts: map[int64]*part{}}
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.ComprehensionKind)) {
		macro := node.AsComprehension()
		items := checked.GetType(macro.IterRange().ID()).Parameters()
		if len(items) == 1 && items[0].IsExactType(earlierCallType) {
			l := all.read(macro)
			all.macros[node.ID()], all.ranges[macro.IterRange().ID()] = l, l
		}
	}
	return all
}

// indexedProgram is nil if an expression has no lookup.
func indexedProgram(env *cel.Env, checked *cel.Ast) (cel.Program, error) {
	all := findLookups(checked.NativeRep())
	decorator := cel.CustomDecoratorV2(all.decorate)
	program, err := celvalue.Program(env, checked, cel.EvalOptions(cel.OptOptimize), decorator)
	if len(all.macros) == 0 || !all.isWhole() {
		return nil, err
	}
	return program, err
}

// indexedCalls is what a long session's log keeps for CEL.
type indexedCalls struct {
	list callList
	all  selection
}

// lookUp evaluates the indexed program. It fails unless the plain one would give the very same finding.
func (c *expression) lookUp(r *reader, state engine.State) (found finding, ok bool) {
	log := logOf(state.Own)
	calls := history.Index[indexedCalls](log)
	if calls == nil {
		return found, false
	}
	defer calls.list.reset()
	calls.list.follow(log.Calls())
	calls.all.items = calls.list.items
	in := &celInput{reader: r, state: state, earlier: &calls.list, calls: &calls.all}
	found = c.evaluate(c.indexed, in)
	// The reason for UNKNOWN is the last gap that the rule met, also in a call that it then ruled out.
	isOtherGap := func(gap string) bool { return gap != found.unknown }
	mayDiffer := found.overran || in.skippedRest || slices.ContainsFunc(in.gaps, isOtherGap)
	return found, found.unknown == "" || !mayDiffer
}

// read tells the macros apart by the step that the parser has made of them.
func (all *lookups) read(macro ast.ComprehensionExpr) *lookup {
	l := &lookup{variable: macro.IterVar()}
	step := macro.LoopStep().AsCall()
	switch step.FunctionName() {
	case operators.LogicalOr, operators.LogicalAnd: // exists, all
		l.decisive = 1
		all.split(l, step.Args()[1], step.FunctionName() == operators.LogicalOr)
		return l
	case operators.Conditional:
		all.split(l, step.Args()[0], true)
		step = step.Args()[1].AsCall()
	}
	if added := step.Args()[1]; added.Kind() != ast.ListKind { // exists_one
		l.decisive = 2
	} else if item := added.AsList().Elements()[0]; isFieldOf(item, l.variable) {
		l.item = all.part(item)
	}
	return l
}

func isFieldOf(e ast.Expr, variable string) bool {
	for e.Kind() == ast.SelectKind {
		e = e.AsSelect().Operand()
	}
	return e.AsIdent() == variable
}

// split files the parts that must each be as wanted for the condition to be.
func (all *lookups) split(l *lookup, condition ast.Expr, wanted bool) {
	both, equal := operators.LogicalAnd, operators.Equals
	if !wanted {
		both, equal = operators.LogicalOr, operators.NotEquals
	}
	function, operands := condition.AsCall().FunctionName(), condition.AsCall().Args()
	isOwn := func(e ast.Expr) bool {
		return !slices.ContainsFunc(freeNames(e), func(name string) bool { return name != l.variable })
	}
	isOther := func(e ast.Expr) bool { return !slices.Contains(freeNames(e), l.variable) }
	switch {
	case function == both:
		for _, operand := range operands {
			all.split(l, operand, wanted)
		}
		return
	case function == operators.LogicalNot:
		all.split(l, operands[0], !wanted)
		return
	case isOwn(condition):
		l.own = append(l.own, ownTest{all.part(condition), wanted})
	case function == equal && isOwn(operands[0]) && isOther(operands[1]):
		l.joins = append(l.joins, join{all.part(operands[0]), all.part(operands[1])})
	case function == equal && isOwn(operands[1]) && isOther(operands[0]):
		l.joins = append(l.joins, join{all.part(operands[1]), all.part(operands[0])})
	default:
		l.hasRest = true
		return
	}
	l.skipsRest = l.hasRest
}

// freeNames are the variables that an expression reads and does not bind.
func freeNames(e ast.Expr) []string {
	switch e.Kind() {
	case ast.IdentKind:
		return []string{e.AsIdent()}
	case ast.ComprehensionKind:
		macro := e.AsComprehension()
		isBound := func(name string) bool { return name == macro.IterVar() || name == macro.AccuVar() }
		return append(slices.DeleteFunc(freeNames(macro.LoopStep()), isBound), freeNames(macro.IterRange())...)
	default:
	}
	var names []string
	for _, child := range ast.NavigateExpr(ast.NewAST(e, nil), e).Children() {
		names = with(names, freeNames(child)...)
	}
	return names
}

func (all *lookups) part(e ast.Expr) *part {
	if all.parts[e.ID()] == nil {
		all.parts[e.ID()] = new(part)
	}
	return all.parts[e.ID()]
}

// decorate is shown each node of the program as it is made, the inner ones first.
func (all *lookups) decorate(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	id := node.ID()
	_, isIndexed := node.(interpreter.InterpretableAttribute) // as in list[0], under the ID of the list once more
	if l := all.macros[id]; l != nil && l.item != nil && !isIndexed {
		node = &listing{node}
	}
	if p := all.parts[id]; p != nil {
		p.InterpretableV2 = node
	}
	if l := all.ranges[id]; l != nil {
		node = &narrowing{InterpretableV2: node, lookup: l}
	}
	return node, nil
}

// isWhole reports whether the library has shown every part. One that it has merged into another cannot be run.
func (all *lookups) isWhole() bool {
	for _, p := range all.parts {
		if p.InterpretableV2 == nil {
			return false
		}
	}
	return true
}
