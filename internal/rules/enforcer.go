package rules

import (
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Enforcer decides calls one at a time in one mode, as a deployed middleware does.
// It belongs to one goroutine.
type Enforcer struct {
	Mode toolcall.Mode
	// RealTime says that waits really happen, so that later calls' times already include them, and that calls come in their true order.
	RealTime bool
	engine   Engine
	decider  *Decider
	global   Memory
	sessions map[string]*remembered
}

type remembered struct {
	Memory
	used time.Duration
}

// NewEnforcer starts with no calls made.
func NewEnforcer(p *Policy, mode toolcall.Mode) *Enforcer {
	e := &Enforcer{Mode: mode, sessions: map[string]*remembered{}}
	e.decider = e.engine.Add(p)
	return e
}

// Policy is the policy that is applied.
func (e *Enforcer) Policy() *Policy { return e.decider.policy }

// Before decides a call that is about to run.
func (e *Enforcer) Before(call *toolcall.Call) (Decision, time.Duration) {
	session := e.sessions[call.Session]
	if session == nil {
		if session = new(remembered); call.Session != "" {
			e.sessions[call.Session] = session
		}
	}
	state := State{&session.Memory, &session.Memory}
	if session.used = clock(); e.Policy().Global {
		state.Shared = &e.global
	}
	for _, h := range []*History{state.Own.History, state.Shared.History} {
		if e.RealTime && h != nil {
			h.Delay, h.Latest = 0, 0
		}
	}
	e.engine.Read(call)
	return e.decider.Before(e.Mode, state)
}

// After scans the call's result.
func (e *Enforcer) After(call *toolcall.Call, before *Outcome) (*Outcome, Redaction) {
	e.engine.Read(call)
	return e.decider.After(e.Mode, before)
}

// Decide is Before and After on a recorded call.
func (e *Enforcer) Decide(call *toolcall.Call) toolcall.Decision {
	d, took := e.Before(call)
	d.Outcome, _ = e.After(call, d.Outcome)
	row := d.Row(call, e.Mode, took)
	row.Policy, row.PolicyDigest = e.Policy().Name, e.Policy().Digest
	return row
}

// Forget drops the state of sessions that have been idle for that long.
func (e *Enforcer) Forget(idle time.Duration) {
	for name, session := range e.sessions {
		if clock()-session.used > idle {
			delete(e.sessions, name)
		}
	}
}

// Row is the decision as users see it, without the names of policy and decision.
func (d Decision) Row(call *toolcall.Call, mode toolcall.Mode, took time.Duration) toolcall.Decision {
	return toolcall.Decision{
		ID: call.ID, Session: call.Session, Tool: call.Tool, Mode: mode,
		Action: d.Action, ReasonCodes: d.ReasonCodes, RiskScore: d.RiskScore, OutputReasonCodes: d.OutputReasonCodes,
		MatchedRules: d.MatchedRules, DataClasses: d.DataClasses, Unevaluated: d.Unevaluated,
		EvaluationTimeMS: float64(took+d.Wait) / 1e6, CumulativeCost: d.Cost, Outcome: d.Receipt(mode, call.Status),
	}
}
