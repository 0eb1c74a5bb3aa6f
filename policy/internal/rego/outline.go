package rego

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A document is the value that the rules of one name give together, such as data.main.deny.
type document struct {
	path  ast.Ref
	rules []*rule
	// allows says that a call passes if the value is true. Otherwise it passes if the value is empty.
	allows bool
	// reasons are the deny documents that this one consults. They can say why it denied a call.
	reasons []*document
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
	// document is nil for a helper.
	document *document
	// code is the reason code of a call that the rule decides.
	code string
	// own is what the rule itself mentions. In a document, reads adds what its helpers do.
	own, reads reads
	uses       []*rule
}

const valueVar = ast.Var("value")

// denyName is what conftest counts as a failure.
var denyName = regexp.MustCompile(`^(deny|violation)(_[a-zA-Z0-9]+)*$`)

// outline finds the documents that decide, and what they depend on.
func (p *Policy) outline(file string, modules map[string]*ast.Module) error {
	// The full compiler rewrites rules past recognition, so this one stops when it has resolved their names.
	resolver := ast.NewCompiler().WithOnlyStagesUpTo(ast.StageResolveRefs)
	resolver.Compile(modules)
	all := p.link(resolver.Modules)

	p.choose(documentsOf(all))
	if len(p.deciding) == 0 {
		return errorIn(file, "no rule is named deny, violation or allow, so nothing decides a call; "+
			"add one, such as `deny contains \"WHY\" if input.tool == \"NAME\"`")
	}
	var roots []*rule
	for _, d := range p.deciding {
		roots = append(roots, d.rules...)
	}
	p.rules = closure(roots)
	p.reads = readsOf(p.rules)
	for _, r := range p.rules {
		if err := p.checkReferences(r); err != nil {
			return err
		}
	}
	for _, d := range p.deciding {
		d.describe()
		for _, reason := range d.reasons {
			reason.describe()
		}
	}
	p.numberNamesakes()
	return nil
}

// link lists the modules' rules, each with those that it refers to.
func (p *Policy) link(modules map[string]*ast.Module) []*rule {
	var all []*rule
	byPlace := map[place]*rule{}
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		for _, source := range modules[file].Rules {
			r := &rule{source: source, own: scan(source)}
			r.File, r.Line = file, source.Location.Row
			r.Text = textOf(source)
			r.meaning = source.Module.Package.String() + " " + r.Text
			if r.own.functions["rego.metadata.rule"] || r.own.functions["rego.metadata.chain"] {
				r.meaning += fmt.Sprint(source.Module.Annotations)
			}
			all = append(all, r)
			byPlace[placeOf(source)] = r
		}
	}
	for _, r := range all {
		for _, ref := range r.own.data {
			for _, used := range p.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true}) {
				if found := byPlace[placeOf(used)]; found != nil { // an else branch is part of its rule
					r.uses = append(r.uses, found)
				}
			}
		}
	}
	return all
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

// documentsOf groups the rules whose names can decide.
func documentsOf(rules []*rule) []*document {
	var all []*document
	byPath := map[string]*document{}
	for _, r := range rules {
		if len(r.source.Head.Args) > 0 || r.name() != "allow" && !denyName.MatchString(r.name()) {
			continue
		}
		key := r.path().String()
		if byPath[key] == nil {
			query := ast.NewBody(ast.Equality.Expr(ast.NewTerm(r.path()), ast.NewTerm(valueVar)))
			byPath[key] = &document{path: r.path(), allows: r.name() == "allow", query: query}
			all = append(all, byPath[key])
		}
		byPath[key].rules = append(byPath[key].rules, r)
	}
	return all
}

