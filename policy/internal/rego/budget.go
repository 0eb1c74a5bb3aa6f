package rego

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// What one evaluation may spend. The limits count work and not time, so that a replay gives the same decisions.
const (
	mostSteps = 1_000_000
	// Partial evaluation slows with each step. It may take so many, and one more for each byte of the policy.
	mostPartialSteps = 10_000
	// deepestStack is in Go's frames. OPA goes deeper with each expression that holds.
	deepestStack = 100_000
	// Functions may return this many bytes, and this many more for each byte of input and data.
	mostMade, madePerByte = 16 << 20, 16
	// They may be given this many times as much as they may return.
	readPerMade = 64
	// valueSize is what a value takes beside its text.
	valueSize = 48
)

var errSpent = errors.New("the policy passed its limit on steps or memory")

// budget is what is left to an evaluation. OPA asks it before every step whether to stop.
type budget struct {
	steps, made, read int
	// input is here for the functions that look outside, since OPA hands them nothing else of ours.
	input *input
	// unrecorded says why one of them ended the evaluation.
	unrecorded string
}

func newBudget(in *input, steps, dataSize int) *budget {
	made := mostMade + madePerByte*(in.size+dataSize)
	return &budget{steps: steps, made: made, read: readPerMade * made, input: in}
}

func (b *budget) isSpent() bool { return b.steps < 0 || b.made < 0 || b.read < 0 }

// Cancel spends it all.
func (b *budget) Cancel() { b.steps = -1 }

// Cancelled counts a step.
func (b *budget) Cancelled() bool {
	b.steps--
	const stepsBetweenLooks = 4096
	if b.steps%stepsBetweenLooks == 0 && runtime.Callers(deepestStack, make([]uintptr, 1)) > 0 {
		b.Cancel()
	}
	return b.isSpent()
}

// lookups neither go through their operands nor make a new value.
var lookups = map[string]bool{
	"count": true, "object.get": true, "internal.member_3": true, "type_name": true,
	"is_array": true, "is_boolean": true, "is_null": true, "is_number": true, "is_object": true, "is_set": true,
	"is_string": true, "startswith": true, "endswith": true, "array.slice": true,
}

// OPA has no limit on memory, and no way to replace a function for one query. So its table of functions is changed
// for the process, before any goroutine reads it. A query that has no budget is evaluated as before.
func init() {
	name := ast.GlobMatch.Name
	topdown.RegisterBuiltinFunc(name, withoutBacktracking(topdown.GetBuiltin(name), topdown.GetBuiltin("regex.match")))
	for _, function := range ast.Builtins {
		if original := topdown.GetBuiltin(function.Name); original != nil && !lookups[function.Name] {
			function.CanSkipBctx = false // the context carries the budget
			if looksOutside(function) {
				original = replayed(function, original)
			}
			topdown.RegisterBuiltinFunc(function.Name, metered(function, original))
		}
	}
}

// metered charges a function for what it is given and what it returns.
func metered(function *ast.Builtin, original topdown.BuiltinFunc) topdown.BuiltinFunc {
	return func(ctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		b, ok := ctx.Cancel.(*budget)
		if !ok {
			return original(ctx, operands, yield)
		}
		if function.Name == ast.Member.Name { // it goes through no more than the top of a list or an object
			b.read -= valueSize * membersToSearch(operands[1])
			return original(ctx, operands, yield)
		}
		for _, operand := range operands {
			charge(&b.read, operand)
		}
		b.read -= matchingWork(function.Name, operands)
		if b.isSpent() || foreseen(function.Name, operands) > float64(b.made) {
			b.Cancel()
			return topdown.Halt{Err: errSpent}
		}
		if function.Relation { // walk returns parts of its operand
			return original(ctx, operands, yield)
		}
		return original(ctx, operands, func(value *ast.Term) error {
			if value != nil {
				if _, isFlag := value.Value.(ast.Boolean); !isFlag {
					charge(&b.made, value)
				}
			}
			return yield(value)
		})
	}
}

func membersToSearch(collection *ast.Term) int {
	switch v := collection.Value.(type) {
	case *ast.Array:
		return v.Len()
	case ast.Object:
		return v.Len()
	}
	return 0
}

// charge takes a value's size from an account, and stops when that is empty.
func charge(account *int, term *ast.Term) {
	each := func(member *ast.Term) bool {
		charge(account, member)
		return *account < 0
	}
	*account -= valueSize
	if entry, ok := term.Value.(*partEntry); ok {
		entry.readAll()
	}
	switch v := term.Value.(type) {
	case ast.String:
		*account -= len(v)
	case ast.Number:
		*account -= len(v) + exponentOf(v)
	case *ast.Array:
		v.Until(each)
	case ast.Set:
		v.Until(each)
	case ast.Object:
		v.Until(func(key, value *ast.Term) bool { return each(key) || each(value) })
	}
}

// exponentOf is how many digits a number has beyond those written.
func exponentOf(n ast.Number) int {
	at := strings.IndexAny(string(n), "eE")
	if at < 0 {
		return 0
	}
	exponent, _ := strconv.ParseInt(string(n[at+1:]), 10, 32) // one that is too large gives the largest
	return int(max(exponent, -exponent))
}
