package proxy

import (
	"slices"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// guards reports whether any call may be stopped now, and whether any result may.
func (p *Proxy) guards() (calls, results bool) {
	var enforced []*policy.Policy
	if p.Rollout != nil {
		plan := p.Rollout.Plan()
		enforced, calls = plan.Of(p.Agent).Enforced(), plan.Guards(p.Agent)
	} else if p.Mode == toolcall.Enforce {
		enforced = []*policy.Policy{p.Policy}
	}
	return calls || len(enforced) > 0, slices.ContainsFunc(enforced, scansResults)
}

func (p *Proxy) guardsCalls() bool {
	calls, _ := p.guards()
	return calls
}

func (p *Proxy) guardsResults() bool {
	_, results := p.guards()
	return results
}

func scansResults(p *policy.Policy) bool { return p.Needs().Result }
