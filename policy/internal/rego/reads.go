package rego

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// reads is what rules mention, found from their text.
type reads struct {
	// paths are the parts of input that may be read.
	paths []read
	// fields are those of input, each with a place that names it.
	fields map[string]*ast.Location
	// whole is a place that uses input itself, so that any field may be read.
	whole *ast.Location
	// data are the references to rules and data.
	data []ast.Ref
	// words are all strings, those in references too.
	words map[string]bool

	functions, tools, arguments, constants map[string]bool
}

func newReads() reads {
	return reads{
		fields: map[string]*ast.Location{}, words: map[string]bool{}, functions: map[string]bool{},
		tools: map[string]bool{}, arguments: map[string]bool{}, constants: map[string]bool{},
	}
}

func (r reads) field(name string) bool {
	_, named := r.fields[name]
	return named
}

// touches reports whether a part of input may be read.
func (r reads) touches(part path) bool {
	return slices.ContainsFunc(r.paths, func(read read) bool { return read.path.overlaps(part) })
}

// readsOf joins what the rules and their helpers mention.
func (p *Policy) readsOf(rules []*rule) reads {
	all := newReads()
	all.paths = p.follow(rules)
	for _, read := range all.paths {
		if named := read.path.named(); len(named) > 0 {
			all.fields[named[0]] = read.at
		} else if !slices.Equal(read.path, path{itself}) {
			all.whole = read.at
		}
	}
	for _, r := range closure(rules) {
		maps.Copy(all.words, r.own.words)
		maps.Copy(all.functions, r.own.functions)
		maps.Copy(all.tools, r.own.tools)
		maps.Copy(all.arguments, r.own.arguments)
		maps.Copy(all.constants, r.own.constants)
	}
	if all.whole != nil {
		// Once input is handed on whole, any mention of a field's name may be a read of it.
		all.fields["arguments"] = all.whole
		for _, name := range inputFields() {
			if all.words[name] && !all.field(name) {
				all.fields[name] = all.whole
			}
		}
	}
	return all
}

// scan finds what one rule mentions.
func scan(source *ast.Rule) reads {
	s := &scanner{reads: newReads()}
	for branch := source; branch != nil; branch = branch.Else {
		s.walk(branch.Head)
		for _, part := range branch.Head.Ref()[1:] {
			s.walk(part)
		}
		s.walk(branch.Body)
	}
	return s.reads
}

type scanner struct{ reads }

func (s *scanner) walk(node any) { ast.NewGenericVisitor(s.visit).Walk(node) }

// visit reports whether it has dealt with what is inside the node.
func (s *scanner) visit(node any) bool {
	switch node := node.(type) {
	case *ast.Expr:
		if terms, ok := node.Terms.([]*ast.Term); ok && len(node.With) == 0 {
			s.call(terms)
			return true
		}
	case *ast.With: // its target is replaced, not read
		s.walk(node.Value)
		return true
	case ast.Call:
		s.call(node)
		return true
	case ast.Ref:
		s.reference(node)
		for _, part := range node[1:] {
			s.walk(part)
		}
		if _, plain := node[0].Value.(ast.Var); !plain {
			s.walk(node[0])
		}
		return true
	case ast.Var:
		s.reference(ast.Ref{ast.NewTerm(node)})
	case ast.String:
		s.words[string(node)] = true
	}
	return false
}

func (s *scanner) reference(ref ast.Ref) {
	if ref[0].Equal(ast.DefaultRootDocument) {
		s.data = append(s.data, ref)
	}
	if !ref[0].Equal(ast.InputRootDocument) {
		return
	}
	path := inputPath(ref)
	if len(path) > 1 && path[0] == "arguments" {
		s.arguments[strings.Join(path[1:], ".")] = true
	}
}

