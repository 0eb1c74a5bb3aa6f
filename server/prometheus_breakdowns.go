package server

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

const (
	// others is the label value of all that the cap leaves out.
	others = "(others)"
	// longestLabel bounds a label value, which comes from the traffic.
	longestLabel = 120
)

// A windowCount is a number of calls that can be added up over agents, tools or rules.
type windowCount struct {
	name, help string
	of         func(map[string]thresholds.Value) int
}

var (
	decidedCalls = windowCount{"calls", "Decided calls", func(m map[string]thresholds.Value) int {
		return m[metricname.Denial].Total
	}}
	denials = windowCount{"denials", "Denied calls", func(m map[string]thresholds.Value) int {
		return m[metricname.Denial].Count
	}}
	falsePositives = windowCount{"false_positives", "False positives", func(m map[string]thresholds.Value) int {
		return m[metricname.FalsePositive].Count
	}}
	prompts = windowCount{"prompts", "Calls asked about", func(m map[string]thresholds.Value) int {
		return m[metricname.Ask].Count
	}}
)

// collectBreakdowns names the agents, tools and rules with the most denials. Each family adds up to the whole.
func collectBreakdowns(out scrape, c report.Candidate, mostValues int) {
	family := func(label string, slices []report.Slice, counts ...windowCount) {
		for _, count := range counts {
			help := count.help + " in the window, by " + label + "."
			for name, calls := range capped(slices, mostValues, c.Metrics, count) {
				labels := prometheus.Labels{"candidate": c.Name, label: name}
				out.gauge(label+"_"+count.name, help, float64(calls), labels)
			}
		}
	}
	family("agent", c.ByAgent, decidedCalls, denials, falsePositives, prompts)
	family("tool", c.ByTool, decidedCalls, denials, falsePositives, prompts)
	family("rule", c.ByRule, denials, falsePositives, prompts)
}

// capped adds up names that masking or clipping has made equal, since a repeated series would fail the whole scrape.
func capped(slices []report.Slice, most int, whole map[string]thresholds.Value, count windowCount) map[string]int {
	byName, rest := map[string]int{}, count.of(whole)
	for _, slice := range slices[:min(most, len(slices))] {
		calls := count.of(slice.Metrics)
		byName[strings.ToValidUTF8(human.Clip(slice.Name, longestLabel), "?")] += calls
		rest -= calls
	}
	if rest > 0 {
		byName[others] += rest
	}
	return byName
}
