package decide

import (
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

var (
	notKept = engine.Unevaluated("the policy needs payloads that --keep-payloads=false did not store; " +
		"check the original files, or wait for new traffic")
	reasonNotKept = engine.Unevaluated("the reason may quote a payload, so --keep-payloads=false leaves it out; " +
		"`woulddeny policy explain` gives it")
	noTool = engine.Unevaluated("the logged decision names no tool, so only Rego can decide it; " +
		"log only tool calls, or say where the name is with --map tool=input.KEY")
)

// A payloadReader is what a subject reads of a call.
type payloadReader struct {
	engine.Needs
	// external says that it is another program, which may take missing arguments for none and allow the call.
	// The other engines answer UNKNOWN where they need them.
	external bool
	// readsQueries says that it can decide a logged query that names no tool.
	readsQueries bool
}

// heedingPayloads corrects an outcome for the payloads that a record lacks, or that the run may not keep.
func (d *Decider) heedingPayloads(o *engine.Outcome, r *record.Record, reads payloadReader) *engine.Outcome {
	lacks := r.NotKept()
	switch {
	case lacks.Arguments != "" && reads.Arguments && (reads.external || !o.Evaluated()):
		return notKept
	case lacks.Extra != "" && (reads.external || !o.Evaluated()):
		return notKept
	case lacks.UserRequest != "" && (reads.external || reads.History || !o.Evaluated()):
		return notKept
	// A missing result may also bear on the calls that follow, so only a denial stands without it.
	case lacks.Result != "" && (reads.Result || reads.History) && o.Action != toolcall.Deny:
		return notKept
	case d.withoutPayloads && !o.Evaluated() && (reads.Arguments || reads.Result || reads.History):
		return reasonNotKept
	}
	return o
}
