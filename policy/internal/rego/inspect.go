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
	"github.com/woulddeny/woulddeny/toolcall"
)

// Warnings name what the policy holds that has no effect here.
func (p *Policy) Warnings() []string {
	var all []string
	if p.usual.refusal != "" {
		all = append(all, "unless a call comes from OPA's log, "+p.usual.refusal)
	}
	for _, d := range p.usual.deciding {
		exception := d.path[:len(d.path)-1].Append(ast.StringTerm("exception"))
		isUsed := slices.ContainsFunc(p.usual.rules, func(r *rule) bool { return r.path().Equal(exception) })
		if len(p.rulesAt(exception)) > 0 && !isUsed {
			all = append(all, fmt.Sprintf("%s lifts denials only in conftest; test it in the rule", exception))
		}
	}
	return slices.Compact(all)
}

// Lint finds rules that cannot do what they seem to.
func (p *Policy) Lint() []engine.Problem {
	var all []engine.Problem
	for _, flaw := range p.flaws(p.usual) {
		problem := engine.Problem{File: flaw.at.File, Line: flaw.at.Row, Rule: flaw.subject, Message: flaw.text}
		all = append(all, problem)
	}
	for _, r := range p.listed() {
		for _, message := range p.trapsIn(r) {
			all = append(all, r.Problem(message))
		}
	}
	return all
}

func (p *Policy) trapsIn(r *rule) []string {
	var all []string
	for _, field := range slices.Sorted(maps.Keys(r.reads.fields)) {
		if p.adapter == nil && !slices.Contains(inputFields(), field) {
			all = append(all, fmt.Sprintf("input.%s is no standard field, so a record without it is UNKNOWN; %s",
				field, hint.Nearest(field, inputFields())))
		}
	}
	if r.source.Default && r.document.isFlag() && r.document.allows() && r.Action == toolcall.Allow {
		all = append(all, "a call is allowed unless a rule sets allow to false; write `default allow := false`")
	}
	if !r.source.Default && len(r.reads.paths) == 0 && !r.reads.functions[ast.NowNanos.Name] {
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
	findings, why := d.findings(d.input(call, nil))
	if why != "" {
		return []string{why}
	}
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s %s", f.document.path, f.answer()))
		if f.value != nil && !f.document.allows() {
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
			case !slices.Contains(f.document.rules, r) || f.action == toolcall.Unknown:
				continue
			case f.document.allows() || f.doubt != "": // OPA stops at the first rule that makes allow true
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
	case toolcall.Ask:
		return "asks"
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
		if !r.isListed {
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
