package cedar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var (
	denyCodes   = []string{"RULE_DENY"}
	allowCodes  = []string{"RULE_ALLOW"}
	defaultDeny = toolcall.Match{Rule: "default: no permit matches", ReasonCodes: []string{"DEFAULT_DENY"}}

	unguardedServer = toolcall.Match{Rule: "default: the server has no authorization", ReasonCodes: allowCodes}
)

// A tally is how the rules of one effect answered.
type tally struct {
	matches []toolcall.Match
	// unsure is about the first rule that may match.
	unsure string
}

// decide gives Cedar's answer if it is the same however the doubts turn out. A rule that may fail leaves only a
// forbid certain, since Cedar skips such a rule and ToolHive refuses the call.
func (p *Policy) decide(call *toolcall.Call) engine.Outcome {
	request := p.newRequest(call)
	outcome := p.answer(request)
	outcome.Overran = request.overran
	return outcome
}

func (p *Policy) answer(request *request) engine.Outcome {
	server := request.server()
	switch {
	case slices.Contains(p.openServers, server):
		return engine.DecidedBy(toolcall.Allow, unguardedServer)
	case len(p.servers) > 0 && !slices.Contains(p.servers, server):
		return engine.Undecided("the call's server is none of " + strings.Join(p.servers, ", "))
	}
	var forbids, permits tally
	failure := ""
	for _, r := range p.rulesFor(request) {
		if r.server != "" && r.server != server {
			continue
		}
		t, codes := &permits, allowCodes
		if r.forbids() {
			t, codes = &forbids, denyCodes
		}
		switch holds, d := r.condition.truth(request); {
		case holds:
			t.matches = append(t.matches, r.Match(codes...))
		case d == nil:
		case d.mayFail && failure == "":
			failure = r.ID + ": " + d.why
		case t.unsure == "":
			t.unsure = r.ID + ": " + d.why
		}
	}
	switch {
	case len(forbids.matches) > 0:
		return engine.DecidedBy(toolcall.Deny, forbids.matches[0], forbids.matches[1:]...)
	case failure != "":
		return engine.Undecided(failure)
	case len(permits.matches) == 0 && permits.unsure == "":
		return engine.DecidedBy(toolcall.Deny, defaultDeny)
	case forbids.unsure != "":
		return engine.Undecided(forbids.unsure)
	case len(permits.matches) == 0:
		return engine.Undecided(permits.unsure)
	}
	return engine.DecidedBy(toolcall.Allow, permits.matches[0])
}

// mayMatch asks the rule about a call of which only the tool is known.
func (p *Policy) mayMatch(r *rule, tool string) bool {
	holds, d := r.condition.truth(p.newRequest(&toolcall.Call{Tool: tool}))
	return holds || d != nil
}

// Explain shows the request, and what each rule makes of it.
func (p *Policy) Explain(call *toolcall.Call, decision toolcall.Decision, masker *mask.Masker) []string {
	request := p.newRequest(call)
	lines := []string{
		"principal  " + request.principal.describe(masker),
		"action     " + request.action.describe(masker),
		"resource   " + request.resource.describe(masker),
		"",
	}
	for _, r := range p.rules {
		answer := "does not match"
		switch holds, d := r.condition.truth(request); {
		case r.server != "" && r.server != request.server():
			answer = "is for the server " + r.server
		case d != nil:
			answer = "cannot be decided: " + d.why
		case holds && r.forbids():
			answer = "forbids the call"
		case holds:
			answer = "permits the call"
		}
		lines = append(lines, fmt.Sprintf("%s (%s:%d) %s", r.ID, r.File, r.Line, answer))
	}
	if len(decision.MatchedRules) > 0 && decision.MatchedRules[0].Rule == defaultDeny.Rule {
		lines = append(lines, "Cedar denies a call that no rule permits.")
	}
	return lines
}

func (p party) describe(masker *mask.Masker) string {
	switch {
	case placeholder(p.uid) != nil:
		return "unknown: " + string(p.uid.ID)
	case p.uid.ID == unrecordedID:
		return "some " + string(p.uid.Type)
	}
	return types.NewEntityUID(p.uid.Type, types.String(masker.Name(string(p.uid.ID)))).String()
}
