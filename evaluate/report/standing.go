package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Standing is the one function that says whether a judged result holds now. It gives a copy in which no candidate is
// a go if there are reasons against the run, and in which a policy that was rolled back is a no-go.
// Applied again with more to say, it can only lower a verdict.
func Standing(judged *Result, whyNoGo []string, rollbacks []run.Rollback) *Result {
	r := *judged
	r.Candidates = slices.Clone(judged.Candidates)
	var verdicts []thresholds.Verdict
	for i := range r.Candidates {
		c := &r.Candidates[i]
		for _, reason := range slices.Backward(whyNoGo) {
			c.block(reason)
		}
		for _, rollback := range rollbacks {
			if rollback.Digest == c.Digest && rollback.Overlaps(r.Filter.Scope()) {
				c.heed(rollback, r.Judged)
			}
		}
		c.Reason = c.reason(&r)
		verdicts = append(verdicts, c.Verdict)
	}
	r.Verdict = thresholds.Worst(verdicts...)
	return &r
}

// RolledBack is a rollback that nobody has lifted.
type RolledBack struct {
	run.Rollback
	// Otherwise is what the verdict would be if a person started a rollout with the policy again.
	Otherwise thresholds.Verdict `json:"otherwise"`
}

// OutdatedByRollback is why a verdict from before a rollback never becomes a go again.
const OutdatedByRollback = "it was judged before the policy was rolled back; check it again on today's traffic"

func (c *Candidate) heed(rollback run.Rollback, judged time.Time) {
	if judged.Before(rollback.Time) {
		c.block(OutdatedByRollback)
	}
	if rollback.Lifted || c.RolledBack != nil {
		return
	}
	c.RolledBack = &RolledBack{Rollback: rollback, Otherwise: c.Verdict}
	c.Verdict = thresholds.NoGo
	c.Blockers = append([]string{"it was rolled back: " + rollback.Reason}, c.Blockers...)
	c.Next = []string{"Mend the cause, and start a new rollout."}
}

func (c *Candidate) block(reason string) {
	if slices.Contains(c.Blockers, reason) {
		return
	}
	if c.Verdict == thresholds.Go {
		c.Verdict, c.Next = thresholds.Inconclusive, []string{"Mend what the lines marked ? say, then ask again."}
	}
	c.Blockers = append([]string{reason}, c.Blockers...)
	if c.RolledBack != nil {
		otherwise := thresholds.Worst(c.RolledBack.Otherwise, thresholds.Inconclusive)
		c.RolledBack = &RolledBack{Rollback: c.RolledBack.Rollback, Otherwise: otherwise}
	}
}

func (c *Candidate) reason(r *Result) string {
	if c.RolledBack != nil {
		return "It was rolled back: " + c.RolledBack.Reason + "."
	}
	for _, check := range c.Checks {
		if check.Status == thresholds.Fail {
			return fmt.Sprintf("%s (%s fails): %s.", CheckTitle(check), check.Check, check.Reason)
		}
	}
	for _, e := range r.Evidence {
		if e.Verdict == c.Verdict && e.Verdict != thresholds.Go {
			return fmt.Sprintf("The %s is %s: %s.", e.Kind, e.Verdict, e.Summary)
		}
	}
	switch {
	case r.Traffic.Calls == 0 && r.Filter.Any():
		return "No call passes the filter, so there is nothing to judge."
	case r.Traffic.Calls == 0:
		return "There are no calls to judge."
	case len(c.Blockers) > 0:
		return "The evidence falls short: " + c.Blockers[0] + "."
	}
	for _, f := range c.Findings {
		if f.IsOpen() && f.Metric == "" {
			return "A finding is open: " + f.Sentence() + "."
		}
	}
	var open []thresholds.Result
	for _, check := range c.Checks {
		if check.Status == thresholds.Undecided {
			open = append(open, check)
		}
	}
	if open != nil {
		check := slices.MaxFunc(open, func(a, b thresholds.Result) int { return cmp.Compare(effort(a), effort(b)) })
		others := ""
		if len(open) > 1 {
			others = "; also open: " + human.Count(len(open)-1, "other check")
		}
		return fmt.Sprintf("%s (%s is not settled): %s%s.", CheckTitle(check), check.Check, check.Reason, others)
	}
	return fmt.Sprintf("Every check passes on %s%s.", r.Traffic.size(), c.caveatOfGo())
}

// effort is how much more traffic a check needs. One that no traffic settles comes before all others.
func effort(check thresholds.Result) int { return cmp.Or(check.MoreSamples, math.MaxInt) }

// AnyGo reports whether a result, which may be nil, has a candidate with a GO.
func AnyGo(r *Result) bool {
	return r != nil && slices.ContainsFunc(r.Candidates, func(c Candidate) bool { return c.Verdict == thresholds.Go })
}
