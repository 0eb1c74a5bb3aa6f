package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Policy is a policy as it travels to the proxies.
type Policy struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Source is the text of a policy of woulddeny's own rules. One in another language has Sources and Settings.
	Source   string          `json:"source,omitempty"`
	Sources  []engine.Source `json:"sources,omitempty"`
	Settings engine.Settings `json:"settings,omitzero"`
}

// PolicyOf packs a policy that was read from files.
func PolicyOf(subject *run.Subject) *Policy {
	p := subject.Policy
	if p.Terms().Language != "" {
		return &Policy{Name: subject.Name, Digest: p.Digest(), Sources: p.Sources(), Settings: p.Settings()}
	}
	return &Policy{Name: subject.Name, Digest: p.Digest(), Source: p.Sources()[0].Text}
}

// unpack gives nil for nil.
func (p *Policy) unpack() (*policy.Policy, error) {
	if p == nil {
		return nil, nil
	}
	sources := p.Sources
	if len(sources) == 0 {
		sources = []engine.Source{{File: p.Name + ".yaml", Text: p.Source}}
	}
	parsed, err := policy.Restore(p.Settings, sources...)
	if err != nil {
		return nil, err
	}
	if parsed.Digest() != p.Digest {
		return nil, fmt.Errorf(
			"this woulddeny reads %s otherwise than the one that approved it; run the same version everywhere", p.Name)
	}
	return parsed, nil
}

// Orders are what a proxy is to do with one call.
type Orders struct {
	// Policy decides. Standby is the rollout's other policy, which may take over within a session. Both may be nil.
	Policy, Standby *policy.Policy
	// Suspended, if set, is the one of those two that was rolled back without confirmation.
	// A call that it would deny is held, and a result that it would withhold is withheld.
	Suspended    *policy.Policy
	Mode         toolcall.Mode
	Cohort       string
	Frozen, Hold bool
}

// Plan is a State made ready for a proxy. The default rollout's plan also has the teams'.
type Plan struct {
	State
	candidate, approved   *policy.Policy
	canaryTools, highRisk glob.Set
	agents                glob.Set
	teams                 []*Plan
}

// NewPlan parses the state's policies.
func NewPlan(s State) (*Plan, error) {
	candidate, candidateErr := s.Policy.unpack()
	approved, approvedErr := s.Approved.unpack()
	if err := errors.Join(candidateErr, approvedErr); err != nil {
		return nil, err
	}
	return &Plan{
		State:       s,
		candidate:   candidate,
		approved:    approved,
		canaryTools: glob.NewSet(s.CanaryTools),
		highRisk:    glob.NewSet(s.HighRisk),
		agents:      glob.NewSet(s.Agents),
	}, nil
}

// Of is the plan of the rollout that an agent is in.
func (p *Plan) Of(agent string) *Plan {
	for _, team := range p.teams {
		if team.agents.Match(agent) {
			return team
		}
	}
	return p
}

// Enforced lists the policies that may now stop a call of this rollout's agents. See Of.
func (p *Plan) Enforced() []*policy.Policy {
	var enforced []*policy.Policy
	if p.approved != nil {
		enforced = append(enforced, p.approved)
	}
	if (p.Enforcing() || p.HoldsDenied) && p.candidate != nil {
		enforced = append(enforced, p.candidate)
	}
	return enforced
}

// Guards reports whether any call of an agent may be stopped now.
func (p *Plan) Guards(agent string) bool {
	own := p.Of(agent)
	return own.Stage == RolledBack || slices.Contains(own.Frozen, agent) || len(own.Enforced()) > 0
}

// For gives the orders for a call, from the rollout that its agent is in.
func (p *Plan) For(call *toolcall.Call) Orders { return p.Of(call.Agent).orders(call) }

func (p *Plan) orders(call *toolcall.Call) Orders {
	orders := Orders{
		Policy:  p.candidate,
		Standby: p.approved,
		Mode:    toolcall.Monitor,
		Cohort:  p.cohortOf(call),
		Frozen:  slices.Contains(p.Frozen, call.Agent),
		Hold:    p.Stage == RolledBack && p.highRisk.Match(call.Tool),
	}
	if p.HoldsDenied {
		orders.Suspended = p.candidate
	}
	inCanary := orders.Cohort == toolcall.Canary && p.canaryTools.Match(call.Tool)
	switch {
	case p.Stage == Enforce || inCanary:
		orders.Mode = toolcall.Enforce
	case p.approved != nil:
		orders.Policy, orders.Standby = p.approved, p.candidate
		orders.Mode = toolcall.Enforce
	case p.Stage == Observe:
		orders.Mode = toolcall.Observe
	}
	return orders
}

// cohortOf is empty outside the canary stage. A session's cohort is the same in every proxy, for the whole rollout.
func (p *Plan) cohortOf(call *toolcall.Call) string {
	if p.Stage != Canary {
		return ""
	}
	hash := xxh3.HashString(p.Policy.Digest + cmp.Or(call.Session, call.ID))
	if fractionOf(hash) < p.CanaryShare {
		return toolcall.Canary
	}
	return toolcall.Control
}

// fractionOf spreads hashes evenly over [0, 1), using as many bits as a float64 holds exactly.
func fractionOf(hash uint64) float64 {
	const bits = 53
	return float64(hash>>(64-bits)) / (1 << bits)
}
