package policy

import (
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/recorded"
	"github.com/woulddeny/woulddeny/toolcall"
)

// resultOnly decides the fetch of an MCP resource or prompt. Rules about tool calls do not apply to one, and it spends
// no budget, but its text reaches the model like a result and is scanned like one.
type resultOnly struct {
	decider engine.Decider
	scans   bool
}

// deciderOf gives what decides a call under a policy, which is d for all but fetches.
func deciderOf(call *toolcall.Call, e engine.Engine, d engine.Decider) engine.Decider {
	if _, isRecorded := e.(recorded.Engine); isRecorded || !call.IsFetch() {
		return d
	}
	_, isExternal := d.(engine.Batcher)
	return resultOnly{decider: d, scans: e.Needs().Result && !isExternal}
}

func (resultOnly) Before(mode toolcall.Mode, state engine.State) (engine.Decision, time.Duration) {
	if mode == toolcall.Observe {
		return engine.Decision{Outcome: engine.Observed, Cost: state.Shared.Cost}, 0
	}
	return engine.Decision{Outcome: engine.Allowed, Cost: state.Shared.Cost}, 0
}

func (r resultOnly) After(
	mode toolcall.Mode, state engine.State, before *engine.Outcome,
) (*engine.Outcome, engine.Redaction) {
	if !r.scans {
		return before, nil
	}
	return r.decider.After(mode, state, before)
}
