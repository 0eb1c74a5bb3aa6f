package rego

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A document is the value that the rules of one name give together, such as data.main.deny.
type document struct {
	path  ast.Ref
	rules []*rule
	// named is the action that the document stands for when it holds, or UNKNOWN if its name does not tell.
	named toolcall.Action
	// isPart says that the path leads into the value of the rules.
	isPart bool
	// reasons are the documents that can say why this one stopped a call.
	reasons []*document
	// reached are the rules that it depends on, its own included.
	reached map[*rule]bool
	reads   reads
	// query binds the value to valueVar.
	query ast.Body
}

// A rule is one definition, with its else branches.
type rule struct {
	// Rule is complete only if the rule is in a document.
	engine.Rule
	// source has every import and short name written out.
	source  *ast.Rule
	meaning string
	// document is nil for a function.
	document *document
	// isListed is false for a helper.
	isListed bool
	// code is the reason code of a call that the rule decides.
	code string
	// own is what the rule itself mentions. In a document, reads adds what its helpers do.
	own, reads reads
	uses       []*rule
}

const valueVar = ast.Var("value")

// outline finds the documents, those that usually decide, and what they depend on.
func (p *Policy) outline(file string, modules map[string]*ast.Module) (err error) {
	// The full compiler rewrites rules past recognition, so this one stops when it has resolved their names.
	resolver := ast.NewCompiler().WithOnlyStagesUpTo(ast.StageResolveRefs)
	resolver.Compile(modules)
	p.link(resolver.Modules)
	p.documents = documentsOf(p.rules)
	for _, d := range p.documents {
		p.describe(d)
	}
	for _, d := range p.documents {
		d.reasons = only(p.documents, func(other *document) bool {
			explains := p.onlyExplains(other) && other.pkg().Equal(d.pkg())
			return d.allows() && denyName.MatchString(other.name()) &&
				(d.consults(other) && other.isSetOrFlag() || explains)
		})
	}
	if p.usual, err = p.usualReading(modules); err != nil {
		return errorIn(file, "%v", err)
	}
	listed := p.usual.deciding
	if len(listed) == 0 {
		if listed = only(p.roots(), func(d *document) bool { return len(d.reads.paths) > 0 }); len(listed) == 0 {
			return errorIn(file, "no rule reads input, so nothing decides a call; "+
				"add one, such as `deny contains \"WHY\" if input.tool == \"NAME\"`")
		}
	}
	for _, d := range listed {
		for _, shown := range append(only(d.reasons, d.consults), d) {
			for _, r := range shown.rules {
				r.isListed = true
			}
		}
	}
	p.numberNamesakes()
	return nil
}

// link lists the modules' rules, each with those that it refers to.
func (p *Policy) link(modules map[string]*ast.Module) {
	p.byPlace = map[place]*rule{}
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		for _, source := range modules[file].Rules {
			r := &rule{source: source, own: scan(source)}
			r.File, r.Line = file, source.Location.Row
			r.Text = textOf(source)
			r.meaning = source.Module.Package.String() + " " + r.Text
			if r.own.functions["rego.metadata.rule"] || r.own.functions["rego.metadata.chain"] {
				r.meaning += fmt.Sprint(source.Module.Annotations)
			}
			p.rules = append(p.rules, r)
			p.byPlace[placeOf(source)] = r
		}
	}
	for _, r := range p.rules {
		for _, ref := range r.own.data {
			r.uses = append(r.uses, p.rulesAt(ref)...)
		}
	}
}

// rulesAt lists the rules that a reference may lead to, by file and line.
func (p *Policy) rulesAt(ref ast.Ref) (rules []*rule) {
	if len(ref) == 0 || !ref[0].Equal(ast.DefaultRootDocument) {
		return nil
	}
	for _, used := range p.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true}) {
		if found := p.byPlace[placeOf(used)]; found != nil { // an else branch is part of its rule
			rules = append(rules, found)
		}
	}
	slices.SortFunc(rules, inOrder)
	return rules
}

