// Package thresholds turns metric values and limits into go, no-go or inconclusive.
package thresholds

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// Thresholds is the content of a thresholds file.
type Thresholds struct {
	// Name is the file or preset that they came from.
	Name string `json:"name"`
	// Extends is the preset that a file changes, or None. It is empty for a preset.
	Extends string `json:"extends,omitempty"`
	// Confidence of 0 compares plain values.
	Confidence float64 `json:"confidence"`
	// Unit is "session", or "call" to treat calls as independent.
	Unit string `json:"unit"`
	// EqualSessions gives each session the same weight in a rate, however many calls it has.
	EqualSessions bool `json:"equal_sessions,omitempty"`
	// NewDenialsOnly leaves the calls that the baseline denies too out of the denials that may be wrong.
	NewDenialsOnly bool    `json:"new_denials_only,omitempty"`
	MinSamples     int     `json:"min_samples"`
	Checks         []Check `json:"checks"`
	// Accept has the ids of the findings that are intended.
	Accept []string `json:"accept,omitempty"`
}

// Limits reports whether a check names the metric, also as the one that it falls back on.
func (t *Thresholds) Limits(metric string) bool {
	return slices.ContainsFunc(t.Checks, func(c Check) bool { return c.Metric == metric || c.Otherwise == metric })
}

// Check limits one metric, on the tools and agents that its patterns match, or on all.
type Check struct {
	Metric string   `json:"metric"`
	Max    *float64 `json:"max,omitempty"`
	Min    *float64 `json:"min,omitempty"`
	Tools  []string `json:"tools,omitempty"`
	Agents []string `json:"agents,omitempty"`
	// Otherwise is the metric that is held to the same limits if Metric has no data.
	Otherwise string `json:"otherwise,omitempty"`
	// IfRecorded marks a preset's check on something that the traffic need not record. Without data it is left aside.
	IfRecorded bool `json:"if_recorded,omitempty"`
}

// Parse reads YAML or JSON. The name appears in errors and reports. The text starts from no preset unless it names one.
func Parse(name, text string) (*Thresholds, error) {
	return ParseOver(name, text, Defaults{Preset: None})
}

// ParseOver reads thresholds that change the default preset, unless they name another.
func ParseOver(name, text string, defaults Defaults) (*Thresholds, error) {
	file, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	top := file.Root.Map("extends", "confidence", "unit", "weight", "denials", "min_samples", "checks", "accept")
	extends := top.Get("extends").OneOf("preset", defaults.Preset, append([]string{None}, Presets...)...)
	if err := file.Err(); err != nil {
		return nil, err
	}
	t := &Thresholds{Confidence: 0.95, Unit: "session", MinSamples: 30}
	if extends != None {
		if t, err = preset(extends, defaults); err != nil {
			return nil, err
		}
	}
	t.Name, t.Extends = name, extends
	t.Confidence = top.Get("confidence").Number(t.Confidence)
	t.Unit = top.Get("unit").OneOf("unit", t.Unit, "session", "call")
	t.MinSamples = top.Get("min_samples").Count(t.MinSamples)
	t.Accept = top.Get("accept").Texts()
	if weight := top.Get("weight"); !weight.Absent() {
		t.EqualSessions = weight.OneOf("weight", "", "session", "call") == "session"
	}
	if denials := top.Get("denials"); !denials.Absent() {
		t.NewDenialsOnly = denials.OneOf("denials", "", "all", "new") == "new"
	}
	t.EqualSessions = t.EqualSessions && t.Unit == "session"
	if t.Confidence >= 1 || t.Confidence > 0 && t.Confidence < 0.5 {
		top.Get("confidence").Fail(
			"confidence must be from 0.5 to below 1, as in 0.95 or 95%%, or 0 to compare plain values")
	}

	var own []Check
	for _, item := range top.Get("checks").List() {
		own = append(own, parseCheck(item))
	}
	saysNothing := len(file.Root.Entries()) == 0
	if len(own) == 0 && (extends == None || !top.Get("checks").Absent() || saysNothing) {
		top.Get("checks").Fail("without checks every policy would pass; add one, as in\n" +
			"  checks:\n    - {metric: false_positive_rate, max: 2%%}")
	}
	t.Checks = append(own, notReplaced(t.Checks, own)...)
	return t, file.Err()
}

