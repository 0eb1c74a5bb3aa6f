package thresholds

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func only(metric string, v Value) Measure {
	return func(c Check) *Value {
		if c.Metric != metric {
			return nil
		}
		return &v
	}
}

func TestChecks(t *testing.T) {
	shrinking := func(factor float64) (float64, float64) { return 0, 0.08 / factor }
	for _, c := range []struct {
		limit  string
		value  Value
		status Status
		reason string
	}{
		{"max: 5%", Value{High: 0.05}, Pass, "within"},
		{"max: 5%", Value{Low: 0.06, High: 0.1}, Fail, "at least 6%"},
		{"max: 5%", Value{High: 0.08, Samples: 100, WithMore: shrinking}, Undecided, "about 63 more sessions"},
		{"max: 5%", Value{High: 0.2, Unreviewed: 12}, Undecided, "review 12 unlabelled denials"},
		{"max: 5%", Value{Unsettled: "label them"}, Undecided, "label them"},
		{"max: 5%", Value{Low: math.NaN(), High: math.NaN()}, Undecided, ""},
		{"min: 0.9", Value{Low: 0.91, High: 1}, Pass, "at least 91%"},
		{"min: 0.9", Value{Low: 0.5, High: 0.8}, Fail, "below"},
		{"max: 0", Value{Total: 9, High: 0.3}, Pass, "0 of 9"},
		{"max: 0", Value{Count: 2, Total: 9, Unreviewed: 2}, Undecided, "review 2"},
		{"max: 0", Value{Count: 2, Total: 9, Unreviewed: 1, Low: 0.01}, Fail, "2 of 9"},
		{"min: 1", Value{Count: 8, Total: 9}, Fail, "8 of 9"},
	} {
		limits, err := Parse("t", "checks: [{metric: false_positive_rate, "+c.limit+"}]")
		testkit.OK(t, err)
		got := limits.Judge(Evidence{Measure: only("false_positive_rate", c.value), Samples: 100}).Checks[0]
		if got.Status != c.status || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s on %+v: %s, %s", c.limit, c.value, got.Status, got.Reason)
		}
	}
}

func TestGoNeedsEveryCondition(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		draw := func(name string) int { return rapid.IntRange(0, 3).Draw(t, name) }
		high, projected, lost, samples := draw("high"), draw("projected"), draw("lost")/3, 28+draw("samples")
		measure := func(high int) Measure {
			return func(c Check) *Value {
				return map[string]*Value{
					"denial_rate":       {High: float64(high) / 10},
					"receipt_loss_rate": {Count: lost, Total: 99},
				}[c.Metric]
			}
		}
		limits, _ := Parse("t", "checks: [{metric: denial_rate, max: 0.2}]")
		got := limits.Judge(Evidence{Measure: measure(high), Projected: measure(projected), Samples: samples}).Verdict
		if earned := high <= 2 && projected <= 2 && lost == 0 && samples >= 30; earned != (got == Go) {
			t.Fatalf("verdict %s", got)
		}
	})
}

func TestMistakesComeWithLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"checks: []": "t:1: without checks",
		"":           "without checks",
		"checks:\n- {metric: denial_rate, max: 5}": "t:2: a limit of 5 on denial_rate is 500%; " +
			"for 5 percent write 5%",
		"checks:\n- {metric: denial_rat, max: 0.1}":                 `did you mean "denial_rate"`,
		"checks:\n- {metric: denial_rate, max: 0,05}":               "decimal comma",
		"checks:\n- {metric: denial_rate}":                          "needs max or min",
		"confidence: 95\nchecks: [{metric: denial_rate, max: 0.1}]": "95%",
		"checks:\n- {metric: denial_rate, max: 0.1, max: 0.9}":      "twice",
	} {
		if _, err := Parse("t", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPresetsLoad(t *testing.T) {
	for _, name := range []string{"", "staging", "Canary", "production"} {
		if limits, err := Load(name, Defaults{Preset: "staging"}); err != nil || len(limits.Checks) < 4 {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestUnboundedValuesSurviveJSON(t *testing.T) {
	data, err := json.Marshal(Value{Total: 3, Value: 1, Low: math.Inf(-1), High: math.Inf(1)})
	testkit.OK(t, err)
	var back Value
	testkit.OK(t, json.Unmarshal(data, &back))
	if back.Total != 3 || back.Value != 1 || !math.IsInf(back.High, 1) || !math.IsInf(back.Low, -1) {
		t.Errorf("%s came back as %+v", data, back)
	}
}
