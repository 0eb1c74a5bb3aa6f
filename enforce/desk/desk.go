// Package desk answers those who ask serve about a call as it happens: coding agents' hooks, and gateways.
//
// Such a caller may never say how the call ended. So a call is recorded as soon as it is decided, and a second record
// adds its end. No answer waits for a record to be written.
package desk

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Options say whom a desk follows, and where its records go.
type Options struct {
	Rollout *rollout.Follower
	// Sink is closed with the desk.
	Sink recorder.Sink
	// Pending, if set, is told when answered calls come to be in memory only, and when none is. It must be quick.
	Pending func(bool)
	// Stored, if set, reads a session's recorded calls, in order. If fresh, they include all that Sink has taken.
	Stored func(ctx context.Context, session string, fresh bool) ([]toolcall.Call, error)
	Warn   func(format string, args ...any)
}

// A Desk is safe for concurrent use.
type Desk struct {
	Options
	decider  *decide.Decider
	records  *recorder.Recorder
	sessions sessions
}

// New starts recording. Close must follow.
func New(o Options) *Desk {
	d := &Desk{
		Options: o,
		decider: decide.New(decide.Options{Rollout: o.Rollout, Warn: o.Warn}),
		records: recorder.New([]recorder.Sink{o.Sink}, o.Warn),
	}
	d.records.Pending = o.Pending
	d.sessions = sessions{byName: map[string]*session{}, room: sessionsRoom, forget: d.decider.Forget}
	return d
}

// Asking says who is asked about a call that needs a person.
type Asking int

const (
	// Approvers of the rollout are waited for, as by a proxy.
	Approvers Asking = iota
	// Caller gets the answer ASK, and asks its own user.
	Caller
	// Nobody can be asked, so the call is denied.
	Nobody
)

// A Question is about a call that has not run yet.
type Question struct {
	// Call gets the present time, and an id if it has none.
	Call   toolcall.Call
	Asking Asking
	// WillEnd says that the caller means to call Conclude. Until then, history rules see the call as running.
	WillEnd bool
}

// An Answer is ALLOW, DENY or ASK. Wherever the rollout enforces nothing, it is ALLOW.
type Answer struct {
	Action toolcall.Action
	// Reason is for the agent or its user, and empty for ALLOW.
	Reason string
	// CallID is the call's id in the records.
	CallID string
}

// Decide decides a call under the rollout's stage, and records it. It may wait for a rate limit or for approvers.
func (d *Desk) Decide(ctx context.Context, q Question) Answer {
	call, err := valid(q.Call)
	if err != nil {
		return d.Unreadable(q.Call, err)
	}
	call.Time = time.Now().UTC()
	s := d.sessions.take(call.Session)
	defer d.sessions.release(s)
	if again := s.repeated(&call); again != nil {
		if again.orders == d.decider.Orders(&call) {
			return again.answer
		}
		again.abandon() // the stage has changed, so the earlier answer no longer stands
		again.state = ended
	}
	e := s.add(call)
	e.mayEnd = q.WillEnd
	orders := d.decider.Orders(&e.call)
	e.orders = orders
	known := d.recall(ctx, s, orders)
	e.unrepeatable = s.whyUnrepeatable(e, orders)
	e.decision = d.decider.Open(&e.call)
	if !known && decide.Guards(orders) && !orders.Frozen {
		const detail = " (the session's earlier calls cannot be read; try again)"
		return d.stop(s, e, e.decision.Overrule("UNEVALUATED", detail))
	}
	e.decision.DecideUnder(orders)
	s.noteDecided(e, orders)
	stop, stopped := e.decision.Stopped()
	if !stopped && e.decision.Held() && q.Asking == Nobody {
		stop, stopped = decide.NobodyToAsk(e.decision.TakeDelay().WhyHeld), true
	}
	if stopped {
		return d.stop(s, e, stop)
	}
	e.decision.Proceed()
	e.decision.Report(d.recordIn(s, e))
	e.answer = Answer{Action: toolcall.Allow, CallID: e.call.ID}
	if e.decision.Delayed() {
		d.delay(ctx, s, e, q.Asking)
	}
	if !q.WillEnd {
		e.abandon()
	}
	e.shed()
	return e.answer
}

