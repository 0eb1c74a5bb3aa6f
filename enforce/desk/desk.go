// Package desk answers those who ask serve about a call as it happens: coding agents' hooks, and gateways.
//
// Such a caller may never say how the call ended. So a call is recorded as soon as it is decided, and a second record
// adds its end. No answer waits for a record to be written.
package desk

import (
	"context"
	"errors"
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
	Warn func(format string, args ...any)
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
	// WillEnd says that the caller means to call End. Until then, history rules see the call as running.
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
		return again.answer
	}
	e := s.add(call, d.decider)
	e.decision.Decide()
	stop, stopped := e.decision.Stopped()
	if !stopped && e.decision.Held() && q.Asking == Nobody {
		stop, stopped = decide.NobodyToAsk(e.decision.TakeDelay().WhyHeld), true
	}
	if stopped {
		return d.stop(s, e, stop)
	}
	e.decision.Proceed()
	e.decision.Report(d.recordIn(s))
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
	o := d.decider.Orders(&call)
	if o.Frozen || o.Hold || o.Suspended != nil || o.Mode == toolcall.Enforce {
		return Answer{Action: toolcall.Deny, Reason: "Blocked by policy: UNREADABLE (" + why.Error() + ")"}
	}
	return Answer{Action: toolcall.Allow}
}

// Lose counts calls that went past the desk unrecorded.
func (d *Desk) Lose(calls int, why string) { d.records.LoseMany(calls, why) }

// Enforcing reports whether any call of an agent may be stopped now.
func (d *Desk) Enforcing(agent string) bool { return d.Rollout.Plan().Guards(agent) }

// valid gives the call as a reader of its record will see it, so that the replay decides the same call.
func valid(call toolcall.Call) (toolcall.Call, error) {
	line, err := call.MarshalJSON()
	if err != nil {
		return call, err
	}
	return toolcall.Parse(string(line))
}

// recordIn reserves the session's next place among the records, and gives the way to fill it.
func (d *Desk) recordIn(s *session) func(*toolcall.Call) {
	place := d.records.Reserve(s.name)
	return func(record *toolcall.Call) { d.records.Fill(place, record) }
}

// Flush waits until every call that has been answered is recorded, or counted as lost.
func (d *Desk) Flush(ctx context.Context) error { return d.records.Await(ctx) }

// Close writes everything out. No other method may be running.
func (d *Desk) Close() error {
	d.decider.Finish(time.Second)
	return d.records.Close()
}
