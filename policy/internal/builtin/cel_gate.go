package builtin

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// A gate tells, far more cheaply than an evaluation, of most calls that an expression is false for them.
// One false part makes && false in CEL, whatever errors the others give.
type gate struct {
	// admits is false for a tool that the expression is false for.
	admits func(tool string) bool
	// keys are arguments without which it is false.
	keys []string
}

func gateOf(e ast.Expr) gate {
	call := e.AsCall()
	switch call.FunctionName() {
	case operators.LogicalAnd:
		a, b := gateOf(call.Args()[0]), gateOf(call.Args()[1])
		return gate{func(tool string) bool { return a.admits(tool) && b.admits(tool) }, slices.Concat(a.keys, b.keys)}
	case operators.LogicalOr:
		a, b := gateOf(call.Args()[0]), gateOf(call.Args()[1])
		return gate{admits: func(tool string) bool { return a.admits(tool) || b.admits(tool) }}
	}
	if test := testOfTool(call); test != nil {
		return gate{admits: test}
	}
	g := gate{admits: func(string) bool { return true }}
	if has := e.AsSelect(); has.IsTestOnly() && variable(has.Operand()) == "args" {
		g.keys = []string{has.FieldName()}
	} else if call.FunctionName() == operators.In && variable(call.Args()[1]) == "args" {
		g.keys = textsIn(call.Args()[:1])
	}
	return g
}

var toolTests = map[string]func(tool, text string) bool{
	operators.Equals: sameText, operators.In: sameText,
	"startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix, "contains": strings.Contains,
}

func sameText(a, b string) bool { return a == b }

// testOfTool is nil unless the call compares the tool's name with constants.
func testOfTool(call ast.CallExpr) func(tool string) bool {
	test, operands := toolTests[call.FunctionName()], call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands...)
	}
	if test == nil || variable(operands[0]) != "tool" {
		return nil
	}
	constants := operands[1:]
	if call.FunctionName() == operators.In {
		constants = operands[1].AsList().Elements()
	}
	texts := textsIn(constants)
	if texts == nil {
		return nil
	}
	return func(tool string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return test(tool, text) })
	}
}

// textsIn is nil unless all are constant texts.
func textsIn(all []ast.Expr) (texts []string) {
	for _, e := range all {
		text, isText := e.AsLiteral().(types.String)
		if !isText {
			return nil
		}
		texts = append(texts, string(text))
	}
	return texts
}

// lacksKey reports whether the reader's call has arguments, and not all of the gate's keys among them.
func (g gate) lacksKey(r *reader) bool {
	if g.keys == nil || r.call.Arguments == "" {
		return false
	}
	members, isObject := r.native().(map[string]any)
	for _, key := range g.keys {
		if _, present := members[key]; isObject && !present {
			return true
		}
	}
	return false
}

// toolSteps are the checks that may object to some call of a tool.
type toolSteps struct {
	// usual leaves out those that need one of the keys among the arguments.
	all, usual []*step
	keys       map[string]bool
}

func stepsFor(tool string, steps []*step) toolSteps {
	t := toolSteps{keys: map[string]bool{}}
	t.all = engine.Only(steps, func(s *step) bool { return s.rule.mayObject(tool) })
	for _, s := range t.all {
		// A rule for this tool alone is likely to name a key that most of its calls have.
		c, ok := s.rule.Options.(*expression)
		if ok && c.gate.keys != nil && !c.syntax.needs.History && c.gate.admits("") {
			t.keys[c.gate.keys[0]] = true
		} else {
			t.usual = append(t.usual, s)
		}
	}
	return t
}

func (t toolSteps) forCall(r *reader) []*step {
	if len(t.keys) == 0 || r.call.Arguments == "" || r.parsed().Kind() != jsontree.Object {
		return t.all
	}
	for member := range r.parsed().Items() {
		if t.keys[member.Key()] {
			return t.all
		}
	}
	return t.usual
}

// mayObject is false for the tools whose every call the rule's check lets pass.
func (r *rule) mayObject(tool string) bool {
	switch o := r.Options.(type) {
	case *toolList:
		return o.Patterns.Match(tool) == o.Blocks
	case *expression:
		return o.syntax.needs.History || o.gate.admits(tool) // any call can be out of order
	}
	return r.appliesTo(tool)
}
