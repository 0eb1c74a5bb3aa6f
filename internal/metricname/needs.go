package metricname

import (
	"slices"
	"strings"
)

// Needs says what traffic must hold for a metric to have a value.
func Needs(metric string) string {
	if slices.Contains(OfCohorts, metric) {
		return "it needs that figure from both a canary and its control group"
	}
	for _, need := range [][2]string{
		{"miss", "calls labelled harmful"},
		{"false_positive", "evaluated calls that are not labelled harmful"},
		{"false_denial", "at least one denial"},
		{"task", "sessions with task_success"},
		{"handoff", "sessions with handoff"},
		{"error", "calls with a status"},
		{"handle", "calls that sent a conversation handle"},
		{"continuity", "calls that sent a conversation handle seen issued earlier"},
		{"parity", "calls with a live decision, and the deployed policy (--deployed)"},
		{"anomaly", "at least 20 sessions"},
		{"latency", "baseline and candidate timed by the same clock"},
	} {
		if strings.Contains(metric, need[0]) {
			return "it needs " + need[1]
		}
	}
	return "it needs evaluated calls"
}
