package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Withheld starts the refusal that stands in for a result.
const Withheld = "Result withheld"

// A Stop keeps a call from running. The call ends with Status, and the agent is told Why.
type Stop struct{ Status, Why string }

// Refusal is what an agent reads in place of a result.
func Refusal(what, why, callID string) string {
	return fmt.Sprintf("%s by policy: %s. Decision ID: %s", what, why, DecisionID(callID))
}

// Stopped reports whether the decided call must not run.
func (c *Case) Stopped() (Stop, bool) {
	switch {
	case c.orders.Frozen:
		return c.Overrule(engine.FrozenCode, ""), true
	case c.inForce.enforces() && c.outcome.Action == toolcall.Deny:
		return Stop{toolcall.StatusBlocked, c.outcome.Why()}, true
	case c.inForce.enforces() && !c.outcome.Evaluated() && !c.asksAtWorst():
		return Stop{toolcall.StatusBlocked, unevaluated(c.outcome)}, true
	case c.asks() && c.by.Rollout == nil:
		return NobodyToAsk(c.outcome.Why() + " needs a person's approval"), true
	}
	return Stop{}, false
}

// NobodyToAsk stops a call that is held for that reason.
func NobodyToAsk(whyHeld string) Stop {
	return Stop{toolcall.StatusHeld, "HELD (" + whyHeld + ", and no person can be asked)"}
}

// Overrule stops a call for a reason that is no policy's.
func (c *Case) Overrule(code, detail string) Stop {
	c.call.Status = toolcall.StatusBlocked
	c.noteEnd(c.inForce)
	c.inForce = nil
	denial := &toolcall.Live{Action: toolcall.Deny, Mode: toolcall.Enforce, ReasonCodes: []string{code}, RiskScore: 100}
	c.decided(denial, engine.NoPolicy)
	return Stop{toolcall.StatusBlocked, code + detail}
}

// Guarded reports whether the call or its result may be stopped.
func (c *Case) Guarded() bool { return c.inForce.enforces() || c.hold || c.suspendedScans() }

// Held reports whether a person must approve the call.
func (c *Case) Held() bool { return c.hold }

// Delayed reports whether the call must wait, for a person or for a rate limit.
func (c *Case) Delayed() bool { return c.hold || c.wait > 0 }

// asks reports whether the policy in force wants a person to approve the call.
func (c *Case) asks() bool {
	return c.inForce.enforces() && (c.outcome.Action == toolcall.Ask || c.asksAtWorst())
}

// asksAtWorst reports a call that its policy cannot decide, but is sure not to deny. Asking is then strict enough.
func (c *Case) asksAtWorst() bool {
	return c.by != nil && c.by.Rollout != nil && !c.outcome.Evaluated() && c.outcome.Strictest == toolcall.Ask
}

// whyHeld is for the person who decides.
func (c *Case) whyHeld() string {
	if c.asks() && c.asksAtWorst() {
		return "the policy may ask for approval (" + c.outcome.Unevaluated + ")"
	}
	if c.asks() {
		match := c.outcome.Deciding()
		return report.Ruling{Rule: match.Rule, File: match.File, Line: match.Line}.Cited() + " asks for approval"
	}
	return cmp.Or(c.heldFor, "it is a high-risk tool, and the rollout was rolled back")
}

// A Delay comes before a call runs. It shares nothing with its case, so it can be awaited without a lock.
type Delay struct {
	// WhyHeld is set if a person must approve Call.
	WhyHeld string
	Call    toolcall.Call
	// Wait is a rate limit's.
	Wait time.Duration

	rollout *rollout.Follower
	// suspended is the digest of the rolled-back policy, if that alone holds the call.
	suspended string
}

// TakeDelay hands over the call's delay, after which the case has none.
func (c *Case) TakeDelay() Delay {
	delay := Delay{Call: *c.call, Wait: c.wait, rollout: c.by.Rollout}
	if c.hold {
		delay.WhyHeld = c.whyHeld()
	}
	if c.hold && !c.orders.Hold && !c.asks() && c.orders.Suspended != nil {
		delay.suspended = c.orders.Suspended.Digest()
	}
	c.hold, c.wait = false, 0
	return delay
}

// Await waits for the rollout's approvers, if the call is held, and for its rate limit. It gives up when ctx ends.
func (d Delay) Await(ctx context.Context) (refused error) {
	if d.WhyHeld != "" {
		why := rollout.Reason{Rule: d.WhyHeld, Suspended: d.suspended}
		if err := d.rollout.Hold(ctx, &d.Call, why); err != nil {
			return err
		}
	}
	stream.Sleep(ctx, d.Wait)
	return nil
}

// StoppedAfterDelay takes the answer of [Delay.Await]. The agent may also have been frozen meanwhile.
func (c *Case) StoppedAfterDelay(refused error) (Stop, bool) {
	switch {
	case errors.Is(refused, rollout.ErrFrozen):
		return c.Overrule(engine.FrozenCode, ""), true
	case refused != nil:
		return Stop{toolcall.StatusHeld, "HELD (" + refused.Error() + ")"}, true
	case c.by.Orders(c.call).Frozen:
		return c.Overrule(engine.FrozenCode, ""), true
	}
	return Stop{}, false
}

// Guards reports whether a call may be stopped under these orders.
func Guards(o rollout.Orders) bool {
	return o.Frozen || o.Hold || o.Suspended != nil || o.Mode == toolcall.Enforce
}
