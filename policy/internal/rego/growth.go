package rego

import (
	"cmp"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A value that names another twice takes little memory, but OPA goes through all of it to check its type or to compare
// it, and no budget sees that. So the sizes of the values that a policy writes are worked out from its text first.
const (
	// A value may have spareParts, and one more for each byte of the policy. All together may have timesInAll as many.
	spareParts, timesInAll = 10_000, 20
	// deepestComprehension bounds the checking of types, which takes twice as long with each level.
	deepestComprehension = 10
	// mostCallsFollowed bounds that work. After so many, a function is taken to be given plain values.
	mostCallsFollowed = 100_000
)

// A shape is the size of a value, and its largest member. Nil is a plain value, or one that comes from outside.
type shape struct {
	parts   int
	largest *shape
	// isGathered says that a comprehension made it or a part of it, so that the true size is not known.
	isGathered bool
}

func (s *shape) size() int {
	if s == nil {
		return 1
	}
	return s.parts
}

func larger(a, b *shape) *shape {
	if b.size() > a.size() {
		return b
	}
	return a
}

// within is the largest that a part of the value, so many levels down, can be.
func (s *shape) within(levels int) *shape {
	for ; s != nil && levels > 0; levels-- {
		s = s.largest
	}
	return s
}

type growth struct {
	compiler *ast.Compiler
	// results are by the rule and the shape of its largest argument.
	results map[ruleCall]*shape
	// written has the largest size of each value that the text has, and total their sum.
	written          map[*ast.Term]int
	total            int
	mostParts, depth int
	// paying are the comprehensions that pay for each of their items.
	paying map[*ast.Body]bool
	err    *ast.Error
}

type ruleCall struct {
	rule     *ast.Rule
	argument *shape
}

type shapes map[ast.Var]*shape

// checkGrowth is a stage of the compiler, before that which checks types. The policy's text has so many bytes.
func checkGrowth(compiler *ast.Compiler, bytes int) *ast.Error {
	g := &growth{
		compiler: compiler, mostParts: spareParts + bytes,
		results: map[ruleCall]*shape{}, written: map[*ast.Term]int{}, paying: map[*ast.Body]bool{},
	}
	for _, file := range slices.Sorted(maps.Keys(compiler.Modules)) {
		for _, rule := range compiler.Modules[file].Rules {
			g.ofRule(rule, nil)
		}
	}
	return g.err
}

func (g *growth) ofRule(rule *ast.Rule, argument *shape) *shape {
	if len(g.results) > mostCallsFollowed {
		argument = nil
	}
	call := ruleCall{rule, argument}
	if result, known := g.results[call]; known || g.err != nil {
		return result
	}
	var result *shape
	depth := g.depth
	g.depth = 0
	defer func() { g.depth = depth }()
	for branch := rule; branch != nil; branch = branch.Else {
		vars := shapes{}
		for v := range varsOf(branch.Head.Args, true) {
			vars[v] = argument
		}
		g.follow(branch.Body, vars)
		value := g.of(branch.Head.Value, vars)
		if branch.Head.Key != nil {
			value = g.holding(branch.Head.Key, value, g.of(branch.Head.Key, vars))
		}
		result = larger(result, value)
	}
	g.results[call] = result
	return result
}

// follow gives each variable of a body the largest shape that it may have.
func (g *growth) follow(body ast.Body, vars shapes) {
	for _, expr := range body {
		terms := termsOf(expr)
		var largest *shape
		for _, term := range terms {
			largest = larger(largest, g.of(term, vars))
		}
		if every, ok := expr.Terms.(*ast.Every); ok {
			vars.bind(every.Value, g.of(every.Domain, vars).within(1))
			g.follow(every.Body, vars)
		}
		if expr.IsCall() && expr.Operator()[0].Equal(ast.DefaultRootDocument) {
			argument := largest
			largest = nil
			for _, function := range g.compiler.GetRulesExact(expr.Operator()) {
				largest = larger(largest, g.ofRule(function, argument))
			}
		} else if expr.IsCall() && !expr.IsEquality() && expr.Operator().String() != ast.ObjectGet.Name {
			largest = nil // the budget pays for what a built-in function returns
		}
		for _, term := range terms {
			if _, isRef := term.Value.(ast.Ref); !isRef {
				vars.bind(term, largest)
			}
		}
	}
}

// bind gives a shape to the variables of a pattern that have none yet.
func (vars shapes) bind(pattern *ast.Term, s *shape) {
	if _, isVar := pattern.Value.(ast.Var); !isVar {
		s = s.within(1)
	}
	for v := range varsOf(pattern, true) {
		if _, bound := vars[v]; !bound {
			vars[v] = s
		}
	}
}

func (g *growth) of(term *ast.Term, vars shapes) *shape {
	if term == nil {
		return nil
	}
	var members []*shape
	add := func(member *ast.Term) { members = append(members, g.of(member, vars)) }
	switch v := term.Value.(type) {
	case ast.Var:
		return vars[v]
	case ast.Ref:
		return g.ofRef(v, vars)
	case *ast.Array:
		v.Foreach(add)
	case ast.Set:
		v.Foreach(add)
	case ast.Object:
		v.Foreach(func(key, value *ast.Term) {
			k := g.of(key, vars) // it counts twice, since OPA writes it as JSON, whose escapes double with each level
			members = append(members, k, k, g.of(value, vars))
		})
	case *ast.ArrayComprehension:
		return g.gathering(term, &v.Body, vars, v.Term)
	case *ast.SetComprehension:
		return g.gathering(term, &v.Body, vars, v.Term)
	case *ast.ObjectComprehension:
		return g.gathering(term, &v.Body, vars, v.Key, v.Value)
	default:
		return nil
	}
	return g.holding(term, members...)
}

// gathering is the shape of a comprehension. One whose items hold other comprehensions could multiply their sizes, so
// it is made to pass each item through a function, which the budget charges for.
func (g *growth) gathering(term *ast.Term, body *ast.Body, vars shapes, items ...*ast.Term) *shape {
	g.depth++
	defer func() { g.depth-- }()
	if g.depth > deepestComprehension {
		g.fail(term, "comprehensions are nested too deeply here; give the inner ones rules of their own")
	}
	g.follow(*body, vars)
	var members []*shape
	for _, item := range items {
		members = append(members, g.of(item, vars))
	}
	s := g.holding(term, members...)
	if s.isGathered && !g.paying[body] {
		g.paying[body] = true
		body.Append(ast.ArrayConcat.Expr(ast.ArrayTerm(items...), ast.ArrayTerm()).SetLocation(term.Location))
	}
	s.isGathered = true
	return s
}

func (g *growth) fail(term *ast.Term, message string) {
	g.err = cmp.Or(g.err, ast.NewError(ast.CompileErr, term.Location, "%s", message))
}

func (g *growth) ofRef(ref ast.Ref, vars shapes) (found *shape) {
	if !ref[0].Equal(ast.DefaultRootDocument) {
		found = g.of(ref[0], vars).within(len(ref) - 1)
	} else {
		for _, rule := range g.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{}) {
			found = larger(found, g.ofRule(rule, nil).within(len(ref)-len(rule.Ref().GroundPrefix())))
		}
	}
	for _, part := range ref[1:] { // a set's member is its own key
		vars.bind(part, found)
	}
	return found
}

// holding is the shape of a collection that the text has.
func (g *growth) holding(term *ast.Term, members ...*shape) *shape {
	s := &shape{parts: 1}
	for _, member := range members {
		s.parts, s.largest = min(s.parts+member.size(), g.mostParts+1), larger(s.largest, member)
		s.isGathered = s.isGathered || member != nil && member.isGathered
	}
	g.total += max(0, s.parts-g.written[term])
	g.written[term] = max(s.parts, g.written[term])
	if s.parts > g.mostParts || g.total > timesInAll*g.mostParts {
		g.fail(term, "a value here has too many parts, once the values that it names are written out; name each once")
	}
	return s
}
