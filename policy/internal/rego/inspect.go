package rego

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Warnings name what the policy holds that has no effect here.
func (p *Policy) Warnings() []string {
	var all []string
	for _, d := range p.ignored {
		all = append(all, fmt.Sprintf("%s decides nothing, since package main does and never consults it", d.path))
	}
	for _, d := range p.deciding {
		exception := d.path[:len(d.path)-1].Append(ast.StringTerm("exception"))
		isUsed := slices.ContainsFunc(p.rules, func(r *rule) bool { return r.path().Equal(exception) })
		if p.isRule(exception) && !isUsed {
			all = append(all, fmt.Sprintf("%s lifts denials only in conftest; test it in the rule", exception))
		}
	}
	return slices.Compact(all)
}

// Lint finds rules that cannot do what they seem to.
func (p *Policy) Lint() []engine.Problem {
	var all []engine.Problem
	for _, r := range p.rules {
		named := r.Rule
		if r.document == nil {
			named.ID = r.name()
		}
		for _, message := range p.trapsIn(r) {
			all = append(all, named.Problem(message))
		}
	}
	return all
}

func (p *Policy) trapsIn(r *rule) []string {
	var all []string
	for _, field := range slices.Sorted(maps.Keys(r.own.fields)) {
		if isExtra(field) {
			all = append(all, fmt.Sprintf("input.%s is no standard field, so a call without it is UNKNOWN; %s",
				field, hint.Nearest(field, inputFields())))
		}
	}
	for _, ref := range r.own.data {
		if _, err := p.data.Find(ref.GroundPrefix()[1:]); err != nil && !p.isRule(ref) {
			all = append(all, fmt.Sprintf("%s is in no data file, so it is always undefined", ref.GroundPrefix()))
		}
	}
	if r.document == nil {
		return all
	}
	if r.source.Default && r.document.allows && r.Action == toolcall.Allow {
		all = append(all, "a call is allowed unless a rule sets allow to false; write `default allow := false`")
	}
	if !r.source.Default && len(r.reads.fields) == 0 {
		all = append(all, "it reads nothing of the call, so it holds for every call or for none")
	}
	for _, expr := range r.source.Body {
		isNotEqual := expr.IsCall() && !expr.Negated && expr.Operator().String() == ast.NotEqual.Name
		if r.Action == toolcall.Deny && isNotEqual {
			for _, operand := range expr.Operands() {
				if path := inputPath(operand.Value); len(path) > 1 && path[0] == "arguments" {
					all = append(all, fmt.Sprintf("!= does not hold when %s is absent, so such a call is not denied; "+
						"write `not %s == ...`", operand, operand))
				}
			}
		}
	}
	return all
}

// Explain gives each deciding document's answer and messages, and says which of its rules hold.
func (p *Policy) Explain(call *toolcall.Call, _ toolcall.Decision, masker *mask.Masker) []string {
	const longestMessage, shownMessages = 200, 10
	d := p.newDecider()
	in := d.converter.input(call, p.reads)
	if p.reads.field(historyField) {
		in = d.inputAfter(new(history.Log), call)
	}
	findings, why := d.findings(in)
	if why != "" {
		return []string{why}
	}
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s %s", f.document.path, f.answer()))
		if f.value != nil {
			messages, _ := messagesIn(f.value)
			for _, message := range messages[:min(shownMessages, len(messages))] {
				lines = append(lines, "    message  "+human.Clip(masker.Text(message.String()), longestMessage))
			}
		}
		for _, r := range p.rules {
			state := "does not hold"
			switch {
			case slices.Contains(f.rules, r):
				state = "holds"
			case r.document != f.document || f.action == toolcall.Unknown:
				continue
			case f.document.allows || f.doubt != "": // OPA stops at the first rule that makes allow true
				state = "did not decide"
			}
			lines = append(lines, fmt.Sprintf("    %s (%s:%d) %s", r.ID, r.File, r.Line, state))
		}
	}
	return lines
}

func (f finding) answer() string {
	switch f.action {
	case toolcall.Deny:
		return "denies"
	case toolcall.Allow:
		return "passes"
	default:
		return "cannot tell: " + f.doubt
	}
}

// supporting has the text of every helper and every top-level key of the data, by name.
func (p *Policy) supporting() map[string]string {
	definitions := map[string][]string{}
	for _, r := range p.rules {
		if r.document == nil {
			definitions[r.path().String()] = append(definitions[r.path().String()], r.Text)
		}
	}
	p.data.Foreach(func(key, value *ast.Term) {
		name := ast.DefaultRootRef.Append(key).String()
		definitions[name] = append(definitions[name], value.String())
	})
	parts := map[string]string{}
	for name, texts := range definitions {
		parts[name] = strings.Join(slices.Sorted(slices.Values(texts)), "; ")
	}
	return parts
}

func compareParts(before, after map[string]string) []engine.Difference {
	const longest = 200
	var all []engine.Difference
	for _, name := range slices.Sorted(maps.Keys(after)) {
		detail := human.Clip(after[name], longest)
		switch was, existed := before[name]; {
		case !existed:
			all = append(all, engine.Difference{Rule: name, Kind: "added", Detail: detail})
		case was != after[name]:
			detail += ", was " + human.Clip(was, longest)
			all = append(all, engine.Difference{Rule: name, Kind: "changed", Detail: detail})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, exists := after[name]; !exists {
			all = append(all, engine.Difference{Rule: name, Kind: "removed", Detail: human.Clip(before[name], longest)})
		}
	}
	return all
}
