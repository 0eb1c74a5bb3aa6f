package thresholds

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// Status is the outcome of one check.
type Status string

// The outcomes of a check.
const (
	Pass      Status = "pass"
	Fail      Status = "fail"
	Undecided Status = "inconclusive"
	// NotMeasured is for a check that applies only if the traffic records its metric. It holds nothing up.
	NotMeasured Status = "not measured"
)

// worseThan orders the outcomes as pass, undecided, fail.
func (s Status) worseThan(other Status) bool {
	order := []Status{NotMeasured, Pass, Undecided, Fail}
	return slices.Index(order, s) > slices.Index(order, other)
}

func (s Status) verdict() Verdict {
	switch s {
	case Pass, NotMeasured:
		return Go
	case Fail:
		return NoGo
	}
	return Inconclusive
}

// HoldsUp reports whether the outcome keeps a verdict from go.
func (s Status) HoldsUp() bool { return s.verdict() != Go }

// Result is a check with its outcome.
type Result struct {
	Check
	Status Status `json:"status"`
	Reason string `json:"reason"`
	// Observed is the value that decided the status, if there was data.
	Observed *Value `json:"observed,omitempty"`
	// Projected says that Observed is the ENFORCE projection, which did worse than MONITOR.
	Projected bool `json:"projected,omitempty"`
	// MoreSamples is about how many more sessions, or calls if that is the unit, would settle an undecided check.
	MoreSamples int `json:"more_samples,omitempty"`
	// Review says that labelling the unlabelled denials could settle it.
	Review bool `json:"review,omitempty"`
}

// judgeValue holds a value against the check's max and min. The worse outcome counts.
// Samples is the size of the whole traffic.
func (t *Thresholds) judgeValue(check Check, v *Value, samples int) Result {
	result := Result{Check: check, Status: Undecided, Observed: v}
	switch {
	case v == nil && check.IfRecorded:
		result.Status, result.Reason = NotMeasured, "not measured: "+metricname.Needs(check.Metric)
		return result
	case v == nil:
		result.Reason = "no data: " + metricname.Needs(check.Metric)
		if check.narrowed() {
			result.Reason += ", among the tools and agents that it names"
		}
		return result
	case v.Unsettled != "" && !check.failsRegardless(v):
		result.Reason = v.Unsettled
		return result
	}
	for i, side := range check.limits() {
		status, reason := side.judgeBounds(v)
		var advice settling
		switch {
		case status != Undecided || side.isCounted():
		case side.allowsNoException():
			advice.review = v.Unreviewed > 0 || v.Estimated
		default:
			advice = side.howToSettle(v, t.Unit, samples)
			reason += "; " + advice.text
		}
		if i == 0 || status.worseThan(result.Status) {
			result.Status, result.Reason = status, reason
			result.MoreSamples, result.Review = advice.more, advice.review
		}
	}
	return result
}

// failsRegardless reports whether an unsettled value is already beyond the max.
func (c Check) failsRegardless(v *Value) bool {
	return v.CanOnlyRise && c.Max != nil && v.Low > *c.Max+slack
}

// A limit is a check's max or its min.
type limit struct {
	metric string
	at     float64
	isMin  bool
}

func (c Check) limits() []limit {
	var limits []limit
	if c.Max != nil {
		limits = append(limits, limit{metric: c.Metric, at: *c.Max})
	}
	if c.Min != nil {
		limits = append(limits, limit{metric: c.Metric, at: *c.Min, isMin: true})
	}
	return limits
}

// slack keeps a value that equals its limit but for rounding on the passing side.
const slack = 1e-12

func (l limit) within(value float64) bool {
	if l.isMin {
		return l.at-value <= slack
	}
	return value-l.at <= slack
}

// allowsNoException is true of a rate that must be 0% or 100%, and of no prompts at all.
func (l limit) allowsNoException() bool {
	if l.metric == metricname.Prompts {
		return !l.isMin && l.at == 0
	}
	if !metricname.IsRate(l.metric) {
		return false
	}
	if l.isMin {
		return l.at == 1
	}
	return l.at == 0
}

// ends orders bounds as the one that could pass first, then the one that could fail.
func (l limit) ends(low, high float64) (best, worst float64) {
	if l.isMin {
		return high, low
	}
	return low, high
}

// judgeBounds passes a value whose bounds are both within the limit, and fails one whose bounds are both beyond it.
func (l limit) judgeBounds(v *Value) (Status, string) {
	if l.isCounted() {
		return l.judgeFindings(v)
	}
	if l.allowsNoException() {
		return l.judgeCount(v)
	}
	atWorst, atBest, beyond := "at most", "at least", "above"
	if l.isMin {
		atWorst, atBest, beyond = "at least", "at most", "below"
	}
	best, worst := l.ends(v.Low, v.High)
	switch {
	case l.within(worst):
		return Pass, fmt.Sprintf("%s %s, within the limit of %s", atWorst, l.show(worst), l.show(l.at))
	case !l.within(best) && !math.IsNaN(best):
		return Fail, fmt.Sprintf("%s %s, %s the limit of %s", atBest, l.show(best), beyond, l.show(l.at))
	case math.IsInf(v.High, 1):
		return Undecided, "too little traffic to bound it"
	}
	return Undecided, fmt.Sprintf("between %s and %s, on both sides of the limit of %s",
		l.show(v.Low), l.show(v.High), l.show(l.at))
}

func (l limit) show(value float64) string { return metricname.Format(l.metric, value) }

func (l limit) isCounted() bool { return metricname.Of(l.metric).Kind == metricname.Findings }

// judgeFindings compares a number that owes nothing to chance. High is above Low where more may yet be found.
func (l limit) judgeFindings(v *Value) (Status, string) {
	found := human.Int(v.Count) + " found"
	best, worst := l.ends(v.Low, v.High)
	switch {
	case l.within(worst):
		return Pass, found + ", within the limit of " + l.show(l.at)
	case l.within(best), !l.isMin && metricname.Of(l.metric).Doubts:
		return Undecided, cmp.Or(v.Detail, found)
	case l.isMin:
		return Fail, found + ", below the limit of " + l.show(l.at)
	}
	return Fail, cmp.Or(v.Detail, found)
}

// judgeCount handles "none at all", which no bound could ever show.
func (l limit) judgeCount(v *Value) (Status, string) {
	exceptions := v.Count
	if l.isMin {
		exceptions = v.Total - v.Count
	}
	found := fmt.Sprintf("%s of %s", human.Int(v.Count), human.Int(v.Total))
	if l.metric == metricname.Prompts {
		found = human.Count(v.Count, "prompt")
	}
	switch {
	case v.Estimated && v.Low == 0:
		return Undecided, "the limit allows no exception, which a sample cannot show; label the rest"
	case exceptions == 0 && v.Undecided > 0:
		return Undecided, "the limit allows no exception, and " + undecidedCalls(v) + " may be one"
	case exceptions == 0 && v.Unreviewed == 0:
		return Pass, found + ", and the limit allows no exception"
	case v.Unreviewed > 0 && (exceptions == 0 || v.Low == 0):
		return Undecided, "the limit allows no exception; " + askForReview(v)
	}
	return Fail, found + ", but the limit allows no exception"
}
