package rollout

import (
	"slices"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// faults are the metrics of errors, to which a denial never adds.
var faults = []string{
	metricname.ToolError, "tool_error_rate_delta",
	metricname.ProtocolError, "protocol_error_rate_delta",
	metricname.UnknownHandle, metricname.Continuity,
}

// mayRestOnUnreviewedDenials reports whether an agent could have brought a rollback about by being denied. Denials also
// show in handoffs, unfinished tasks, costs and silence, so a cause is suspect unless it is known to be another.
func (h Health) mayRestOnUnreviewedDenials() bool {
	// An agent can have its calls lost, by making them unreadable, and nobody can review those.
	lostCalls := func(c thresholds.Result) bool {
		return c.Metric == metricname.ReceiptLoss && c.Status == thresholds.Fail
	}
	if !h.Unreviewed && !slices.ContainsFunc(h.Checks, lostCalls) {
		return false
	}
	suspect := h.Breach() == "" // it was silence
	for _, check := range h.Checks {
		switch {
		case check.Status != thresholds.Fail:
		case confirmsFalsePositives(check):
			return false
		case !slices.Contains(faults, check.Metric) && !metricname.IsDuration(check.Metric):
			suspect = true
		}
	}
	return suspect
}

// confirmsFalsePositives takes a failed check. Such a metric exceeds a max only by denials that are labelled benign.
func confirmsFalsePositives(check thresholds.Result) bool {
	metric := metricname.Of(check.Metric)
	countsUnlabelled := check.Metric == metricname.Unjustified || check.Metric == metricname.UnjustifiedSession
	needsLabels := metric.UsesLabels && !countsUnlabelled || check.Metric == metricname.BrokenTools
	return needsLabels && metric.Counts == metricname.Denials && check.Min == nil
}

// hasUnreviewed reports whether any denial lacks a label, or has only a sample's estimate.
func hasUnreviewed(metrics map[string]thresholds.Value) bool {
	ofDenials := metrics[metricname.FalseDenialShare]
	return ofDenials.Unreviewed > 0 || ofDenials.Estimated
}
