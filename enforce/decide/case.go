package decide

import (
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A Case is one call from its decision to its record. One goroutine uses it at a time.
//
// Decide comes first. A call that is not Stopped then Proceeds, waits if it is Delayed, and runs. Every call Ends.
type Case struct {
	by   *Decider
	call *toolcall.Call

	// orders are the latest for the call, and rounds counts the times that they were asked for.
	orders rollout.Orders
	rounds int
	cohort string
	// inForce is the policy that decides, if any. It made the outcome in the time took.
	inForce *applied
	outcome *engine.Outcome
	took    time.Duration
	// late takes the place of outcome and took if the policy is not enforced.
	late *lateDecision
	// standby, if set, has been charged for the call too.
	standby *applied
	// suspended, if set, is a rolled-back policy that still has a say in the result.
	suspended *applied
	// Before it runs, a call may have to wait, or be held for a person.
	wait time.Duration
	hold bool
	// heldFor is set if a suspended policy holds the call.
	heldFor string
	// redaction is what its result needs.
	redaction engine.Redaction
}

// Open begins the case of a call with an id and a time. The caller adds the status and result to it before End.
func (d *Decider) Open(call *toolcall.Call) *Case { return &Case{by: d, call: call} }

// Decide puts the call to its policy: at once if the call's fate may hang on it, and otherwise later.
// For a further round of the call the decision stands and is not charged twice, unless the orders have changed.
func (c *Case) Decide() { c.DecideUnder(c.by.Orders(c.call)) }

// DecideUnder is Decide for a caller that has the call's orders already.
func (c *Case) DecideUnder(o rollout.Orders) {
	c.orders = o
	c.rounds++
	current := c.by.applied(o.Policy, o.Mode)
	changed := current != nil && (c.inForce == nil || *current != *c.inForce)
	if c.rounds > 1 && !changed {
		return
	}
	c.inForce, c.cohort, c.hold = current, o.Cohort, o.Hold
	if current == nil || o.Frozen {
		return
	}
	if !current.enforces() && o.Suspended == nil {
		c.decideLater()
		return
	}
	c.late = nil
	current.catchUp()
	current.before(c)
	c.holdIfSuspendedDenies(o)
	c.hold = c.hold || c.asks()
}

// Proceed books a call that was not stopped with the policy that did not decide it, so that a change of stage resets
// no budget.
func (c *Case) Proceed() {
	o := c.orders
	if c.rounds > 1 || c.standby != nil {
		return
	}
	if o.Standby == nil || !o.Standby.Needs().Session || o.Standby.Digest() == o.Policy.Digest() {
		return
	}
	standby := c.by.applied(o.Standby, toolcall.Monitor)
	c.standby = standby
	c.later(standby, func(copied *Case, overdue bool) {
		if !overdue {
			standby.before(copied)
		}
	})
}

// Rebook charges the call to the conversation that its result has opened, as a replay will.
func (c *Case) Rebook() {
	for _, a := range []*applied{c.inForce, c.standby} {
		switch {
		case a == nil || a.policy().Needs().Order:
		case a.enforces():
			a.inMode().Before(c.call)
		default:
			c.later(a, func(copied *Case, overdue bool) {
				if !overdue {
					a.inMode().Before(copied.call)
				}
			})
		}
	}
	if c.by.Orders(c.call).Cohort != c.cohort {
		c.cohort = "" // or the conversation would count in both groups
	}
}

// Report gives a record of the call as decided so far, for a caller that may never hear of its end. It has a
// receipt, or every running call would count as a lost one. Like End, it may call record later, from another goroutine.
func (c *Case) Report(record func(*toolcall.Call)) {
	a, late := c.inForce, c.late
	report := func(copied *Case, outcome *engine.Outcome, took time.Duration) {
		copied.decided(outcome.Live(a.mode), a.policy().Digest())
		copied.call.Live.EvaluationTimeMS = Milliseconds(took)
		if a.policy().Needs().Result {
			copied.call.Live.Unrepeatable = "the call had no result yet"
		}
		record(copied.call)
	}
	switch {
	case a == nil:
		record(copyOf(c.call))
	case late == nil:
		report(&Case{call: copyOf(c.call), cohort: c.cohort}, c.outcome, c.took)
	default:
		c.later(a, func(copied *Case, _ bool) { report(copied, late.outcome, late.took) })
	}
}

// Abandon takes the place of End for a reported call of which no more will be heard.
func (c *Case) Abandon() {
	c.noteEnd(c.standby)
	c.noteEnd(c.inForce)
}

// End completes the decision on a call that has ended, and gives record a copy of the call with it.
func (c *Case) End(record func(*toolcall.Call)) {
	c.noteEnd(c.standby)
	a, late := c.inForce, c.late
	if a == nil || late == nil {
		if a != nil {
			c.deferToSuspended()
			c.inForce.after(c)
		}
		record(copyOf(c.call))
		return
	}
	c.later(a, func(copied *Case, overdue bool) {
		if late.outcome == notDecided || overdue && a.policy().Needs().Result {
			copied.decided(notDecided.Live(a.mode), a.policy().Digest())
		} else {
			copied.outcome, copied.took = late.outcome, late.took
			a.after(copied)
		}
		record(copied.call)
	})
}

// noteEnd tells a policy that keeps a session's calls how one ended, though its decision is not the recorded one.
func (c *Case) noteEnd(a *applied) {
	if a != nil && a.policy().Needs().History {
		c.later(a, func(copied *Case, _ bool) { a.inMode().After(copied.call, engine.Allowed) })
	}
}

func (c *Case) decided(live *toolcall.Live, digest string) {
	live.PolicyDigest, live.Cohort = digest, c.cohort
	live.DecisionID, live.ReceiptID = DecisionID(c.call.ID), "r-"+c.call.ID
	c.call.Live = live
}

// DecisionID names the decision on the call with that id.
func DecisionID(callID string) string { return "d-" + callID }