func (s *scanner) call(terms []*ast.Term) {
	function, operands := terms[0].String(), terms[1:]
	s.functions[function] = true
	if ref := asReference(function, operands); ref != nil {
		s.walk(ref)
		s.walk(operands[2])
		return
	}
	for _, term := range terms {
		s.walk(term)
	}
	for _, tool := range toolsIn(function, operands) {
		s.tools[tool] = true
	}
	if function != ast.Sprintf.Name && !slices.ContainsFunc(operands, isTool) && mentionsValue(function, operands) {
		for _, operand := range operands {
			for _, constant := range scalarsOf(operand) {
				s.constants[constant] = true
			}
		}
	}
}

// mentionsValue is false for the assignment of a message, and true for a comparison or a test.
func mentionsValue(function string, operands []*ast.Term) bool {
	if function != ast.Assign.Name && function != ast.Equality.Name {
		return true
	}
	return slices.ContainsFunc(operands, func(t *ast.Term) bool { return len(inputPath(t.Value)) > 0 })
}

// asReference reads object.get(input.arguments, "path", "") as input.arguments.path. It is nil for any other call.
func asReference(function string, operands []*ast.Term) ast.Ref {
	const arity = 3
	if function != ast.ObjectGet.Name || len(operands) != arity {
		return nil
	}
	ref, ok := operands[0].Value.(ast.Ref)
	if !ok || !ref[0].Equal(ast.InputRootDocument) {
		return nil
	}
	switch key := operands[1].Value.(type) {
	case ast.String:
		return ref.Append(operands[1])
	case *ast.Array:
		key.Foreach(func(part *ast.Term) { ref = ref.Append(part) })
		return ref
	}
	return nil
}

// inputPath is the names that follow input in a reference, up to the first part that is not a name.
func inputPath(value ast.Value) []string {
	ref, ok := value.(ast.Ref)
	if !ok || !ref[0].Equal(ast.InputRootDocument) {
		return nil
	}
	var path []string
	for _, part := range ref[1:] {
		name, ok := part.Value.(ast.String)
		if !ok {
			break
		}
		path = append(path, string(name))
	}
	return path
}

func isTool(term *ast.Term) bool { return slices.Equal(inputPath(term.Value), []string{"tool"}) }

// toolsIn lists the patterns that a call compares input.tool with.
func toolsIn(function string, operands []*ast.Term) []string {
	const arity = 2
	if len(operands) != arity || !slices.ContainsFunc(operands, isTool) {
		return nil
	}
	names := append(scalarsOf(operands[0]), scalarsOf(operands[1])...)
	switch function {
	case ast.Equal.Name, ast.Equality.Name, ast.NotEqual.Name:
		return names
	case ast.Member.Name:
		if isTool(operands[0]) {
			return names
		}
	case ast.StartsWith.Name:
		if isTool(operands[0]) && len(names) == 1 {
			return []string{names[0] + "*"}
		}
	}
	return nil
}

// scalarsOf lists a string or a number, or the members of a set or an array that has nothing else.
func scalarsOf(term *ast.Term) []string {
	var all []string
	add := func(member *ast.Term) { all = append(all, scalarsOf(member)...) }
	switch value := term.Value.(type) {
	case ast.String:
		return []string{string(value)}
	case ast.Number:
		return []string{string(value)}
	case ast.Set:
		if ast.IsConstant(value) {
			value.Foreach(add)
		}
	case *ast.Array:
		if ast.IsConstant(value) {
			value.Foreach(add)
		}
	}
	return all
}

// appliesTo rules a tool out only if the rule's own body requires another.
func appliesTo(source *ast.Rule) func(tool string) bool {
	var required [][]string
	for _, expr := range source.Body {
		if !expr.IsCall() || expr.Negated || len(expr.With) > 0 || source.Else != nil {
			continue
		}
		function := expr.Operator().String()
		if patterns := toolsIn(function, expr.Operands()); patterns != nil && function != ast.NotEqual.Name {
			required = append(required, patterns)
		}
	}
	return func(tool string) bool {
		matches := func(pattern string) bool {
			prefix, open := strings.CutSuffix(pattern, "*")
			return tool == pattern || open && strings.HasPrefix(tool, prefix)
		}
		for _, patterns := range required {
			if !slices.ContainsFunc(patterns, matches) {
				return false
			}
		}
		return true
	}
}
