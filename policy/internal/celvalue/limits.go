package celvalue

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

const (
	// mostSteps allows an expression some hundred thousand operations, or a search of a few MB of text.
	mostSteps = 1_000_000
	// bytesPerStep is the price of reading or making text, where the library has none.
	bytesPerStep = 50
	// mostComputedKeys bounds the work of checking types: each such key can double the size of a type.
	mostComputedKeys = 6
)

// Compile parses an expression and checks its types.
func Compile(env *cel.Env, text string) (*cel.Ast, error) {
	tree, issues := env.Parse(text)
	if issues.Err() == nil {
		if computedKeys(tree.NativeRep().Expr()) > mostComputedKeys {
			return nil, fmt.Errorf("it writes more than %d keys of maps that are not constants", mostComputedKeys)
		}
		tree, issues = env.Check(tree)
	}
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	return tree, nil
}

// computedKeys counts only in an expression with a macro, since no other can name a value twice.
func computedKeys(whole ast.Expr) int {
	keys, hasMacro := 0, false
	ast.PreOrderVisit(whole, ast.NewExprVisitor(func(e ast.Expr) {
		hasMacro = hasMacro || e.Kind() == ast.ComprehensionKind
		for _, entry := range e.AsMap().Entries() {
			if entry.AsMapEntry().Key().Kind() != ast.LiteralKind {
				keys++
			}
		}
	}))
	if !hasMacro {
		return 0
	}
	return keys
}

// Program prepares an expression, whose every evaluation is then limited in steps and so in memory.
//
// The library's own count is not enough. It takes a list that holds another twice for small, and it charges for a
// function only once that has returned.
func Program(env *cel.Env, tree *cel.Ast, options ...cel.ProgramOption) (cel.Program, error) {
	limits := []cel.ProgramOption{
		cel.CostLimit(mostSteps), cel.CostTracking(prices{}), cel.CustomDecoratorV2(guards{env}.decorate),
	}
	return env.Program(tree, append(limits, options...)...)
}

// PassedLimit reports whether an evaluation ran out of steps.
func PassedLimit(err error) bool {
	cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err)
	return ok && cancelled.Cause == interpreter.CostLimitExceeded
}

// prices charges for the whole of every list and map that is made, so that none is larger than the limit.
type prices struct{}

var libraryPrices = cost.StandardOverloadTrackers()

// CallCost is nil where the library's price stands.
func (prices) CallCost(function, overload string, args []ref.Val, result ref.Val) *uint64 {
	steps := 0
	switch {
	case function == built:
		steps = weight(result, mostSteps)
	case function == operators.Add && isCollection(result):
		const perItem = 5                                          // each item of joined lists is slow to reach
		if _, inPlace := result.(traits.MutableLister); !inPlace { // a macro appends what it has just built
			steps = perItem * weight(result, mostSteps/perItem)
		}
	case function == operators.Equals || function == operators.NotEquals:
		if !isCollection(args[0]) || !isCollection(args[1]) || sizeOf(args[0]) != sizeOf(args[1]) {
			return nil
		}
		steps = weight(args[0], mostSteps)
	case function == operators.In:
		steps = searchSteps(args[0], args[1])
	case strings.HasPrefix(function, guarded):
		steps = foreseen(strings.TrimPrefix(function, guarded), args)
	case libraryPrices[overload] != nil:
		return nil
	default:
		steps = textSteps(result)
		for _, arg := range args {
			steps += textSteps(arg)
		}
	}
	if steps == 0 {
		return nil
	}
	return new(uint64(steps))
}

func searchSteps(wanted, among ref.Val) int {
	if _, isList := among.(traits.Lister); !isList {
		return textSteps(wanted)
	}
	return sizeOf(among) * (1 + weight(wanted, mostSteps))
}

func isCollection(v ref.Val) bool {
	switch v.(type) {
	case traits.Lister, traits.Mapper:
		return true
	}
	return false
}

// sizeOf is 0 for what is no list or map.
func sizeOf(v ref.Val) int {
	if !isCollection(v) {
		return 0
	}
	size, _ := v.(traits.Sizer).Size().(types.Int)
	return int(size)
}

func textOf(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

func textSteps(v ref.Val) int {
	data, _ := v.(types.Bytes)
	return (len(textOf(v)) + len(data)) / bytesPerStep
}

// weight is the steps of going through all of a value. It stops counting once it has passed most.
func weight(v ref.Val, most int) int {
	if optional, ok := v.(*types.Optional); ok && optional.HasValue() {
		return weight(optional.GetValue(), most)
	}
	if sizeOf(v) == 0 {
		return textSteps(v)
	}
	steps := 0
	members, isMap := v.(traits.Mapper)
	for items := v.(traits.Iterable).Iterator(); steps <= most && items.HasNext() == types.True; {
		item := items.Next()
		steps += 1 + weight(item, most-steps)
		if isMap {
			steps += weight(members.Get(item), most-steps)
		}
	}
	return steps
}