func inOrder(a, b *rule) int {
	return cmp.Or(cmp.Compare(a.File, b.File), a.source.Location.Compare(b.source.Location))
}

// A place tells a rule from all others, before and after compiling.
type place struct {
	file        string
	row, column int
}

func placeOf(r *ast.Rule) place {
	return place{file: r.Location.File, row: r.Location.Row, column: r.Location.Col}
}

// textOf writes a rule in Rego v1 on one line, without its metadata.
func textOf(source *ast.Rule) string {
	bare := source.Copy()
	for r := bare; r != nil; r = r.Else {
		r.Annotations, r.Module = nil, nil
	}
	return bare.String()
}

func (r *rule) name() string { return r.source.Head.Ref()[0].String() }

func (r *rule) path() ast.Ref { return r.source.Module.Package.Path.Append(ast.StringTerm(r.name())) }

// documentsOf groups the rules by name, without the functions and the adapter.
func documentsOf(rules []*rule) []*document {
	var all []*document
	byPath := map[string]*document{}
	for _, r := range rules {
		if len(r.source.Head.Args) > 0 || r.path().HasPrefix(adapterPackage) {
			continue
		}
		key := r.path().String()
		if byPath[key] == nil {
			byPath[key] = &document{path: r.path(), query: queryOf(r.path()), named: toolcall.MeaningOfName(r.name())}
			if byPath[key].named == toolcall.Unknown && r.source.Head.RuleKind() == ast.MultiValue {
				byPath[key].named = toolcall.Deny
			}
			all = append(all, byPath[key])
		}
		byPath[key].rules = append(byPath[key].rules, r)
	}
	return all
}

func queryOf(ref ast.Ref) ast.Body {
	return ast.NewBody(ast.Equality.Expr(ast.NewTerm(ref), ast.NewTerm(valueVar)))
}

func (p *Policy) documentAt(pkg ast.Ref, name string) *document {
	if rules := p.rulesAt(pkg.Append(ast.StringTerm(name))); len(rules) > 0 {
		return rules[0].document
	}
	return nil
}

func (d *document) name() string { return keysOf(d.path[len(d.path)-1:])[0] }

func (d *document) pkg() ast.Ref { return d.rules[0].source.Module.Package.Path }

// allows says that the value is a decision, or true for a call that passes. Otherwise a call passes if it is empty.
func (d *document) allows() bool { return d.named == toolcall.Allow || d.named == toolcall.Unknown }

func (d *document) consults(other *document) bool { return other != d && d.reached[other.rules[0]] }

func (d *document) inMain() bool { return d.pkg().String() == "data.main" }

// isCollection reports whether each rule adds members to the value.
func (d *document) isCollection() bool {
	head := d.rules[0].source.Head
	return head.RuleKind() == ast.MultiValue || len(head.Ref()) > 1 || d.isPart
}

// isFlag reports whether the value can only be true or false.
func (d *document) isFlag() bool {
	for _, r := range d.rules {
		for branch := r.source; branch != nil; branch = branch.Else {
			if branch.Head.Value == nil {
				return false
			}
			if _, ok := branch.Head.Value.Value.(ast.Boolean); !ok {
				return false
			}
		}
	}
	return !d.isCollection()
}

// isSetOrFlag is false for a constant that only has a deciding name, such as deny_list := ["rm"].
func (d *document) isSetOrFlag() bool {
	return d.isFlag() || d.isCollection() && len(d.reads.fields) > 0
}

// closure lists the rules and all that they depend on, by file and line.
func closure(rules []*rule) []*rule {
	seen := map[*rule]bool{}
	for queue := slices.Clone(rules); len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; !seen[r] {
			seen[r] = true
			queue = append(queue, r.uses...)
		}
	}
	return slices.SortedFunc(maps.Keys(seen), inOrder)
}
