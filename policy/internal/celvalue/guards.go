package celvalue

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Names of the calls that guards adds to a program, by which prices knows them.
const (
	built   = "built"
	guarded = "guarded "
	compile = "compile"
)

// multiplying are the functions whose work can be far more than the size of their operands.
var multiplying = []string{"replace", "join", "split", "format", "indexOf", "lastIndexOf"}

// guards has a program pay for the lists and maps that it writes, and for costly functions before they run.
type guards struct{ env *cel.Env }

type node = interpreter.InterpretableV2

func (g guards) decorate(n node) (node, error) {
	switch n := n.(type) {
	case interpreter.InterpretableConstructor:
		if slices.ContainsFunc(n.InitVals(), varies) {
			return interpreter.NewCall(n.ID(), built, "", []node{n}, func(v ...ref.Val) ref.Val { return v[0] }), nil
		}
	case interpreter.InterpretableCall:
		if n.Function() == overloads.Matches && len(n.Args()) == 2 {
			return guardMatches(n)
		}
		if slices.Contains(multiplying, n.Function()) {
			return g.guardCall(n)
		}
	}
	return n, nil
}

func varies(n node) bool {
	_, isConstant := n.(interpreter.InterpretableConst)
	return !isConstant
}

// guard calls a function only if an evaluation could pay for it.
func guard(id int64, function string, args []node, call functions.FunctionOp) node {
	return interpreter.NewCall(id, guarded+function, "", args, func(values ...ref.Val) ref.Val {
		if foreseen(function, values) > mostSteps {
			panic(cost.LimitExceededError{Message: "cost limit exceeded"}) // as the library does; Eval recovers
		}
		return call(values...)
	})
}

func (g guards) guardCall(n interpreter.InterpretableCall) (node, error) {
	bindings, err := g.env.Functions()[n.Function()].Bindings()
	// The binding under the function's own name chooses among its overloads.
	at := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == n.Function() })
	if at < 0 {
		return n, err
	}
	b := bindings[at]
	return guard(n.ID(), n.Function(), n.Args(), func(values ...ref.Val) ref.Val {
		switch {
		case len(values) == 1 && b.Unary != nil:
			return b.Unary(values[0])
		case len(values) == 2 && b.Binary != nil:
			return b.Binary(values[0], values[1])
		case b.Function != nil:
			return b.Function(values...)
		}
		return types.NoSuchOverloadErr()
	}), nil
}

// A pattern is a regular expression as a value.
type pattern struct {
	types.String
	compiled *regexp.Regexp
	states   int
}

func newPattern(values ...ref.Val) ref.Val {
	text, isText := values[0].(types.String)
	if !isText {
		return types.NoSuchOverloadErr()
	}
	const spareStates, statesPerByte = 10_000, 10
	states := engine.RegexpSize(string(text))
	if states > spareStates+statesPerByte*len(text) {
		return types.NewErr("a pattern repeats too much; lower its counts in {}")
	}
	compiled, err := regexp.Compile(string(text))
	if err != nil {
		return types.WrapErr(err)
	}
	return &pattern{String: text, compiled: compiled, states: states}
}

func guardMatches(n interpreter.InterpretableCall) (node, error) {
	text, written := n.Args()[0], n.Args()[1]
	compiled := guard(written.ID(), compile, []node{written}, newPattern)
	if constant, ok := written.(interpreter.InterpretableConst); ok {
		if value := newPattern(constant.Value()); !types.IsError(value) {
			compiled = interpreter.NewConstValue(written.ID(), value)
		} else if engine.RegexpSize(textOf(constant.Value())) > 0 {
			return nil, fmt.Errorf("%v", value)
		} else {
			return n, nil // the library reports what is wrong with it
		}
	}
	return guard(n.ID(), overloads.Matches, []node{text, compiled}, func(values ...ref.Val) ref.Val {
		text, isText := values[0].(types.String)
		if !isText {
			return types.NoSuchOverloadErr()
		}
		return types.Bool(values[1].(*pattern).compiled.MatchString(string(text)))
	}), nil
}

// foreseen is the most steps that a guarded function takes. Operands of the wrong type count as empty.
func foreseen(function string, args []ref.Val) int {
	text, second, last := textOf(args[0]), args[min(1, len(args)-1)], args[len(args)-1]
	switch function {
	case compile:
		return len(text) + engine.RegexpSize(text)
	case overloads.Matches:
		const looksPerStep = 100
		if p, ok := second.(*pattern); ok {
			return len(text) * p.states / looksPerStep
		}
	case "replace":
		added := len(textOf(args[min(2, len(args)-1)])) * timesIn(text, textOf(second), last)
		return (len(text) + added) / bytesPerStep
	case "split":
		return len(text)/bytesPerStep + timesIn(text, textOf(second), last)
	case "join":
		return weight(args[0], mostSteps) + sizeOf(args[0])*len(textOf(second))/bytesPerStep
	case "format":
		return len(text)/bytesPerStep + weight(second, mostSteps)
	case "indexOf", "lastIndexOf":
		const comparedPerStep = 1000
		return len(text)/bytesPerStep + len(text)*len(textOf(second))/comparedPerStep
	}
	return 0
}

// timesIn is how often replace or split acts. Their last operand may limit that.
func timesIn(text, part string, last ref.Val) int {
	times := strings.Count(text, part)
	if most, ok := last.(types.Int); ok && most >= 0 {
		return min(times, int(most))
	}
	return times
}
