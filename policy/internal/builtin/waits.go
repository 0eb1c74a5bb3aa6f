package builtin

import (
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// sameWait is how far a replayed wait may be from a recorded one and still be that wait. Recorded waits are rounded,
// and real sleeps end late; in a long queue these errors would add up.
const sameWait = 20 * time.Millisecond

// recordedDecisionTime is when the recorded decision was made, in Unix nanoseconds. A recorder that writes in the order
// of decisions puts a call that waited after calls that began later.
func recordedDecisionTime(call *toolcall.Call) int64 {
	took := engine.RecordedWait(call)
	if call.Live != nil && call.Live.EvaluationTimeMS != nil {
		took = max(took, engine.Milliseconds(*call.Live.EvaluationTimeMS))
	}
	return call.Time.UnixNano() + int64(took)
}

// waited notes that a call of the session runs after a wait, and returns how long after its recorded time that is.
// The times of the session's later calls already hold the recorded wait, so they are delayed only by the rest.
func (h *recollection) waited(call *toolcall.Call, wait time.Duration, mode toolcall.Mode) time.Duration {
	if mode != toolcall.Enforce {
		return 0
	}
	late, recorded := h.delay+wait, engine.RecordedWait(call)
	if recorded > 0 && (late-recorded).Abs() <= sameWait {
		late = recorded
	}
	h.delay = max(0, late-recorded)
	return late
}
