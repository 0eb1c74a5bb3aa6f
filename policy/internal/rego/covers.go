package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// permission is a rule as one side of a comparison between two policies.
type permission struct {
	side side
	rule *rule
	// action is UNKNOWN if the rule can give several.
	action toolcall.Action
}

// Permissions lists the rules that can decide. The text of each follows its helpers and its data too, so that a change
// to those is a change to the rule.
func (p *Policy) Permissions() (all []engine.Permission) {
	documents := slices.Clone(p.usual.deciding)
	if p.usual.rival != nil {
		documents = append(documents, p.usual.rival)
	}
	if p.query == "" {
		roots := p.roots()
		documents = append(documents, only(p.askable(), func(d *document) bool { return slices.Contains(roots, d) })...)
	}
	s := newSide(p)
	for _, d := range documents {
		for _, r := range d.rules {
			all = append(all, s.permissionsOf(d, r)...)
		}
		if d.allows() && d.isFlag() && d.defaultAction() != toolcall.Allow {
			first := d.rules[0]
			closed := engine.Rule{
				ID: noAllowRule, File: first.File, Line: first.Line, Text: "default " + d.path.String(),
			}
			if at := slices.IndexFunc(d.rules, (*rule).isDefault); at >= 0 {
				closed.ID, closed.Line = d.rules[at].ID, d.rules[at].Line
			}
			all = append(all, engine.Permission{Rule: closed})
		}
	}
	return all
}

func (r *rule) isDefault() bool { return r.source.Default }

// defaultAction is UNKNOWN for a document without a default rule.
func (d *document) defaultAction() toolcall.Action {
	if at := slices.IndexFunc(d.rules, (*rule).isDefault); at >= 0 {
		return d.actionOfBranch(d.rules[at].source)
	}
	return toolcall.Unknown
}

// permissionsOf lists a rule once for each way in which a change to it can loosen: as what allows, and as what stops.
func (s side) permissionsOf(d *document, r *rule) (all []engine.Permission) {
	own := permission{side: s, rule: r, action: d.actionOfBranch(r.source)}
	if r.source.Else != nil {
		own.action = toolcall.Unknown
	}
	roles := []toolcall.Action{own.action}
	switch {
	case r.isDefault() && d.isFlag() && ast.BooleanTerm(false).Equal(r.source.Head.Value):
		return nil // the same as no default
	case own.action == toolcall.Unknown:
		roles = []toolcall.Action{toolcall.Allow, toolcall.Deny}
	case own.action == toolcall.Ask && d.allows() && d.defaultAction() != toolcall.Allow:
		roles = append(roles, toolcall.Allow) // it may ask about what was denied
	}
	for _, role := range roles {
		p := engine.Permission{Rule: r.Rule, Own: own}
		p.Action, p.Text = role, d.path.String()+" "+s.meaningOf(r.source, r.Text)
		p.Covers = func(other engine.Permission) bool {
			narrow, isRego := other.Own.(permission)
			return isRego && (role == toolcall.Allow) == (other.Action == toolcall.Allow) && own.covers(narrow, role)
		}
		all = append(all, p)
	}
	return all
}

func (wide permission) covers(narrow permission, role toolcall.Action) bool {
	switch {
	case wide.action == toolcall.Unknown || narrow.action == toolcall.Unknown:
		return false
	case role == toolcall.Allow && wide.action == toolcall.Ask && narrow.action == toolcall.Allow:
		return false
	case !wide.rule.path().Equal(narrow.rule.path()) || wide.side.adapter != narrow.side.adapter:
		return false
	}
	return proof{narrow: narrow.side, wide: wide.side}.rule(narrow.rule.source, wide.rule.source)
}

// A side is one of two policies that are compared.
type side struct {
	policy *Policy
	// adapter is the meaning of the policy's adapter.
	adapter string
	// meanings are kept by the text that they are of.
	meanings map[string]string
}

func newSide(p *Policy) side {
	var adapter []string
	for _, r := range closure(p.rulesAt(adapterRequest)) {
		adapter = append(adapter, r.meaning)
	}
	return side{policy: p, adapter: engine.Digest("adapter", adapter...), meanings: map[string]string{}}
}

// meaningOf is a digest of a piece of Rego, with all the rules and data that it depends on.
func (s side) meaningOf(node any, text string) string {
	if known, ok := s.meanings[text]; ok {
		return known
	}
	own := &scanner{reads: newReads()}
	if r, ok := node.(*ast.Rule); ok {
		own.reads = scan(r)
	} else {
		own.walk(node)
	}
	refs, parts := own.data, []string{s.adapter}
	var used []*rule
	for _, ref := range own.data {
		used = append(used, s.policy.rulesAt(ref)...)
	}
	for _, r := range closure(used) {
		refs, parts = append(refs, r.own.data...), append(parts, r.meaning)
	}
	for _, ref := range refs {
		if value, err := s.policy.data.Find(namedPrefix(ref)[1:]); err == nil {
			parts = append(parts, namedPrefix(ref).String()+"="+value.String())
		}
	}
	slices.Sort(parts)
	s.meanings[text] = engine.Digest(text, slices.Compact(parts)...)
	return s.meanings[text]
}

// namedPrefix is a reference as far as its keys are written out.
func namedPrefix(ref ast.Ref) ast.Ref { return ref[:1+len(keysOf(ref[1:]).named())] }

// constant is the value of a literal, of data, or of a rule that names one of those. Otherwise it is nil.
func (s side) constant(term *ast.Term) ast.Value {
	ref, isRef := term.Value.(ast.Ref)
	if !isRef && ast.IsConstant(term.Value) {
		return term.Value
	}
	if !isRef || !ref[0].Equal(ast.DefaultRootDocument) || len(namedPrefix(ref)) < len(ref) {
		return nil
	}
	switch rules := s.policy.rulesAt(ref); {
	case len(rules) == 0:
		value, _ := s.policy.data.Find(ref[1:]) // nil if no file has it
		return value
	case len(rules) == 1 && rules[0].isAliasIn(ref):
		if whole := s.constant(rules[0].source.Head.Value); whole != nil {
			value, _ := whole.Find(ref[len(rules[0].path()):])
			return value
		}
	}
	return nil
}
