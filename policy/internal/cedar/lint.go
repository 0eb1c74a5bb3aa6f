package cedar

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Warnings are what a report should say of the policy, whatever the traffic.
func (p *Policy) Warnings() []string {
	all := p.gateway.warnings()
	if !slices.ContainsFunc(p.rules, func(r *rule) bool { return !r.forbids() }) {
		all = append(all, "there is no permit, so Cedar denies every call; "+
			"to deny only what is forbidden, add permit(principal, action, resource);")
	}
	if len(p.unread) > 0 {
		all = append(all, "ToolHive reads only the first rule of each item of policies, so the others have no effect")
	}
	return all
}

// Lint finds rules that are repeated, that have no effect, or that fail on ordinary calls.
func (p *Policy) Lint() []engine.Problem {
	var problems []engine.Problem
	byText, byID, blankets := map[string]*rule{}, map[string]*rule{}, map[string]*rule{}
	for _, r := range slices.Backward(p.rules) {
		byText[r.Text], byID[r.ID] = r, r
		if r.forbids() && len(r.tree.Conditions) == 0 {
			blankets[r.server+scopeOf(r.tree)] = r
		}
	}
	for _, r := range p.rules {
		messages := append(p.faults(r), p.gateway.traps(r)...)
		if first := byText[r.Text]; first != r {
			messages = append(messages, fmt.Sprintf("it repeats the rule at %s:%d", first.File, first.Line))
		} else if first := byID[r.ID]; first != r {
			messages = append(messages, fmt.Sprintf("the rule at %s:%d has the same @id", first.File, first.Line))
		}
		blanket := cmp.Or(blankets[r.server+scopeOf(r.tree)], blankets[r.server+scopeOf(ast.Forbid())])
		if blanket != nil && !r.forbids() {
			messages = append(messages, fmt.Sprintf("it has no effect, since the forbid at %s:%d always wins; "+
				"make the exception there, with unless", blanket.File, blanket.Line))
		}
		for _, message := range messages {
			problems = append(problems, r.Problem(message))
		}
	}
	for _, r := range p.unread {
		problems = append(problems, r.Problem(p.faults(r)[0]))
	}
	return problems
}

func scopeOf(tree *ast.Policy) string {
	return fmt.Sprintf("%#v %#v %#v", tree.Principal, tree.Action, tree.Resource)
}

// strangers finds a scope that asks for a type of principal or resource that the gateway never has.
func strangers(r *rule, gateway string, principals, resources []types.EntityType) []string {
	var traps []string
	check := func(role string, scope ast.IsScopeNode, valid []types.EntityType) {
		if wanted := typeOf(scope); wanted != "" && !slices.Contains(valid, wanted) {
			const message = "it never matches: in %s, a tool call's %s is of type %s, not %s"
			traps = append(traps, fmt.Sprintf(message, gateway, role, valid[0], wanted))
		}
	}
	check("principal", r.tree.Principal, principals)
	check("resource", r.tree.Resource, resources)
	return traps
}

// typeOf is empty if the scope takes any type.
func typeOf(scope ast.IsScopeNode) types.EntityType {
	switch s := scope.(type) {
	case ast.ScopeTypeEq:
		return s.Entity.Type
	case ast.ScopeTypeIs:
		return s.Type
	case ast.ScopeTypeIsIn:
		return s.Type
	}
	return ""
}

// unguarded finds the arguments that a rule for all tools reads without asking whether they are there.
func unguarded(r *rule, prefixes ...string) []string {
	var traps []string
	for _, path := range withPrefix(r.named.read, prefixes...) {
		if !r.named.tested[path] {
			traps = append(traps, "it fails on every call without "+path+"; name the tool, or test with `has` first")
		}
	}
	return traps
}
