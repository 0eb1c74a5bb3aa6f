package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
)

func TestALimitOnTheGoodSideAloneGetsAWarning(t *testing.T) {
	for checks, want := range map[string]string{
		"{metric: denial_rate, min: 5%}":                                              "even if every call is denied",
		"{metric: denial_rate, min: 5%}, {metric: denial_rate, max: 9%, tools: [rm]}": "even if every call is denied",
		"{metric: miss_rate, min: 5%}":                                                "however high",
		"{metric: task_completion_rate, max: 90%}":                                    "however low",
		"{metric: denial_rate, min: 5%, max: 9%}":                                     "",
		"{metric: denial_rate, min: 5%}, {metric: denial_rate, max: 9%}":              "",
		"{metric: task_completion_rate_delta, min: -5%}":                              "",
	} {
		result := NewTally(watchedRun(t, "checks: ["+checks+"]"), Options{VerdictOnly: true}).Result(run.Remarks{})
		got := strings.Join(result.Warnings, "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s warns %q, want %q", checks, got, want)
		}
	}
}

func TestCallsDatedInTheFutureDoNotFillAPeriod(t *testing.T) {
	now := time.Date(2026, 7, 28, 12, 0, 0, 0, time.UTC)
	allowed := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}
	for ahead, want := range map[time.Duration]thresholds.Verdict{
		-time.Hour:     thresholds.Go,
		9 * time.Hour:  thresholds.Go, // local time in Tokyo, logged without its zone
		24 * time.Hour: thresholds.Inconclusive,
	} {
		r := watchedRun(t, "checks: [{metric: denial_rate, max: 50%}]")
		r.Live, r.Created, r.Filter.Since, r.Read = false, now, now.AddDate(0, 0, -7), 100
		tally := NewTally(r, Options{VerdictOnly: true})
		for session := range r.Read {
			call := decided.Call{Answers: []decided.Answer{allowed, allowed}}
			call.Session, call.HasSession, call.Tool, call.Time = session+1, true, "search", now.Add(ahead)
			tally.Add(&call)
		}
		result := tally.Result(run.Remarks{})
		warned := strings.Contains(fmt.Sprint(result.Candidates[0].Findings), "100 calls dated in the future")
		if result.Verdict != want || warned != (want != thresholds.Go) {
			t.Errorf("%v ahead: %s, with warnings %q", ahead, result.Verdict, result.Warnings)
		}
	}
}
