package console

import (
	"context"
	"testing"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds"
)

func TestTheForecastStandsBesideCanaryAndControl(t *testing.T) {
	h, ctx := served(t, checked(t, traffic(), draft)), t.Context()
	b, rollouts := browse(t, h, webguard.Guard{}), h.Live.Rollouts
	operator := rollout.Operator{Author: rollout.Author{Who: "test"}, Force: "a test"}
	state, err := operator.Start(ctx, rollouts, rollout.Proposal{
		Policy: testkit.File(t, "draft.yaml", draft), Thresholds: "rollback",
		CanaryTools: []string{"read_file"}, CanaryPercent: 25, HighRisk: []string{"drop"},
	})
	testkit.OK(t, err)
	forecast := &report.Forecast{Tokens: 1000, Added: report.Added{Tokens: 120}}
	forecast.ByRule = append(forecast.ByRule, report.RuleAdds{Rule: "<blink>", Added: forecast.Added})
	h.Live.ResultFor = func(context.Context, run.Scope) *report.Result {
		return &report.Result{Candidates: []report.Candidate{
			{Digest: state.Policy.Digest, Costs: forecast.String()},
			{Digest: "another", Costs: "another policy's forecast"},
		}}
	}
	measured := thresholds.Result{
		Check:    thresholds.Check{Metric: "session_cost_delta", Max: new(0.25)},
		Observed: &thresholds.Value{Arms: &thresholds.Arms{Canary: 0.56, Control: 0.5}},
	}
	for state.Stage != rollout.Enforce {
		state, err = operator.Promote(ctx, rollouts)
		testkit.OK(t, err)
		health := rollout.Health{Since: state.Since, Checks: []thresholds.Result{measured}}
		testkit.OK(t, rollouts.Report(ctx, state, health))
		page := b.open("?view=rollout")
		if state.Stage == rollout.Canary {
			page.has(`id="forecast"`, "120 tokens more (12%)", "&lt;blink&gt;", "$0.56", "$0.5")
			page.lacks("another policy", "<blink")
		} else {
			page.lacks(`id="forecast"`)
		}
	}
}
