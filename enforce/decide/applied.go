package decide

import (
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// applied is a policy in the mode of one call.
type applied struct {
	*running
	mode toolcall.Mode
}

func (a *applied) policy() *policy.Policy { return a.enforcer.Policy() }

func (a *applied) enforces() bool { return a != nil && a.mode == toolcall.Enforce }

// scans reports whether the policy may change or withhold a result.
func (a *applied) scans() bool { return a.enforces() && a.policy().Needs().Result }

func (a *applied) inMode() *policy.Enforcer { return a.enforcer.In(a.mode) }

// catchUp waits until a policy that counts calls has been told of the earlier ones.
func (a *applied) catchUp() {
	if a.policy().Needs().Session {
		a.lane.catchUp()
	}
}

func (a *applied) before(c *Case) {
	decision, took := a.inMode().Before(c.call)
	c.outcome, c.wait = decision.Outcome, decision.Wait
	c.took = took + decision.Wait
}

// after scans the result and writes the decision and its receipt into the call.
func (a *applied) after(c *Case) {
	start := time.Now()
	if !wasStopped(c.call) {
		c.outcome, c.redaction = a.inMode().After(c.call, c.outcome)
	} else if a.policy().Needs().History {
		a.inMode().After(c.call, c.outcome) // which takes it out of the session's calls
	}
	c.decided(c.outcome.Live(a.mode), a.policy().Digest())
	c.call.Live.EvaluationTimeMS = Milliseconds(c.took + time.Since(start))
}

func wasStopped(call *toolcall.Call) bool {
	return call.Status == toolcall.StatusBlocked || call.Status == toolcall.StatusHeld
}

// A Scanner screens results that no record will hold. The zero value scans nothing.
type Scanner struct{ by *applied }

// Scanner is that of an enforced policy.
func (d *Decider) Scanner(of *policy.Policy) Scanner { return Scanner{d.applied(of, toolcall.Enforce)} }

// Scanner is that of the policy in force for the call.
func (c *Case) Scanner() Scanner { return Scanner{c.inForce} }

// Scans reports whether it may change or withhold a result.
func (s Scanner) Scans() bool { return s.by.scans() }

// Scan gives a case that has ended, for its [Case.Screening].
func (s Scanner) Scan(call *toolcall.Call) *Case {
	c := &Case{call: call, inForce: s.by, outcome: engine.Allowed}
	s.by.after(c)
	return c
}

// Scans reports whether the call's result may be changed or withheld.
func (c *Case) Scans() bool { return c.inForce.scans() || c.suspendedScans() }

// Screening gives the redaction that an ended call's result needs, or why it is withheld, or neither.
func (c *Case) Screening() (redaction engine.Redaction, whyWithheld string) {
	switch {
	case !c.inForce.enforces():
		return nil, ""
	case c.outcome.Withheld:
		return nil, strings.Join(c.outcome.OutputReasonCodes, ", ")
	case !c.outcome.Evaluated() && !c.asksAtWorst():
		return nil, unevaluated(c.outcome)
	}
	return c.redaction, ""
}

func unevaluated(o *engine.Outcome) string { return "UNEVALUATED (" + o.Unevaluated + ")" }
