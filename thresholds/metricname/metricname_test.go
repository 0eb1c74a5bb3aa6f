package metricname

import (
	"slices"
	"strings"
	"testing"
)

func TestEachMetricIsListedOnceAndExplained(t *testing.T) {
	titles := map[string]bool{}
	for i, name := range All {
		words := Words(name)
		if slices.Index(All, name) != i || titles[words.Title] {
			t.Errorf("%s repeats a name or a title", name)
		}
		if words.Meaning == "" || Of(name).Needs == "" {
			t.Errorf("%s does not say what it means and needs", name)
		}
		if strings.HasSuffix(name, "_ms") != IsDuration(name) || strings.HasSuffix(name, "_rate") && !IsRate(name) {
			t.Errorf("the name %s suggests another kind", name)
		}
		titles[words.Title] = true
	}
	for name := range wordings {
		if !slices.Contains(All, name) {
			t.Errorf("%s has words, but is no metric", name)
		}
	}
}

func TestAValueIsWrittenInItsMetricsUnit(t *testing.T) {
	for _, c := range []struct {
		metric string
		value  float64
		want   string
	}{
		{Denial, 0.25, "25%"},
		{DenialDelta, -0.25, "-25%"},
		{"latency_p95_delta_ms", 12, "12 ms"},
		{Prompts, 1.5, "1.5"},
		{SuspectRules, 3, "3"},
		{"not_in_the_table", 0.25, "25%"},
	} {
		if got := Format(c.metric, c.value); got != c.want {
			t.Errorf("%s: got %q, want %q", c.metric, got, c.want)
		}
	}
}
