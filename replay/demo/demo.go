// Package demo runs the whole pipeline on the synthetic sample in data/.
package demo

import (
	"context"
	"errors"
	"strings"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/data"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Command marks the demo's runs, which approve nothing.
const Command = "woulddeny demo"

// Step is one check of the demo.
type Step struct{ Story, candidate, preset string }

// Steps are a draft, a policy that only looks harmless, and the draft's fix.
var Steps = []Step{
	{"A shop's three agents (synthetic traffic). A first draft of a stricter policy:", "draft.yaml", "staging"},
	{
		"A careful policy instead. It breaks nothing, but a typo means that it stops nothing new:",
		"quiet.yaml",
		"protect",
	},
	{
		"The draft with its forgotten tools allowed, its personal-data rule narrowed and its budget raised:",
		"fixed.yaml", "staging",
	},
}

func text(name string) string {
	content, _ := data.Sample.ReadFile(name) // embedded, so a missing file fails to parse in the tests
	return string(content)
}

// Run makes the step's check.
func (s Step) Run(ctx context.Context, p replay.Pipeline, reveal bool) (*report.Result, error) {
	baseline, baselineErr := policy.Parse("current.yaml", text("current.yaml"))
	candidate, candidateErr := policy.Parse(s.candidate, text(s.candidate))
	limits, limitsErr := thresholds.Load("", thresholds.Defaults{Preset: s.preset})
	entries, labelsErr := labels.Parse("labels.csv", text("labels.csv"))
	if err := errors.Join(baselineErr, candidateErr, limitsErr, labelsErr); err != nil {
		return nil, err
	}
	r := run.New()
	r.Command, r.Thresholds, r.Unlisted = Command, limits, true
	r.Add(run.NewSubject(run.Baseline, baseline))
	r.Add(run.NewSubject(run.Candidate, candidate))
	traffic := capture.FromReader(strings.NewReader(text("traffic.jsonl")))
	return p.Check(ctx, r, traffic, entries, reveal)
}
