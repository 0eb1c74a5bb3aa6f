package cedar

import (
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// toolScope is what a rule's scope asks of the action and the resource.
func toolScope(tree *ast.Policy) ast.IsNode {
	scope := ast.Policy{Principal: ast.ScopeTypeAll{}, Action: tree.Action, Resource: tree.Resource}
	return eval.PolicyToNode(&scope).AsIsNode()
}

// rulesFor leaves out the rules whose scope is known not to hold the request's action or resource.
func (p *Policy) rulesFor(r *request) []*rule {
	key := r.call.Server + "\x00" + r.call.Tool
	for _, own := range [...]party{r.action, r.resource} {
		if p.mapping == nil { // the other gateways make both of the server and the tool
			break
		}
		if len(own.parents) > 0 || own.mayBeIn(own.uid, true) != "" {
			return p.rules
		}
		key += "\x00" + string(own.uid.ID)
	}
	return p.inScope.Of(key, func() []*rule {
		return engine.Only(p.rules, func(candidate *rule) bool {
			holds, d := candidate.scope.truth(r)
			return holds || d != nil
		})
	})
}
