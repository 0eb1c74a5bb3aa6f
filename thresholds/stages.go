package thresholds

import (
	"slices"

	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// optional are the metrics of the stages' presets that need more than bare traffic.
var optional = []string{metricname.ProtocolError, metricname.BrokenTask, "latency_p95_delta_ms", "latency_p99_delta_ms"}

// LeaveUnrecordedAside is for a preset that nobody has named. Its checks on what the traffic does not record then
// hold nothing up.
func (t *Thresholds) LeaveUnrecordedAside() {
	for i, check := range t.Checks {
		t.Checks[i].IfRecorded = check.IfRecorded || slices.Contains(optional, check.Metric)
	}
}

// allowances are the metrics whose limit says how much of a gap in the evidence is borne.
var allowances = []string{metricname.ReceiptLoss, metricname.ParityMismatch, metricname.Unevaluated}

// Over gives the thresholds by which to judge again what others have judged. It has t's limits, and keeps what the
// others say of the evidence: how it is counted, which findings are accepted, and which gaps are borne.
func (t Thresholds) Over(others *Thresholds) *Thresholds {
	if others.Unit == "call" {
		t.Unit = "call"
	}
	t.EqualSessions = (t.EqualSessions || others.EqualSessions) && t.Unit == "session"
	t.NewDenialsOnly = t.NewDenialsOnly || others.NewDenialsOnly
	t.Accept, t.Checks = slices.Concat(t.Accept, others.Accept), slices.Clone(t.Checks)
	for _, check := range others.Checks {
		if slices.Contains(allowances, check.Metric) && !t.HasMaxOnAllTraffic(check.Metric) {
			t.Checks = append(t.Checks, check)
		}
	}
	return &t
}

// Implies reports whether a go by t is sure to be one by other too, if both count the traffic alike.
func (t *Thresholds) Implies(other *Thresholds) bool {
	unmet := func(wanted Check) bool {
		return !slices.ContainsFunc(t.Checks, func(c Check) bool {
			return c.String() == wanted.String() && (wanted.IfRecorded || !c.IfRecorded) &&
				(wanted.Max == nil || c.Max != nil && *c.Max <= *wanted.Max) &&
				(wanted.Min == nil || c.Min != nil && *c.Min >= *wanted.Min)
		})
	}
	return t.Confidence >= other.Confidence && t.MinSamples >= other.MinSamples &&
		!slices.ContainsFunc(other.Checks, unmet)
}
