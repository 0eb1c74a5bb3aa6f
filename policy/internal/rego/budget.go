package rego

import (
	"errors"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// What one evaluation may spend. The limits count work and not time, so that a replay gives the same decisions.
const (
	mostSteps = 1_000_000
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

func newBudget(in *input, dataSize int) *budget {
	made := mostMade + madePerByte*(in.size+dataSize)
	return &budget{steps: mostSteps, made: made, read: readPerMade * made, input: in}
}

func (b *budget) isSpent() bool { return b.steps < 0 || b.made < 0 || b.read < 0 }

// Cancel spends it all.
func (b *budget) Cancel() { b.steps = -1 }

// Cancelled counts a step.
func (b *budget) Cancelled() bool {
	b.steps--
	return b.isSpent()
}

// lookups neither go through their operands nor make a new value.
var lookups = map[string]bool{
	"count": true, "object.get": true, "internal.member_2": true, "internal.member_3": true, "type_name": true,
	"is_array": true, "is_boolean": true, "is_null": true, "is_number": true, "is_object": true, "is_set": true,
	"is_string": true, "startswith": true, "endswith": true, "array.slice": true,
}

// OPA has no limit on memory, and no way to replace a function for one query. So its table of functions is changed
// for the process, before any goroutine reads it. A query that has no budget is evaluated as before.
func init() {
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
		for _, operand := range operands {
			charge(&b.read, operand)
		}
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

// wideVerb finds a format that pads widely, or that can print one operand many times.
var wideVerb = regexp.MustCompile(`%[-+# 0-9.]*(\d{4}|[*\[])`)

// foreseen bounds the size of a result that can be far larger than the operands, before the memory is taken.
func foreseen(function string, operands []*ast.Term) float64 {
	size := func(i int) float64 {
		left := math.MaxInt
		charge(&left, operands[i])
		return float64(math.MaxInt - left)
	}
	number := func(i int) float64 {
		n, _ := operands[i].Value.(ast.Number)
		f, _ := strconv.ParseFloat(string(n), 64) // the function itself reports a wrong type
		return f
	}
	text := func(i int) string {
		s, _ := operands[i].Value.(ast.String)
		return string(s)
	}
	switch function {
	case "numbers.range":
		return math.Abs(number(1)-number(0)) * valueSize
	case "numbers.range_step":
		return math.Abs(number(1)-number(0)) / max(1, number(2)) * valueSize
	case "net.cidr_expand":
		if network, err := netip.ParsePrefix(text(0)); err == nil {
			return math.Exp2(float64(network.Addr().BitLen()-network.Bits())) * valueSize
		}
	case "bits.lsh":
		return number(1)
	case "concat":
		return float64(len(text(0))) * size(1) / valueSize
	case "replace":
		return float64(strings.Count(text(0), text(1))) * float64(len(text(2)))
	case "regex.replace":
		return float64(len(text(0))) * float64(len(text(2))) / valueSize
	case "strings.replace_n":
		return float64(len(text(1))) * size(0) / valueSize / valueSize
	case "sprintf":
		const widest = 1e6 // what Go's fmt accepts
		if wide := len(wideVerb.FindAllStringIndex(text(0), -1)); wide > 0 {
			return float64(wide) * (widest + size(1))
		}
	}
	return 0
}
