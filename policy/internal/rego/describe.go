package rego

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// describe fills in how decisions and reports speak of the document's rules.
func (p *Policy) describe(d *document) {
	const longestMessage = 80
	d.reads, d.reached = p.readsOf(d.rules), map[*rule]bool{}
	for _, r := range closure(d.rules) {
		d.reached[r] = true
	}
	for _, r := range d.rules {
		r.document, r.reads = d, p.readsOf([]*rule{r})
		r.ID, r.Action = r.name(), d.actionOfBranch(r.source)
		if r.Action == toolcall.Unknown {
			r.Action = d.named
			if d.allows() {
				r.Action = toolcall.Allow
			}
		}
		r.code = "RULE_" + string(r.Action)
		message, constant := messageOf(r.source)
		if isReason := d.allows() && r.source.Else == nil && !d.isCollection(); message != "" &&
			(!d.allows() || isReason && toolcall.MeaningOfWord(message) == toolcall.Unknown) {
			r.ID = human.Clip(human.Printable(message), longestMessage)
			if constant {
				r.code = r.ID
			}
		}
		if r.source.Default {
			r.ID, r.code = "default "+r.name(), "DEFAULT_"+string(r.Action)
		}
		r.Tools = slices.Sorted(maps.Keys(r.reads.tools))
		r.Arguments = slices.Sorted(maps.Keys(r.reads.arguments))
		r.Constants = slices.Sorted(maps.Keys(r.reads.constants))
		r.AppliesTo = appliesTo(r.source)
	}
}

// actionOfBranch is the action that a rule gives when its body holds, or UNKNOWN if that is computed.
func (d *document) actionOfBranch(branch *ast.Rule) toolcall.Action {
	switch {
	case d.isPart || d.isCollection() && d.allows():
		return toolcall.Unknown
	case branch.Head.Value == nil:
		return d.named
	}
	return d.actionOf(branch.Head.Value)
}

// numberNamesakes makes every ID unique: allow, allow#2.
func (p *Policy) numberNamesakes() {
	seen := map[string]int{}
	others := only(p.rules, func(r *rule) bool { return !r.isListed && r.document != nil })
	for _, r := range append(p.listed(), others...) {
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
	if object, ok := term.Value.(ast.Object); ok { // as a violation or a decision has it
		term = cmp.Or(object.Get(ast.StringTerm("msg")), object.Get(ast.StringTerm("reason")), term)
	}
	call, computed := term.Value.(ast.Call)
	if computed && len(call) > 1 && call[0].String() == "sprintf" {
		term = call[1]
	}
	text, _ := term.Value.(ast.String)
	return strings.TrimSpace(string(text)), !computed
}

// actions lists what each of a rule's branches gives.
func (r *rule) actions() (all []toolcall.Action) {
	for branch := r.source; branch != nil; branch = branch.Else {
		all = append(all, r.document.actionOfBranch(branch))
	}
	return all
}
