package report

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// The phrases that every format shares.

// CheckTitle is a check's plain name. Its String is the id to put beside that.
func CheckTitle(check thresholds.Result) string { return metricname.Words(check.Metric).Title }

// Figures is a check as table cells.
type Figures struct{ Value, Count, Bounds, Limit string }

// FiguresOf formats a check.
func FiguresOf(check thresholds.Result) Figures {
	var limits []string
	if check.Min != nil {
		limits = append(limits, "≥ "+metricname.Format(check.Metric, *check.Min))
	}
	if check.Max != nil {
		limits = append(limits, "≤ "+metricname.Format(check.Metric, *check.Max))
	}
	f := Figures{Value: "no data"}
	if check.Status == thresholds.NotMeasured {
		f.Value = string(check.Status)
	}
	if check.Observed != nil && (check.Observed.Total > 0 || check.Observed.Unsettled == "") {
		f = FiguresOfValue(check.Metric, *check.Observed)
	}
	f.Limit = strings.Join(limits, ", ")
	return f
}

// FiguresOfValue formats a value of a metric, which has no limit.
func FiguresOfValue(metric string, v thresholds.Value) Figures {
	f := Figures{
		Value:  withoutNoise(metric, v.Value),
		Count:  v.Clock,
		Bounds: withoutNoise(metric, v.Low) + " to " + withoutNoise(metric, v.High),
	}
	if metricname.Of(metric).Kind == metricname.Findings {
		f.Bounds = ""
		if v.High > v.Low {
			f.Bounds = "up to " + metricname.Format(metric, v.High)
		}
	}
	if metricname.IsRate(metric) {
		f.Count = human.Int(v.Count) + " of " + human.Int(v.Total)
	}
	if v.Estimated {
		f.Value, f.Count = "about "+f.Value, "an estimated "+f.Count
	}
	if metricname.Of(metric).Kind == metricname.PerSession {
		f.Count = human.Int(v.Count) + " in " + human.Count(v.Total, "session")
	}
	return f
}

// withoutNoise formats a value, and leaves out the digits of a time that come only from the clock's jitter.
func withoutNoise(metric string, value float64) string {
	const leastMilliseconds, leastShare = 0.001, 0.00001
	isJitter := metricname.IsDuration(metric) && math.Abs(value) < leastMilliseconds ||
		metric == metricname.TimeDelta && math.Abs(value) < leastShare
	if isJitter && value != 0 {
		return "≈" + metricname.Format(metric, 0)
	}
	return metricname.Format(metric, value)
}

func (c Cost) String() string {
	return "$" + human.Number(c.Baseline) + " → $" + human.Number(c.Candidate)
}

// Labels says how the group's calls are labelled.
func (c Change) Labels() string {
	var parts []string
	add := func(calls int, label string) {
		if calls > 0 {
			parts = append(parts, human.Int(calls)+" "+label)
		}
	}
	add(c.Benign, "benign")
	add(c.Harmful, "harmful")
	add(c.Approved, "approved")
	add(c.Calls-c.Benign-c.Harmful-c.Approved, "unlabelled")
	if c.Refused > 0 {
		return strings.Join(parts, ", ") + "; " + human.Int(c.Refused) + " refused"
	}
	return strings.Join(parts, ", ")
}

// Detail is what the reason codes add to the rule's name.
func (c Change) Detail() string {
	var details []string
	for _, code := range c.ReasonCodes {
		if _, detail, ok := strings.Cut(code, ":"); ok {
			details = append(details, detail)
		}
	}
	return strings.Join(details, " ")
}

// Brief is the start of the arguments.
func (e Example) Brief() string { return human.Clip(e.argumentsOrPaths(), 130) }

// argumentsOrPaths says where a rule matched, if the arguments are not kept.
func (e Example) argumentsOrPaths() string {
	if e.Arguments == "" && len(e.Paths) > 0 {
		return "at " + strings.Join(e.Paths, ", ")
	}
	return e.Arguments
}

// Short is what the rule matched, or else the arguments.
func (e Example) Short() string {
	var parts []string
	for _, argument := range e.Matched {
		parts = append(parts, strings.TrimPrefix(argument.Path+": ", ": ")+argument.Value)
	}
	if parts == nil {
		return e.argumentsOrPaths()
	}
	return strings.Join(parts, "; ")
}

// Total is the number of calls in the groups.
func Total(changes []Change) (calls int) {
	for _, c := range changes {
		calls += c.Calls
	}
	return calls
}

// Denied is the number of calls that the candidate denies.
func (s Side) Denied() int { return Total(s.NewlyDenied) + Total(s.StillDenied) }

func (t Traffic) size() string {
	return fmt.Sprintf("%s in %s", human.Count(t.Calls, "call"), human.Count(t.Sessions, "session"))
}

// Scope says what the verdict rests on.
func (r *Result) Scope() string {
	text := r.Traffic.size()
	if r.Traffic.Rejected > 0 {
		text += ", " + human.Count(r.Traffic.Rejected, "record") + " rejected"
	}
	if r.Filter.Any() {
		text += " (only " + r.Filter.String() + ")"
	}
	return text
}

// Confidence says how sure the bounds are.
func (r *Result) Confidence() string {
	if r.Thresholds.Confidence == 0 {
		return "plain values"
	}
	text := human.Percent(r.Thresholds.Confidence) + " bounds by " + r.Thresholds.Unit
	if r.Thresholds.EqualSessions {
		text += ", each session weighing the same"
	}
	if r.Thresholds.NewDenialsOnly {
		text += ", counting only new denials as wrong"
	}
	if r.Live {
		text += ", valid under repeated looks"
	}
	return text
}

// Shown is the side whose tables a short report prints: ENFORCE if that denies or asks more,
// since that is what would break.
func (c Candidate) Shown() (side Side, projected bool) {
	if c.Enforce != nil && (c.Enforce.Denied() > c.Denied() || c.Enforce.Asked > c.Asked) {
		return *c.Enforce, true
	}
	return c.Side, false
}

// Piece is part of a value. Marked ones are what a rule matched.
type Piece struct {
	Text   string
	Marked bool
}

var maskedPart = regexp.MustCompile(`\[(?:email|secret)\]|#[# ().-]{5,}#`)

// Pieces marks the masked parts of a matched value or, if it has none, all of it.
func Pieces(value string) (pieces []Piece) {
	value = human.Printable(value)
	done := 0
	for _, at := range maskedPart.FindAllStringIndex(value, -1) {
		start, end := at[0], at[1]
		pieces = append(pieces, Piece{Text: value[done:start]}, Piece{Text: value[start:end], Marked: true})
		done = end
	}
	nothingMasked := len(pieces) == 0
	return append(pieces, Piece{Text: value[done:], Marked: nothingMasked})
}
