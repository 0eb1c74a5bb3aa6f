package agentgateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/celvalue"
	"github.com/woulddeny/woulddeny/toolcall"
)

var (
	defaultDeny  = toolcall.Match{Rule: "default: no allow rule matches", ReasonCodes: []string{"DEFAULT_DENY"}}
	defaultAllow = toolcall.Match{Rule: "default: there is no allow rule", ReasonCodes: []string{"DEFAULT_ALLOW"}}
)

const pastLimit = "it passed its cost limit"

// A request is a call as one backend sees it. An empty field is not known.
type request struct {
	tool, target, principal string
	claims                  toolcall.JSON
}

// decide asks each backend that the call may have gone to, and answers if they agree.
func (p *Policy) decide(call *toolcall.Call) engine.Outcome {
	var outcome engine.Outcome
	overran := false
	for i, b := range p.backendsOf(call) {
		own := b.decide(b.request(call))
		overran = overran || own.Overran
		if i == 0 {
			outcome = own
		} else if own.Action != outcome.Action {
			outcome = engine.Undecided(
				"the routes decide differently, and the call's server does not tell which it took")
			break
		}
	}
	outcome.Overran = overran
	return outcome
}

func (p *Policy) backendsOf(call *toolcall.Call) (named []*backend) {
	for _, b := range p.backends {
		if _, target := b.split(call); target != "" {
			named = append(named, b)
		}
	}
	if named == nil {
		return p.backends
	}
	return named
}

// split gives the tool's own name, and the target that the call names, if any. A gateway with several targets
// offers each tool as TARGET_TOOL, and a coding agent records mcp__SERVER__TOOL.
func (b *backend) split(call *toolcall.Call) (tool, target string) {
	server, tool := call.Server, call.Tool
	if rest, isMCP := strings.CutPrefix(tool, "mcp__"); isMCP && strings.Contains(rest, "__") {
		server, tool, _ = strings.Cut(rest, "__")
	}
	prefix, rest, _ := strings.Cut(tool, "_")
	switch {
	case len(b.targets) == 0 || slices.Contains(b.targets, server) && (prefix != server || !b.prefixes):
		return tool, server
	case b.prefixes && rest != "" && slices.Contains(b.targets, prefix):
		return rest, prefix
	}
	return tool, ""
}

func (b *backend) request(call *toolcall.Call) request {
	r := request{principal: call.Principal, claims: call.Claims()}
	r.tool, r.target = b.split(call)
	if len(b.targets) == 1 {
		r.target = b.targets[0]
	}
	return r
}

func (b *backend) hasAllowRules() bool {
	return slices.ContainsFunc(b.rules, func(r *rule) bool { return r.kind == allow })
}

// decide gives the gateway's answer if it is the same however the rules in doubt turn out.
func (b *backend) decide(asked request) (outcome engine.Outcome) {
	var denials, allowances []toolcall.Match
	var mayDeny, mayAllow string
	overran := false
	defer func() { outcome.Overran = overran }()
	for _, r := range b.rules {
		holds, doubt := r.holds(asked)
		overran = overran || doubt == pastLimit
		switch {
		case doubt != "" && r.kind == allow:
			mayAllow = cmp.Or(mayAllow, r.ID+": "+doubt)
		case doubt != "":
			mayDeny = cmp.Or(mayDeny, r.ID+": "+doubt)
		case r.kind == allow && holds:
			allowances = append(allowances, r.Match("RULE_ALLOW"))
		case r.kind == deny && holds, r.kind == require && !holds:
			denials = append(denials, r.Match("RULE_DENY"))
		}
	}
	if !b.hasAllowRules() {
		allowances = append(allowances, defaultAllow)
	}
	switch {
	case len(denials) > 0:
		return engine.DecidedBy(toolcall.Deny, denials[0], denials[1:]...)
	case len(allowances) == 0 && mayAllow == "":
		return engine.DecidedBy(toolcall.Deny, defaultDeny)
	case len(allowances) == 0 || mayDeny != "":
		return engine.Undecided(cmp.Or(mayDeny, mayAllow))
	}
	return engine.DecidedBy(toolcall.Allow, allowances[0])
}

// holds gives a doubt for a rule that fails. The doubt has none of the call's own texts.
func (r *rule) holds(asked request) (holds bool, doubt string) {
	if r.forOtherRequests {
		return false, ""
	}
	result, _, err := r.program.Eval(asked.variables())
	truth, isBool := result.(types.Bool)
	switch {
	case err == nil && isBool:
		return bool(truth), ""
	case celvalue.PassedLimit(err):
		return false, pastLimit
	case r.foreign != "":
		return false, "it reads " + r.foreign + ", which was not recorded"
	case errors.Is(err, errNoClaims):
		return false, errNoClaims.Error()
	case errors.Is(err, errNoTarget):
		return false, errNoTarget.Error()
	case err != nil && strings.HasPrefix(err.Error(), "no such key"):
		return false, "it reads a claim or field that the call lacks; test for it with has()"
	}
	return false, "it fails on a value's type, or uses a function of agentgateway's that is not modelled"
}

func (r request) variables() map[string]any {
	var tool any = map[string]any{"name": r.tool, "target": r.target}
	if r.target == "" {
		tool = partial{"name", r.tool, errNoTarget}
	}
	var jwt any = partial{"sub", r.principal, errNoClaims}
	if claims, ok := celvalue.Of(gjson.Parse(string(r.claims))).(map[string]any); ok {
		if _, found := claims["sub"]; !found && r.principal != "" {
			claims["sub"] = r.principal
		}
		jwt = claims
	}
	return map[string]any{"mcp": map[string]any{"tool": tool}, "jwt": jwt}
}

// Explain shows what each rule makes of the call.
func (p *Policy) Explain(call *toolcall.Call, _ toolcall.Decision, masker *mask.Masker) (lines []string) {
	for _, b := range p.backendsOf(call) {
		asked := b.request(call)
		lines = append(lines, "mcp.tool.name    "+masker.Name(asked.tool),
			"mcp.tool.target  "+cmp.Or(masker.Name(asked.target), "unknown"), "")
		for _, r := range b.rules {
			holds, doubt := r.holds(asked)
			answer := fmt.Sprint("is ", holds)
			if doubt != "" {
				answer = "cannot be decided: " + doubt
			}
			lines = append(lines, fmt.Sprintf("%s (%s:%d) %s", r.ID, r.File, r.Line, answer))
		}
	}
	return lines
}