// notReplaced lists the preset's checks that stay. A check on some tools or agents replaces none, or tightening the
// limit for one tool would lift it for all others.
func notReplaced(presetChecks, own []Check) []Check {
	return slices.DeleteFunc(presetChecks, func(old Check) bool {
		return slices.ContainsFunc(own, func(c Check) bool { return c.Metric == old.Metric && !c.narrowed() })
	})
}

// Title names the thresholds, and says what a file starts from.
func (t Thresholds) Title() string {
	switch t.Extends {
	case "":
		return t.Name
	case None:
		return t.Name + " alone (extends: none)"
	}
	return t.Name + " on the " + t.Extends + " preset"
}

func parseCheck(item yamlfile.Node) Check {
	// YAML reads {max: 0,05} as a max of 0 and a key 05.
	for _, entry := range item.Entries() {
		if key := entry.Name(); key != "" && key[0] >= '0' && key[0] <= '9' {
			entry.Fail("a decimal comma splits the limit in two; write a point, as in 0.05")
		}
	}
	fields := item.Map("metric", "max", "min", "tools", "agents", "otherwise")
	metric := fields.Need("metric").OneOf("metric", "", metricname.All...)
	check := Check{
		Metric: metric,
		Max:    parseLimit(fields.Get("max"), metric),
		Min:    parseLimit(fields.Get("min"), metric),
		Tools:  parsePatterns(fields.Get("tools")),
		Agents: parsePatterns(fields.Get("agents")),
	}
	check.Otherwise = fields.Get("otherwise").OneOf("metric", "", metricname.All...)
	switch {
	case check.Otherwise != "" && metricname.Of(check.Otherwise).Kind != metricname.Of(metric).Kind:
		item.Fail("%s and %s have different units, so one limit cannot serve both", metric, check.Otherwise)
	case check.narrowed() && (metricname.Of(metric).Whole || metricname.Of(check.Otherwise).Whole):
		item.Fail("this check cannot be narrowed; remove tools and agents")
	case check.Max == nil && check.Min == nil:
		item.Fail("the check on %s needs max or min", metric)
	case check.Max != nil && check.Min != nil && *check.Min > *check.Max:
		item.Fail("min is above max, so the check can never pass")
	}
	return check
}

func parseLimit(n yamlfile.Node, metric string) *float64 {
	if n.Absent() {
		return nil
	}
	value := n.Signed(0)
	isPercentage := strings.Contains(n.Text(""), "%")
	// A bare 5 most likely means 5%, and would let everything pass. A min of 1 is a sound way to ask for all.
	lacksPercentSign := !isPercentage && (value > 1 || value == 1 && n.Name() == "max")
	switch {
	case metricname.IsDuration(metric):
		if isPercentage {
			n.Fail("%s is in milliseconds, not a percentage", metric)
		}
	case metricname.Of(metric).Kind == metricname.PerSession:
		if isPercentage {
			n.Fail("%s is a number of prompts, not a percentage; for a share of the calls, use %s or %s",
				metric, metricname.Ask, metricname.AskDelta)
		} else if value < 0 && metric == metricname.Prompts {
			n.Fail("%s is never below 0; to ask for fewer prompts, use %s", metric, metricname.PromptsDelta)
		}
	case metricname.Of(metric).Kind == metricname.Findings:
		if isPercentage || value < 0 {
			n.Fail("%s is a number of findings, as in max: 0", metric)
		}
	case lacksPercentSign:
		n.Fail("a limit of %v on %s is %v%%; for %v percent write %v%% or %v",
			value, metric, value*100, value, value, value/100)
	case metricname.IsRate(metric) && (value < 0 || value > 1):
		n.Fail("%s lies between 0 and 100%%", metric)
	}
	return &value
}

func parsePatterns(n yamlfile.Node) []string {
	patterns := n.Texts()
	if !n.Absent() && len(patterns) == 0 {
		n.Fail("an empty list of %s matches nothing; leave it out to count all", n.Name())
	}
	return patterns
}

// narrowed reports whether the check covers only some tools or agents.
func (c Check) narrowed() bool { return len(c.Tools) > 0 || len(c.Agents) > 0 }

// String names the metric and what narrows it.
func (c Check) String() string {
	name := c.Metric
	if len(c.Tools) > 0 {
		name += " on " + strings.Join(c.Tools, ", ")
	}
	if len(c.Agents) > 0 {
		name += " by " + strings.Join(c.Agents, ", ")
	}
	return name
}
