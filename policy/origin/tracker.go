package origin

import (
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Tracker is a decider that keeps each session's ledger around the decisions of another.
type Tracker struct {
	inner     engine.Decider
	workspace *engine.Workspace
	slotOf    func(*engine.Memory) *Slot
	// kept is the workspace's call as of that serial, so that the ledgers of both modes share its texts.
	kept   toolcall.Call
	serial uint64
}

// Slot holds a ledger in a session's memory. In a replay, both modes hold the same one until they differ.
type Slot struct{ Held *Ledger }

// Ledger finds or starts it.
func (s *Slot) Ledger() *Ledger {
	if s.Held == nil {
		s.Held = new(Ledger)
	}
	return s.Held
}

// Track wraps a decider. slotOf finds the slot in a session's own memory.
func Track(inner engine.Decider, w *engine.Workspace, slotOf func(*engine.Memory) *Slot) *Tracker {
	return &Tracker{inner: inner, workspace: w, slotOf: slotOf}
}

// Kept copies what a ledger reads of a call, whose texts may be parts of a buffer.
func Kept(call *toolcall.Call) toolcall.Call {
	return toolcall.Call{
		ID: call.ID, Status: call.Status, Time: call.Time,
		Tool: strings.Clone(call.Tool), UserRequest: strings.Clone(call.UserRequest),
		Arguments: toolcall.JSON(strings.Clone(string(call.Arguments))),
		Result:    toolcall.JSON(strings.Clone(string(call.Result))),
	}
}

func (t *Tracker) call() *toolcall.Call {
	if t.serial != t.workspace.Serial() {
		t.kept, t.serial = Kept(t.workspace.Call()), t.workspace.Serial()
	}
	return &t.kept
}

// Before takes a call that is asked about to be approved, until its end says otherwise.
func (t *Tracker) Before(mode toolcall.Mode, state engine.State) (engine.Decision, time.Duration) {
	ledger := t.slotOf(state.Own).Ledger()
	ledger.Begin(t.call())
	decision, took := t.inner.Before(mode, state)
	if mode != toolcall.Enforce || decision.Action != toolcall.Deny {
		ledger.Run(t.call())
	}
	return decision, took
}

// After passes over a result that the policy withholds, which the agent never sees.
func (t *Tracker) After(
	mode toolcall.Mode, state engine.State, before *engine.Outcome,
) (*engine.Outcome, engine.Redaction) {
	outcome, redaction := t.inner.After(mode, state, before)
	if mode != toolcall.Enforce || before.Action != toolcall.Deny {
		t.end(t.slotOf(state.Own).Ledger(), mode == toolcall.Enforce && outcome.Withheld)
	}
	return outcome, redaction
}

// Replay lets the inner decider share its work between the modes.
func (t *Tracker) Replay(inMonitor, inEnforce engine.State) engine.Answer {
	monitored, enforced := t.slotOf(inMonitor.Own).Ledger(), t.slotOf(inEnforce.Own)
	if enforced.Held == nil && monitored.calls == 0 {
		enforced.Held = monitored
	}
	monitored.Begin(t.call())
	if enforced.Held != monitored {
		enforced.Ledger().Begin(t.call())
	}
	answer := engine.Replay(t.inner, inMonitor, inEnforce)
	if enforced.Held == monitored && answer.Enforce.Denied() {
		enforced.Held = monitored.clone()
	}
	monitored.Run(t.call())
	monitored.End(t.call())
	if enforced.Held != monitored && answer.Enforce.Action != toolcall.Deny {
		enforced.Held.Run(t.call())
		t.end(enforced.Held, answer.Enforce.Withheld)
	}
	return answer
}

func (t *Tracker) end(ledger *Ledger, withheld bool) {
	if !withheld {
		ledger.End(t.call())
		return
	}
	stopped := *t.call()
	stopped.Status = toolcall.StatusBlocked
	ledger.End(&stopped)
}
