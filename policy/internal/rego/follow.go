package rego

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A scope gives the part of input that each variable stands for. It lacks input itself where `with` has replaced that.
type scope map[ast.Var]path

var inputVar = ast.InputRootDocument.Value.(ast.Var)

// follower finds every part of input that rules may read, through variables, helpers, functions and `with`.
type follower struct {
	policy *Policy
	found  []read
	// done has the rules that were followed, each with its scope.
	done map[string]bool
	at   *ast.Location
}

func (p *Policy) follow(rules []*rule) []read {
	f := &follower{policy: p, done: map[string]bool{}}
	for _, r := range rules {
		f.rule(r, scope{inputVar: {}}, nil)
	}
	return f.found
}

// rule follows a rule, or a function with the parts of input that it is given. Other arguments are nil.
func (f *follower) rule(r *rule, caller scope, arguments []path) {
	const mostScopes = 10_000 // functions that call each other can multiply them
	input, hasInput := caller[inputVar]
	key := fmt.Sprintf("%p %t %#v %#v", r, hasInput, input, arguments)
	if f.done[key] {
		return
	}
	if len(f.done) > mostScopes {
		f.note(path{})
		return
	}
	f.done[key] = true
	defer func(at *ast.Location) { f.at = at }(f.at)
	for branch := r.source; branch != nil; branch = branch.Else {
		f.at = branch.Location
		s := caller.onlyInput()
		for i, given := range arguments[:min(len(arguments), len(branch.Head.Args))] {
			if given != nil {
				f.bind(branch.Head.Args[i], given, s)
			}
		}
		for _, expr := range branch.Body {
			f.expr(expr, s)
		}
		for _, term := range append(slices.Clone(branch.Head.Ref()[1:]), branch.Head.Key, branch.Head.Value) {
			if term != nil {
				f.walk(term, s)
			}
		}
	}
}

func (s scope) onlyInput() scope {
	if input, ok := s[inputVar]; ok {
		return scope{inputVar: input}
	}
	return scope{}
}

func (f *follower) note(p path) { f.found = append(f.found, read{path: p, at: f.at}) }

// bind names a part of input. A pattern, or a name that stands for another part already, looks at all of it.
func (f *follower) bind(target *ast.Term, part path, s scope) {
	if name, ok := target.Value.(ast.Var); ok && s[name] == nil {
		s[name] = part
		part = slices.Concat(part, path{itself})
	} else {
		f.walk(target, s)
	}
	f.note(part)
}

func (f *follower) expr(expr *ast.Expr, s scope) {
	if expr.Location != nil {
		f.at = expr.Location
	}
	switch {
	case len(expr.With) > 0:
		f.with(expr, s)
	case expr.IsAssignment() && !expr.Negated:
		if part := f.resolve(expr.Operand(1), s); part != nil {
			f.bind(expr.Operand(0), part, s)
		} else {
			f.walk(expr.Operand(0), s)
			f.walk(expr.Operand(1), s)
		}
	case expr.IsCall():
		f.walk(ast.CallTerm(expr.Terms.([]*ast.Term)...), s)
	default:
		f.walk(expr.Terms, s)
	}
}

func (f *follower) with(expr *ast.Expr, s scope) {
	inner := maps.Clone(s)
	for _, with := range expr.With {
		f.walk(with.Value, s)
		if with.Target.String() == inputVar.String() {
			delete(inner, inputVar)
		}
	}
	bare := expr.NoWith()
	if bare.IsAssignment() { // the name outlives the scope
		f.walk(bare.Operand(1), inner)
		return
	}
	f.expr(bare, inner)
}

func (f *follower) walk(node any, s scope) {
	ast.NewGenericVisitor(func(node any) bool {
		if expr, ok := node.(*ast.Expr); ok { // in a comprehension, or after every
			inner := maps.Clone(s)
			f.expr(expr, inner)
			for name, part := range inner {
				if s[name] == nil {
					f.note(part) // its uses are not followed
				}
			}
			return true
		}
		value, ok := node.(ast.Value)
		if !ok {
			return false
		}
		if part := f.resolve(ast.NewTerm(value), s); part != nil {
			f.note(part)
			return true
		}
		switch value := value.(type) {
		case ast.Call:
			f.call(value, s)
			return true
		case ast.Ref:
			for _, r := range f.policy.rulesAt(value) {
				f.rule(r, s, nil)
			}
		}
		return false
	}).Walk(node)
}

func (f *follower) call(call ast.Call, s scope) {
	operator, _ := call[0].Value.(ast.Ref)
	functions := f.policy.rulesAt(operator)
	arguments := make([]path, len(call)-1)
	for i, operand := range call[1:] {
		if len(functions) > 0 && i < len(functions[0].source.Head.Args) {
			arguments[i] = f.resolve(operand, s)
		}
		if arguments[i] == nil {
			f.walk(operand, s)
		}
	}
	for _, function := range functions {
		f.rule(function, s, arguments)
	}
}

// resolve gives the part of input that a term stands for, or nil. It follows the term's computed keys and fallbacks.
func (f *follower) resolve(term *ast.Term, s scope) path {
	var base path
	var keys, others []*ast.Term
	switch value := term.Value.(type) {
	case ast.Var:
		return s[value]
	case ast.Ref:
		base, keys = f.resolve(value[0], s), value[1:]
		if rules := f.policy.rulesAt(value); len(rules) == 1 && rules[0].isAliasIn(value) {
			base, keys = f.resolve(rules[0].source.Head.Value, s.onlyInput()), value[len(rules[0].path()):]
		}
	case ast.Call:
		const operatorAndThree = 4
		if value[0].String() != ast.ObjectGet.Name || len(value) != operatorAndThree {
			return nil
		}
		switch key := value[2].Value.(type) {
		case ast.String:
			keys = value[2:3]
		case *ast.Array:
			key.Foreach(func(part *ast.Term) { keys = append(keys, part) })
		default:
			return nil // it may be a list of keys
		}
		base, others = f.resolve(value[1], s), value[3:]
	}
	if base == nil {
		return nil
	}
	for _, other := range slices.Concat(keys, others) {
		f.walk(other, s)
	}
	return append(slices.Clip(base), keysOf(keys)...)
}

// isAliasIn reports whether a reference goes through a rule that only names a value, as `args := input.arguments` does.
func (r *rule) isAliasIn(ref ast.Ref) bool {
	head := r.source.Head
	isPlain := len(head.Args) == 0 && len(head.Ref()) == 1 && head.Key == nil && head.Value != nil
	return isPlain && r.isUnconditional() && ref.HasPrefix(r.path())
}

func (r *rule) isUnconditional() bool {
	return r.source.Else == nil && strings.TrimSpace(r.source.Body.String()) == "true"
}
