package metrics

import (
	"cmp"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const mostMismatches = 20

// mismatched is a record whose live decision the replay did not repeat.
type mismatched struct {
	record   int64
	replayed *engine.Outcome
}

// deployed finds the subject that stands for the policy behind a live decision:
// the one with its digest, else the one named as deployed, else a baseline that
// is a policy or engine. Failing those, a decision that names no policy is taken
// to be the candidate's, since nothing else could show that the replay is right.
func (t *Tally) deployed(live *toolcall.Live, candidate int) int {
	subjects, found := t.run.Subjects, -1
	for i, s := range subjects {
		if live.PolicyDigest != "" && t.isKnownAs(i, live.PolicyDigest) {
			return i
		}
		if s.Role == run.Deployed {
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

// isKnownAs reports whether a digest is the subject's own, or that of the enforcer which it was exported from.
func (t *Tally) isKnownAs(subject int, digest string) bool {
	s := t.run.Subjects[subject]
	return digest == s.Digest || digest == s.Policy.LiveDigest() && t.unedited(subject)
}

// unedited is false for a candidate when another subject is named as what runs today:
// a candidate made from an export keeps the export's live_digest.
func (t *Tally) unedited(subject int) bool {
	subjects := t.run.Subjects
	if subjects[subject].Role != run.Candidate {
		return true
	}
	baseline, last := subjects[0], subjects[len(subjects)-1]
	return last.Role != run.Deployed && (baseline.Implied || baseline.Clock == run.RecordedClock)
}

// madeByPolicy reports whether a live decision is one that a replay could repeat.
func madeByPolicy(live *toolcall.Live) bool {
	hasAction := live.Action != "" && live.Action != toolcall.Unknown
	return hasAction && live.Mode != toolcall.Observe && live.PolicyDigest != engine.NoPolicy
}

// addParity compares a live decision with the replay of the deployed policy in that decision's mode.
// It reports whether the replay gave no decision to compare.
func (p *policyCount) addParity(c *decided.Call, own *engine.Outcome) (untested bool) {
	if !madeByPolicy(c.Live) || c.Live.Unrepeatable != "" {
		return false
	}
	subject := p.tally.deployed(c.Live, p.subject)
	if subject < 0 {
		p.uncompared += p.tally.sign()
		return false
	}
	o := c.Answers[subject].In(cmp.Or(c.Live.Mode, p.tally.run.Mode))
	if !o.Evaluated() {
		if own.Evaluated() {
			countIn(p.othersUnknown, report.Undecided{By: "the deployed policy", Cause: o.Unevaluated}, p.tally.sign())
		}
		p.untested += p.tally.sign()
		return true
	}
	agrees := o.Agrees(c.Live)
	p.shares.event(mismatch, !agrees)
	if !agrees {
		p.mismatches.Keep = p.tally.examplesKept()
		p.mismatches.Apply(p.tally.change, stats.Rank{c.Session, c.Seq}, mismatched{record: c.Record, replayed: o})
		p.tally.require(p.mismatches.Knows(mostMismatches))
	}
	return false
}

var onlyMonitored = engine.Unevaluated("a finding recorded in MONITOR does not say whether ENFORCE would withhold " +
	"the result; name the policy with --deployed")

// baselineFor mends a recorded baseline where the modes differ:
// BLOCK withholds a result in ENFORCE and only redacts it in MONITOR.
func (p *policyCount) baselineFor(c *decided.Call, base *engine.Outcome) *engine.Outcome {
	recorded := p.tally.run.Subjects[0].Clock == run.RecordedClock
	if !recorded || len(c.Live.OutputReasonCodes) == 0 || cmp.Or(c.Live.Mode, p.mode) == p.mode {
		return base
	}
	if subject := p.tally.deployed(c.Live, p.subject); subject >= 0 {
		return c.Answers[subject].In(p.mode)
	}
	if p.mode == toolcall.Enforce && !base.Denied() {
		return onlyMonitored
	}
	return base
}
