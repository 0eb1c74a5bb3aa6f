package rego

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
)

// unrecorded ends an evaluation that needs an answer from outside which the call's record does not have.
type unrecorded struct{ why string }

func (u unrecorded) Error() string { return u.why }

// looksOutside reports whether a function's answer depends on more than the operands in a call's record.
func looksOutside(function *ast.Builtin) bool {
	return function.Nondeterministic || strings.HasPrefix(function.Name, "io.jwt.verify_")
}

// readsClock lists the functions that need nothing from outside but the time.
var readsClock = []string{ast.NowNanos.Name, ast.JWTDecodeVerify.Name}

// replayed answers such a function from OPA's log. It runs only those that need the clock or a signature, so nothing
// reaches the network, the environment or a source of randomness.
func replayed(function *ast.Builtin, original topdown.BuiltinFunc) topdown.BuiltinFunc {
	return func(ctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		b, ok := ctx.Cancel.(*budget)
		if !ok {
			return original(ctx, operands, yield)
		}
		if value := loggedAnswer(b.input.query, function.Name, operands[:function.Decl.Arity()]); value != nil {
			return yield(value)
		}
		needsTime := slices.Contains(readsClock, function.Name)
		switch {
		case function.Nondeterministic && !needsTime:
			b.unrecorded = fmt.Sprintf("the policy calls %s, and no nd_builtin_cache has its answer", function.Name)
		case needsTime && b.input.time.IsZero():
			b.unrecorded = "the call has no recorded time"
		case function != ast.NowNanos && len(b.input.query.Unsigned) > 0:
			b.unrecorded = "the policy verifies a token, whose signature is not kept"
		default:
			return original(ctx, operands, yield)
		}
		return topdown.Halt{Err: unrecorded{why: b.unrecorded}}
	}
}

// loggedAnswer is nil unless the log has what the function returned for these operands.
func loggedAnswer(query toolcall.Query, function string, operands []*ast.Term) *ast.Term {
	isChanged := func(pointer string) bool { return keysIn(pointer).overlaps(path{"nd_builtin_cache", function}) }
	if query.BuiltinCache == "" || slices.ContainsFunc(slices.Concat(query.Erased, query.Masked), isChanged) {
		return nil
	}
	plain, err := ast.JSON(ast.NewArray(operands...)) // the log writes a set as a list
	if err != nil {
		return nil
	}
	wanted := ast.MustInterfaceToValue(plain)
	var cache, key jsontree.Doc
	for answers := range cache.Parse(strings.Clone(string(query.BuiltinCache))).Items() {
		if answers.Key() != function || answers.Kind() != jsontree.Object {
			continue
		}
		for answer := range answers.Items() {
			if json.Valid([]byte(answer.Key())) && termOf(key.Parse(answer.Key())).Value.Compare(wanted) == 0 {
				return termOf(answer)
			}
		}
	}
	return nil
}

// keysIn reads a JSON pointer.
func keysIn(pointer string) path {
	keys := strings.Split(strings.Trim(pointer, "/"), "/")
	for i, key := range keys {
		keys[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
	}
	return keys
}
