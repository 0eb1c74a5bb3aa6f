package metrics

import (
	"cmp"

	"github.com/woulddeny/woulddeny/internal/rules"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/toolcall"
)

const mostMismatches = 20

// deployed finds the subject that stands for the policy behind a live decision:
// the one with its digest, else the one named as deployed, else a baseline that
// is a policy or engine. Failing those, a decision that names no policy is taken
// to be the candidate's, since nothing else could show that the replay is right.
func (t *Tally) deployed(live *toolcall.Live, candidate int) int {
	subjects, found := t.run.Subjects, -1
	for i, s := range subjects {
		if digest := live.PolicyDigest; digest != "" && (digest == s.Digest || s.Policy != nil && digest == s.Policy.LiveDigest && t.unedited(i)) {
			return i
		} else if s.Role == run.Deployed {
			found = i
		}
	}
	switch baseline := subjects[0]; {
	case found >= 0:
		return found
	case baseline.Clock != run.RecordedClock && !baseline.Implied:
		return 0
	case baseline.Clock == run.RecordedClock && live.PolicyDigest == "":
		return candidate
	}
	return -1
}

// unedited is false for a candidate when another subject is named as what runs today:
// a candidate made from an export keeps the export's live_digest.
func (t *Tally) unedited(subject int) bool {
	subjects := t.run.Subjects
	return subjects[subject].Role != run.Candidate || subjects[len(subjects)-1].Role != run.Deployed && (subjects[0].Implied || subjects[0].Clock == run.RecordedClock)
}

// deployedOutcome is the replay of the deployed policy in the live decision's mode, or nil.
func (t *Tally) deployedOutcome(c *Call, candidate int) *rules.Outcome {
	if c.Live == nil || c.Live.Action == "" || c.Live.Action == toolcall.Unknown || c.Live.Mode == toolcall.Observe || c.Live.PolicyDigest == rules.NoPolicy {
		return nil
	}
	subject := t.deployed(c.Live, candidate)
	if subject < 0 {
		return nil
	}
	return c.Answers[subject].In(cmp.Or(c.Live.Mode, t.run.Mode))
}

func (t *Tally) parity(c *Call, candidate int) (agrees, known bool) {
	o := t.deployedOutcome(c, candidate)
	if o == nil || !o.Evaluated() {
		return false, false
	}
	return o.Agrees(c.Live), true
}
