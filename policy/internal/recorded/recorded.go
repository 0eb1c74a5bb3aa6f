// Package recorded is the engine that repeats what the deployed policy did with each call.
package recorded

import (
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const name = "recorded"

// ungoverned is the outcome of a call without a live decision: nothing stopped it.
var ungoverned = engine.Outcome{Action: toolcall.Allow, ReasonCodes: []string{"UNGOVERNED"}}.Sealed()

// Engine reads each call's live decision.
type Engine struct{ engine.NoHistory }

// Name is "recorded".
func (Engine) Name() string { return name }

// Digest is the name, since the policy behind the decisions is not known.
func (Engine) Digest() string { return name }

// Needs has Session, since the deployed policy may have read earlier calls.
func (Engine) Needs() engine.Needs { return engine.Needs{Session: true} }

// Terms are not recorded.
func (Engine) Terms() engine.Terms { return engine.Terms{} }

// Start has nothing to prepare.
func (Engine) Start(w *engine.Workspace) engine.Decider { return decider{workspace: w} }

type decider struct{ workspace *engine.Workspace }

func (d decider) Before(toolcall.Mode, engine.State) (engine.Decision, time.Duration) {
	live := d.workspace.Call().Live
	if live == nil || live.Action == "" {
		return engine.Decision{Outcome: ungoverned}, engine.Untimed
	}
	took := engine.Untimed
	if live.EvaluationTimeMS != nil && live.Mode != toolcall.Observe { // in OBSERVE, AG2 times the tool itself
		took = engine.Milliseconds(*live.EvaluationTimeMS)
	}
	return engine.Decision{Outcome: engine.OutcomeOf(live, name)}, took
}

func (decider) After(_ toolcall.Mode, _ engine.State, before *engine.Outcome) (*engine.Outcome, engine.Redaction) {
	return before, nil
}

// Replay keeps the recorded time as it is.
func (d decider) Replay(inMonitor, _ engine.State) engine.Answer {
	decision, took := d.Before(toolcall.Monitor, inMonitor)
	return engine.Answer{Monitor: decision, Enforce: decision, Took: took}
}
