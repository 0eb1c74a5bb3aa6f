package proxy

import (
	"cmp"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A suspended policy is one whose rollback nobody has confirmed. It stops no call, but releases none either.

// holdIfSuspendedDenies follows the decision of the policy in force,
// and holds a call that the suspended one would stop or ask about.
func (p *Proxy) holdIfSuspendedDenies(c *call, o rollout.Orders) {
	c.suspended = p.deciderFor(o.Suspended, toolcall.Enforce)
	if c.suspended == nil || c.decider.enforces() && wouldStop(c.outcome) {
		return
	}
	outcome := c.outcome
	if o.Suspended.Digest() != o.Policy.Digest() {
		c.standby = p.deciderFor(o.Suspended, toolcall.Monitor)
		p.catchUp(c.standby)
		decision, _ := c.standby.inMode().Before(&c.Call)
		outcome = decision.Outcome
	}
	if wouldStop(outcome) || outcome.Action == toolcall.Ask {
		c.hold = true
		c.heldFor = cmp.Or(outcome.Rule, "a rule") +
			" of the rolled-back policy would stop it, and nobody has confirmed the rollback"
	}
}

func wouldStop(o *engine.Outcome) bool { return o.Action == toolcall.Deny || !o.Evaluated() }

// deferToSuspended makes the suspended policy the decider of a call whose result it would withhold.
// The call has run, so there is nothing left to hold.
func (c *call) deferToSuspended() {
	if !c.suspendedScans() || c.Call.Status == toolcall.StatusBlocked || c.Call.Status == toolcall.StatusHeld {
		return
	}
	if outcome, _ := c.suspended.inMode().After(&c.Call, engine.Allowed); outcome.Withheld || !outcome.Evaluated() {
		c.decider, c.outcome = c.suspended, engine.Allowed
	}
}

func (c *call) suspendedScans() bool {
	return c.suspended != nil && scansResults(c.suspended.enforcer.Policy())
}