// choose finds the documents that decide: those that no other consults, and of those only package main's if it has any.
func (p *Policy) choose(candidates []*document) {
	consulted := map[*document]bool{}
	for _, d := range candidates {
		reached := closure(d.rules)
		d.reads = readsOf(reached)
		for _, other := range candidates {
			if other == d || !slices.ContainsFunc(reached, func(r *rule) bool { return r == other.rules[0] }) {
				continue
			}
			consulted[other] = true
			if d.allows && !other.allows && other.isSetOrFlag() {
				d.reasons = append(d.reasons, other)
			}
		}
	}
	candidates = slices.DeleteFunc(candidates, func(d *document) bool { return consulted[d] })
	hasMain := slices.ContainsFunc(candidates, (*document).inMain)
	for _, allows := range []bool{false, true} {
		for _, d := range candidates {
			switch {
			case d.allows != allows:
			case hasMain && !d.inMain():
				p.ignored = append(p.ignored, d)
			default:
				p.deciding = append(p.deciding, d)
			}
		}
	}
}

func (d *document) inMain() bool {
	return len(d.path) == len([]string{"data", "main", "deny"}) && d.path[1].Equal(ast.StringTerm("main"))
}

// isCollection reports whether each rule adds members to the value.
func (d *document) isCollection() bool {
	head := d.rules[0].source.Head
	return head.RuleKind() == ast.MultiValue || len(head.Ref()) > 1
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
	return slices.SortedFunc(maps.Keys(seen), func(a, b *rule) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.source.Location.Compare(b.source.Location))
	})
}

// describe fills in how decisions and reports speak of the document's rules.
func (d *document) describe() {
	const longestMessage = 80
	for _, r := range d.rules {
		r.document = d
		r.reads = readsOf(closure([]*rule{r}))
		r.ID, r.Action, r.code = r.name(), toolcall.Deny, "RULE_DENY"
		if d.allows && !ast.BooleanTerm(false).Equal(r.source.Head.Value) {
			r.Action, r.code = toolcall.Allow, "RULE_ALLOW"
		}
		if message, constant := messageOf(r.source); message != "" && !d.allows {
			r.ID = human.Clip(human.Printable(message), longestMessage)
			if constant {
				r.code = r.ID
			}
		}
		if r.source.Default {
			r.ID = "default " + r.name()
			if !d.allows && ast.BooleanTerm(false).Equal(r.source.Head.Value) {
				r.Action = toolcall.Allow
			}
			r.code = "DEFAULT_" + string(r.Action)
		}
		r.Tools = slices.Sorted(maps.Keys(r.reads.tools))
		r.Arguments = slices.Sorted(maps.Keys(r.reads.arguments))
		r.Constants = slices.Sorted(maps.Keys(r.reads.constants))
		r.AppliesTo = appliesTo(r.source)
	}
}

// numberNamesakes makes every ID unique: allow, allow#2.
func (p *Policy) numberNamesakes() {
	seen := map[string]int{}
	for _, r := range p.rules {
		if r.document == nil {
			continue
		}
		seen[r.ID]++
		if n := seen[r.ID]; n > 1 {
			r.ID = fmt.Sprintf("%s#%d", r.ID, n)
		}
	}
}

// messageOf is a rule's message as the policy writes it: a constant, or else the format that sprintf fills in.
// The message that a call gets may quote the call, so decisions never hold it.
func messageOf(source *ast.Rule) (message string, constant bool) {
	term := cmp.Or(source.Head.Key, source.Head.Value)
	for _, expr := range source.Body {
		if (expr.IsAssignment() || expr.IsEquality()) && expr.Operand(0).Equal(term) {
			term = expr.Operand(1)
		}
	}
	if term == nil {
		return "", false
	}
	if object, ok := term.Value.(ast.Object); ok { // as a violation has it
		term = cmp.Or(object.Get(ast.StringTerm("msg")), term)
	}
	call, computed := term.Value.(ast.Call)
	if computed && len(call) > 1 && call[0].String() == "sprintf" {
		term = call[1]
	}
	text, _ := term.Value.(ast.String)
	return strings.TrimSpace(string(text)), !computed
}
