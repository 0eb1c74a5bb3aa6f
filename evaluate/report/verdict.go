package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Blocked is a copy in which no candidate is a go, for the given reason.
func (r *Result) Blocked(reason string) *Result {
	blocked := *r
	blocked.Candidates = slices.Clone(r.Candidates)
	for i := range blocked.Candidates {
		c := &blocked.Candidates[i]
		c.Verdict = thresholds.Worst(c.Verdict, thresholds.Inconclusive)
		c.Blockers = append([]string{reason}, c.Blockers...)
		c.Next = []string{}
	}
	blocked.Conclude()
	return &blocked
}

// Conclude sets the overall verdict and each candidate's reason.
func (r *Result) Conclude() {
	var verdicts []thresholds.Verdict
	for i := range r.Candidates {
		c := &r.Candidates[i]
		c.Reason = c.reason(r)
		verdicts = append(verdicts, c.Verdict)
	}
	r.Verdict = thresholds.Worst(verdicts...)
}

func (c *Candidate) reason(r *Result) string {
	for _, check := range c.Checks {
		if check.Status == thresholds.Fail {
			return fmt.Sprintf("%s fails: %s.", check.Check, check.Reason)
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
	var open []thresholds.Result
	for _, check := range c.Checks {
		if check.Status == thresholds.Undecided {
			open = append(open, check)
		}
	}
	if open != nil {
		check := slices.MaxFunc(open, func(a, b thresholds.Result) int { return cmp.Compare(effort(a), effort(b)) })
		text := fmt.Sprintf("%s is not settled: %s.", check.Check, check.Reason)
		if len(open) > 1 {
			text += " Also open: " + human.Count(len(open)-1, "other check") + "."
		}
		return text
	}
	return fmt.Sprintf("Every check passes on %s.", r.Traffic.size())
}

// effort is how much more traffic a check needs. One that no traffic settles comes before all others.
func effort(check thresholds.Result) int { return cmp.Or(check.MoreSamples, math.MaxInt) }

// AnyGo reports whether a result, which may be nil, has a candidate with a GO.
func AnyGo(r *Result) bool {
	return r != nil && slices.ContainsFunc(r.Candidates, func(c Candidate) bool { return c.Verdict == thresholds.Go })
}
