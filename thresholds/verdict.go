package thresholds

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// Verdict is the answer to "may this policy be enforced?".
type Verdict string

// The verdicts.
const (
	Go           Verdict = "go"
	NoGo         Verdict = "no-go"
	Inconclusive Verdict = "inconclusive"
)

// Worst is no-go before inconclusive before go. Of no verdicts it is inconclusive.
func Worst(verdicts ...Verdict) Verdict {
	switch {
	case slices.Contains(verdicts, NoGo):
		return NoGo
	case len(verdicts) == 0 || slices.ContainsFunc(verdicts, func(v Verdict) bool { return v != Go }):
		return Inconclusive
	}
	return Go
}

// Measure gives a check's metric on the calls in its scope, or nil if there is no data.
type Measure func(Check) *Value

// Evidence is what a candidate is judged on.
type Evidence struct {
	Measure Measure
	// Projected, if set, measures the ENFORCE projection of a MONITOR run.
	Projected Measure
	// Samples counts sessions, or calls if that is the unit.
	Samples int
	// Blockers are reasons, found elsewhere, why the verdict cannot be go.
	Blockers []string
}

// Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict Verdict  `json:"verdict"`
	Checks  []Result `json:"checks"`
	// Blockers are what rules out go, apart from the checks.
	Blockers []string `json:"blockers"`
}

// MoreSamples is about how many more samples would settle every check that more traffic can settle.
func (j Judgement) MoreSamples() (most int) {
	for _, check := range j.Checks {
		most = max(most, check.MoreSamples)
	}
	return most
}

// gaps are the metrics that must be zero unless a check on all traffic gives them a max.
var gaps = []struct{ metric, problem string }{
	{metricname.ReceiptLoss, "calls have no stored decision or no receipt"},
	{metricname.ParityMismatch, "live decisions differ from the replay of the deployed policy"},
}

// Judge applies the thresholds.
func (t *Thresholds) Judge(e Evidence) Judgement {
	j := Judgement{Verdict: Go}
	for _, check := range t.Checks {
		result := t.judgeCheck(check, e)
		j.Checks = append(j.Checks, result)
		j.Verdict = Worst(j.Verdict, result.Status.verdict())
	}
	j.Blockers = t.blockers(e, j.MoreSamples())
	if len(j.Blockers) > 0 {
		j.Verdict = Worst(j.Verdict, Inconclusive)
	}
	return j
}

// blockers lists what rules out go, whatever the checks say. They need that many more samples.
func (t *Thresholds) blockers(e Evidence, moreForChecks int) []string {
	blockers := append([]string{}, e.Blockers...) // never nil: JSON shows an empty list
	if len(t.Checks) == 0 {
		blockers = append(blockers, "there are no checks")
	}
	for _, gap := range gaps {
		if t.HasMaxOnAllTraffic(gap.metric) {
			continue
		}
		if result := t.judgeCheck(Check{Metric: gap.metric, Max: new(0.0)}, e); result.Status == Fail {
			blockers = append(blockers, fmt.Sprintf(
				"%s of %s %s; mend that, or set a max for %s in the thresholds file",
				human.Int(result.Observed.Count), human.Int(result.Observed.Total), gap.problem, gap.metric))
		}
	}
	if least := max(t.MinSamples, 1); e.Samples < least {
		need := human.Int(least-e.Samples) + " more are needed"
		if moreForChecks > least-e.Samples {
			need = "the checks need about " + human.Int(moreForChecks) + " more"
		}
		blockers = append(blockers, fmt.Sprintf("only %s could be evaluated, and min_samples is %d; %s",
			human.Count(e.Samples, t.Unit), least, need))
	}
	return blockers
}

// HasMaxOnAllTraffic reports whether a check that is not narrowed gives the metric a max.
func (t *Thresholds) HasMaxOnAllTraffic(metric string) bool {
	return slices.ContainsFunc(t.Checks, func(c Check) bool {
		return c.Metric == metric && c.Max != nil && !c.narrowed()
	})
}

// judgeCheck gives the worse of the measured outcome and the projected one.
func (t *Thresholds) judgeCheck(check Check, e Evidence) Result {
	value := e.Measure(check)
	if value == nil && check.Otherwise != "" {
		check.Metric, check.Otherwise = check.Otherwise, ""
		value = e.Measure(check)
	}
	measured := t.judgeValue(check, value, e.Samples)
	if e.Projected == nil {
		return measured
	}
	projected := t.judgeValue(check, e.Projected(check), e.Samples)
	needsMore := projected.Status == measured.Status && projected.MoreSamples > measured.MoreSamples
	if !projected.Status.worseThan(measured.Status) && !needsMore {
		return measured
	}
	projected.Projected = true
	projected.Reason = "under ENFORCE: " + projected.Reason
	return projected
}
