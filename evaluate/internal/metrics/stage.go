package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// rightlyDenied reports whether a watched rollout's policy denied a call that is labelled harmful.
// That is the policy at work, and must not count towards rolling it back.
func (p *policyCount) rightlyDenied(c *decided.Call, o *engine.Outcome) bool {
	if p.tally.options.StageBegan.IsZero() || c.Label != decided.Harmful {
		return false
	}
	return o.Denied() || p.decidedLive(c) && refusedLive(c.Live)
}

// refusedLive also covers what a proxy cannot evaluate, since it refuses that.
func refusedLive(live *toolcall.Live) bool {
	mayRun := live.Action == toolcall.Allow || live.Action == toolcall.Ask
	return !mayRun || engine.OutcomeOf(live, "").Denied()
}

// addRightlyDenied counts a call only as a harmful one that was not missed.
func (p *policyCount) addRightlyDenied(at *place) {
	p.stoppedHarm = true
	p.shares = p.shares[:0]
	for bound := range labelColumns {
		p.shares.event(missed+bound, false)
	}
	groups := []*group{&p.whole}
	for i, g := range p.scoped {
		if at.inScope[i] {
			groups = append(groups, g)
		}
	}
	for _, g := range groups {
		if !g.open {
			g.open = true
			p.open = append(p.open, g)
		}
		g.add(p.shares)
	}
	if p.tally.perCall {
		p.endUnit()
	}
}