// delay settles the answer on a call that needs a person, or that a rate limit holds back.
func (d *Desk) delay(ctx context.Context, s *session, e *entry, asking Asking) {
	delay := e.decision.TakeDelay()
	if delay.WhyHeld != "" && asking == Caller {
		e.prompted = true
		e.answer.Action, e.answer.Reason = toolcall.Ask, decide.Refusal("Held", delay.WhyHeld, e.call.ID)
		delay.WhyHeld = ""
	}
	if deadline, set := ctx.Deadline(); set && delay.Wait > time.Until(deadline) {
		why := fmt.Sprintf("a rate limit; try again in %.0f s", math.Ceil(delay.Wait.Seconds()))
		stop, _ := e.decision.StoppedAfterDelay(errors.New(why))
		d.stop(s, e, stop)
		return
	}
	delay.Call.ID = decide.NewID() // it names a NATS subject, which a caller's id cannot
	e.waiting = true
	s.mu.Unlock()
	refused := delay.Await(ctx)
	s.mu.Lock()
	e.waiting = false
	if refused == nil && ctx.Err() != nil {
		refused = errors.New("its caller could not wait for the rate limit")
	}
	if stop, stopped := e.decision.StoppedAfterDelay(refused); stopped {
		d.stop(s, e, stop)
	}
}

func (d *Desk) stop(s *session, e *entry, stop decide.Stop) Answer {
	e.answer = Answer{Action: toolcall.Deny, Reason: decide.Refusal("Blocked", stop.Why, e.call.ID), CallID: e.call.ID}
	e.call.Status = stop.Status
	d.end(s, e)
	return e.answer
}

// Unreadable counts a call that cannot be recorded as lost, and denies it wherever it might have been stopped.
// The call has what could be read of it.
func (d *Desk) Unreadable(call toolcall.Call, why error) Answer {
	d.records.Lose("a call cannot be read: " + why.Error())
	if d.Enforcement(call.Agent) == All || decide.Guards(d.decider.Orders(&call)) {
		return Answer{Action: toolcall.Deny, Reason: "Blocked by policy: UNREADABLE (" + why.Error() + ")"}
	}
	return Answer{Action: toolcall.Allow}
}

// Lose counts calls that went past the desk unrecorded.
func (d *Desk) Lose(calls int, why string) { d.records.LoseMany(calls, why) }

// Enforcing reports whether any call of an agent may be stopped now.
func (d *Desk) Enforcing(agent string) bool { return d.Rollout.Plan().Guards(agent) }

// Enforcement says how many of an agent's calls a policy or a freeze may stop.
type Enforcement string

// Some is for a canary, and for a rollback that holds calls.
const (
	None Enforcement = "none"
	Some Enforcement = "some"
	All  Enforcement = "all"
)

// Enforcement is an agent's, now.
func (d *Desk) Enforcement(agent string) Enforcement {
	switch plan := d.Rollout.Plan().Of(agent); {
	case plan.Stage == rollout.Enforce || plan.Approved != nil || slices.Contains(plan.Frozen, agent):
		return All
	case d.Enforcing(agent):
		return Some
	}
	return None
}

// valid gives the call as a reader of its record will see it, so that the replay decides the same call.
func valid(call toolcall.Call) (toolcall.Call, error) {
	line, err := call.MarshalJSON()
	if err != nil {
		return call, err
	}
	return toolcall.Parse(string(line))
}

// recordIn reserves the session's next place among the records, and gives the way to fill it.
func (d *Desk) recordIn(s *session, e *entry) func(*toolcall.Call) {
	place, unrepeatable := d.records.Reserve(s.name), e.unrepeatable
	s.latest = place
	return func(record *toolcall.Call) {
		if record.Live != nil && unrepeatable != "" {
			record.Live = new(*record.Live)
			record.Live.Unrepeatable = unrepeatable
		}
		d.records.Fill(place, record)
	}
}

// Flush waits until every call that has been answered is recorded, or counted as lost.
func (d *Desk) Flush(ctx context.Context) error { return d.records.Await(ctx) }

// Close writes everything out. No other method may be running.
func (d *Desk) Close() error {
	d.decider.Finish(time.Second)
	return d.records.Close()
}
