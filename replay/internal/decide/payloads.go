package decide

import (
	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

var (
	notKept = policy.Unevaluated("the policy needs payloads that --keep-payloads=false did not store; " +
		"check the original files, or wait for new traffic")
	reasonNotKept = policy.Unevaluated("the reason may quote a payload, so --keep-payloads=false leaves it out; " +
		"`woulddeny policy explain` gives it")
)

// heedingPayloads corrects an outcome for the payloads that a record lacks, or that the run may not keep.
func (d *Decider) heedingPayloads(o *policy.Outcome, r *record.Record, needs policy.Needs) *policy.Outcome {
	lacks := r.NotKept()
	switch {
	case lacks.Arguments != "" && needs.Arguments && !o.Evaluated():
		return notKept
	// A policy takes a call without a result for one that returned nothing, and would let it pass.
	case lacks.Result != "" && (needs.Result || needs.History) && o.Action != toolcall.Deny:
		return notKept
	case d.withoutPayloads && !o.Evaluated() && (needs.Arguments || needs.Result || needs.History):
		return reasonNotKept
	}
	return o
}
