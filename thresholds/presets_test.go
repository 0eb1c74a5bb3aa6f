package thresholds

import (
	"slices"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func TestAFileChangesAPreset(t *testing.T) {
	for name, c := range map[string]struct {
		file     string
		defaults Defaults
		// want gives the unnarrowed max of some metrics, or -1 where there is to be none.
		want       map[string]float64
		confidence float64
	}{
		"a new metric keeps the guards": {
			"checks: [{metric: unevaluated_rate, max: 1%}]", Defaults{Preset: "staging"},
			map[string]float64{"unevaluated_rate": 0.01, "false_positive_rate": 0.05, "ask_rate_delta": -1}, 0.95,
		},
		"a limit replaces the preset's": {
			"checks: [{metric: false_positive_rate, max: 9%}]", Defaults{Preset: "staging", Asks: true},
			map[string]float64{"false_positive_rate": 0.09, "broken_tools": 0, "ask_rate_delta": 0.05}, 0.95,
		},
		"a limit on one tool replaces nothing": {
			"checks: [{metric: false_positive_rate, max: 1%, tools: [pay]}]", Defaults{Preset: "staging"},
			map[string]float64{"false_positive_rate": 0.05}, 0.95,
		},
		"another preset, without checks": {
			"extends: Production", Defaults{Preset: "staging"}, map[string]float64{"false_positive_rate": 0.01}, 0.99,
		},
		"the command's own preset": {
			"min_samples: 5", Defaults{Preset: "rollback"},
			map[string]float64{"denial_rate": 0.1, "broken_tools": -1}, 0.95,
		},
		"none": {
			"{extends: none, checks: [{metric: denial_rate, max: 1%}]}", Defaults{Preset: "staging", Asks: true},
			map[string]float64{"denial_rate": 0.01, "false_positive_rate": -1, "ask_rate_delta": -1}, 0.95,
		},
	} {
		limits, err := Load(testkit.File(t, "limits.yaml", c.file), c.defaults)
		testkit.OK(t, err)
		for metric, want := range c.want {
			got := []float64{}
			for _, check := range limits.Checks {
				if check.Metric == metric && !check.narrowed() {
					got = append(got, *check.Max)
				}
			}
			if want < 0 && len(got) > 0 || want >= 0 && !slices.Equal(got, []float64{want}) {
				t.Errorf("%s: %s has the limits %v, want %v", name, metric, got, want)
			}
		}
		if limits.Confidence != c.confidence {
			t.Errorf("%s: confidence %v", name, limits.Confidence)
		}
	}
}

func TestAFileThatChecksNothingIsRefused(t *testing.T) {
	for _, text := range []string{"", "# later\n", "checks: []", "extends: none", "extends: stagin"} {
		if _, err := Load(testkit.File(t, "limits.yaml", text), Defaults{Preset: "staging"}); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestOnlyAPresetsCheckMayGoUnmeasured(t *testing.T) {
	measure := func(check Check) *Value {
		if check.Metric == metricname.CostDelta {
			return nil
		}
		return &Value{Total: 100}
	}
	for file, want := range map[string]Verdict{
		"unit: session": Go, "checks: [{metric: cost_delta, max: 9%}]": Inconclusive,
	} {
		limits, err := Load(testkit.File(t, "limits.yaml", file), Defaults{Preset: "staging"})
		testkit.OK(t, err)
		if got := limits.Judge(Evidence{Measure: measure, Samples: 100}).Verdict; got != want {
			t.Errorf("%s: %s", file, got)
		}
	}
}
