package proxy

import (
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A decider is a policy with the state of its sessions, in the mode of one call. Proxy.mu guards it.
type decider struct {
	enforcer *policy.Enforcer
	mode     toolcall.Mode
}

func (p *Proxy) ordersFor(call *toolcall.Call) rollout.Orders {
	orders := rollout.Orders{Policy: p.Policy, Mode: p.Mode}
	if p.Rollout != nil {
		orders = p.Rollout.Plan().For(call)
	}
	p.State.noteSession(orders.Policy, call)
	return orders
}

// deciderFor keeps one state for a policy, whatever the stage.
func (p *Proxy) deciderFor(of *policy.Policy, mode toolcall.Mode) *decider {
	if of == nil {
		return nil
	}
	if p.enforcers[of.Digest()] == nil {
		p.enforcers[of.Digest()] = p.State.newEnforcer(of, mode)
	}
	return &decider{enforcer: p.enforcers[of.Digest()], mode: mode}
}

// guards reports whether any call may be stopped now, and whether any result may.
func (p *Proxy) guards() (calls, results bool) {
	var enforced []*policy.Policy
	if p.Rollout != nil {
		plan := p.Rollout.Plan()
		enforced = plan.Enforced()
		calls = plan.Stage == rollout.RolledBack || slices.Contains(plan.Frozen, p.Agent)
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

func (d *decider) enforces() bool { return d != nil && d.mode == toolcall.Enforce }

func (d *decider) inMode() *policy.Enforcer { return d.enforcer.In(d.mode) }

func (d *decider) before(c *call) {
	decision, took := d.inMode().Before(&c.Call)
	c.outcome, c.wait = decision.Outcome, decision.Wait
	c.took = took + decision.Wait
}

// rebook charges a call to the conversation that its result has opened, as a replay will.
func (d *decider) rebook(c *call) {
	if d != nil && !d.enforcer.Policy().Needs().Order {
		d.inMode().Before(&c.Call)
	}
}

// after scans the result and writes the decision and its receipt into the call.
func (d *decider) after(c *call) {
	start := time.Now()
	if c.Call.Status != toolcall.StatusBlocked && c.Call.Status != toolcall.StatusHeld {
		c.outcome, c.redaction = d.inMode().After(&c.Call, c.outcome)
	} else if d.enforcer.Policy().Needs().History {
		d.inMode().After(&c.Call, c.outcome) // which takes it out of the session's calls
	}
	c.decided(c.outcome.Live(d.mode), d.enforcer.Policy().Digest())
	c.Call.Live.EvaluationTimeMS = milliseconds(c.took + time.Since(start))
}

func (c *call) decided(live *toolcall.Live, digest string) {
	live.PolicyDigest, live.Cohort = digest, c.cohort
	live.DecisionID, live.ReceiptID = "d-"+c.Call.ID, "r-"+c.Call.ID
	c.Call.Live = live
}
