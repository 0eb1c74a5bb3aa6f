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
	ledgerOf  func(*engine.Memory) *Ledger
	// kept is the workspace's call as of that serial, so that the ledgers of both modes share its texts.
	kept   toolcall.Call
	serial uint64
}

// Track wraps a decider. ledgerOf finds or starts the ledger in a session's own memory.
func Track(inner engine.Decider, w *engine.Workspace, ledgerOf func(*engine.Memory) *Ledger) *Tracker {
	return &Tracker{inner: inner, workspace: w, ledgerOf: ledgerOf}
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
	ledger := t.ledgerOf(state.Own)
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
		t.end(t.ledgerOf(state.Own), mode == toolcall.Enforce && outcome.Withheld)
	}
	return outcome, redaction
}

// Replay lets the inner decider share its work between the modes.
func (t *Tracker) Replay(inMonitor, inEnforce engine.State) engine.Answer {
	monitored, enforced := t.ledgerOf(inMonitor.Own), t.ledgerOf(inEnforce.Own)
	monitored.Begin(t.call())
	enforced.Begin(t.call())
	answer := engine.Replay(t.inner, inMonitor, inEnforce)
	monitored.Run(t.call())
	t.end(monitored, false)
	if answer.Enforce.Action != toolcall.Deny {
		enforced.Run(t.call())
		t.end(enforced, answer.Enforce.Withheld)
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
