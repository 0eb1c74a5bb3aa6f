// Package thresholds turns metric values and limits into go, no-go or inconclusive.
package thresholds

import (
	"embed"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

//go:embed presets/*.yaml
var presets embed.FS

// Thresholds is the content of a thresholds file.
type Thresholds struct {
	// Name is the file or preset that they came from.
	Name string `json:"name"`
	// Confidence of 0 compares plain values.
	Confidence float64 `json:"confidence"`
	// Unit is "session", or "call" to treat calls as independent.
	Unit       string  `json:"unit"`
	MinSamples int     `json:"min_samples"`
	Checks     []Check `json:"checks"`
	// Accept has the ids of the suspect rules and loosenings that are intended.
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
}

// Load reads a thresholds file or, where no file has that name, a preset:
// staging, protect, canary, production, rollback or mirror. The empty name is the staging preset.
func Load(name string) (*Thresholds, error) { return load(name, preset) }

// LoadWithPrompts is [Load] for judging a policy that can answer ASK. The presets for check and serve
// then also limit the rise in prompts. A file is taken as it is.
func LoadWithPrompts(name string) (*Thresholds, error) { return load(name, presetWithPrompts) }

func load(name string, presetNamed func(string) (*Thresholds, error)) (*Thresholds, error) {
	if name == "" {
		return presetNamed("staging")
	}
	text, err := textfile.Read(name, textfile.Limit)
	if err == nil {
		return Parse(name, text)
	}
	if t, presetErr := presetNamed(strings.ToLower(name)); presetErr == nil {
		return t, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New(name + ": no such thresholds file; " +
			"the presets are staging, protect, canary, production, rollback and mirror")
	}
	return nil, err
}

func preset(name string) (*Thresholds, error) {
	text, err := presets.ReadFile(path.Join("presets", name+".yaml"))
	if err != nil {
		return nil, err
	}
	return Parse(name+" preset", string(text))
}

// promptLimits has each preset's max for ask_rate_delta. It is not in the presets' files, since a policy that never
// asks would need more traffic to pass a check that it cannot fail.
var promptLimits = map[string]float64{"staging": 0.05, "protect": 0.05, "canary": 0.03, "production": 0.02}

func presetWithPrompts(name string) (*Thresholds, error) {
	t, err := preset(name)
	if limit, limited := promptLimits[name]; limited && err == nil {
		t.Checks = append(t.Checks, Check{Metric: metricname.AskDelta, Max: &limit})
	}
	return t, err
}

// Parse reads YAML or JSON. The name appears in errors and reports.
func Parse(name, text string) (*Thresholds, error) {
	file, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	top := file.Root.Map("confidence", "unit", "min_samples", "checks", "accept")
	t := &Thresholds{
		Name:       name,
		Confidence: top.Get("confidence").Number(0.95),
		Unit:       top.Get("unit").OneOf("unit", "session", "session", "call"),
		MinSamples: top.Get("min_samples").Count(30),
		Accept:     top.Get("accept").Texts(),
	}
	if t.Confidence >= 1 || t.Confidence > 0 && t.Confidence < 0.5 {
		top.Get("confidence").Fail(
			"confidence must be from 0.5 to below 1, as in 0.95 or 95%%, or 0 to compare plain values")
	}
	for _, item := range top.Get("checks").List() {
		t.Checks = append(t.Checks, parseCheck(item))
	}
	if len(t.Checks) == 0 {
		top.Get("checks").Fail("without checks every policy would pass; add one, as in\n" +
			"  checks:\n    - {metric: false_positive_rate, max: 2%%}")
	}
	return t, file.Err()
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
