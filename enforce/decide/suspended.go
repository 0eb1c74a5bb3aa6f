package decide

import (
	"cmp"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A suspended policy is one whose rollback nobody has confirmed. It stops no call, but releases none either.

// holdIfSuspendedDenies follows the decision of the policy in force,
// and holds a call that the suspended one would stop or ask about.
func (c *Case) holdIfSuspendedDenies(o rollout.Orders) {
	c.suspended = c.by.applied(o.Suspended, toolcall.Enforce)
	if c.suspended == nil || c.inForce.enforces() && wouldStop(c.outcome) {
		return
	}
	outcome := c.outcome
	if o.Suspended.Digest() != o.Policy.Digest() {
		c.standby = c.by.applied(o.Suspended, toolcall.Monitor)
		c.standby.catchUp()
		decision, _ := c.standby.inMode().Before(c.call)
		outcome = decision.Outcome
	}
	if wouldStop(outcome) || outcome.Action == toolcall.Ask {
		c.hold = true
		c.heldFor = cmp.Or(outcome.Rule, "a rule") +
			" of the rolled-back policy would stop it, and nobody has confirmed the rollback"
	}
}

func wouldStop(o *engine.Outcome) bool { return o.Action == toolcall.Deny || !o.Evaluated() }

// deferToSuspended makes the suspended policy the one in force for a call whose result it would withhold.
// The call has run, so there is nothing left to hold.
func (c *Case) deferToSuspended() {
	if !c.suspendedScans() || wasStopped(c.call) {
		return
	}
	if outcome, _ := c.suspended.inMode().After(c.call, engine.Allowed); outcome.Withheld || !outcome.Evaluated() {
		c.inForce, c.outcome = c.suspended, engine.Allowed
	}
}

func (c *Case) suspendedScans() bool {
	return c.suspended.scans()
}
