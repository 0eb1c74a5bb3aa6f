package report

import (
	"testing"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func TestAnEstimateIsMarkedAsOne(t *testing.T) {
	counted := thresholds.Value{Value: 1, Low: 0.9, High: 1, Count: 2976, Total: 2976}
	estimated := counted
	estimated.Estimated = true
	for want, value := range map[string]thresholds.Value{
		"2,976 of 2,976": counted, "an estimated 2,976 of 2,976": estimated,
	} {
		if got := FiguresOfValue(metricname.Miss, value).Count; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheHeadlineSaysWhichDenialsAreOld(t *testing.T) {
	var c Candidate
	c.NewlyDenied, c.StillDenied = []Change{{Calls: 8}}, []Change{{Calls: 75, Harmful: 3}}
	for onlyNew, want := range map[bool]string{
		false: "80 of 1,000 calls denied (80 unlabelled), besides 3 labelled harmful; " +
			"the baseline denies 72 of those 80 too.",
		true: "8 of 1,000 calls newly denied (8 unlabelled).",
	} {
		if got := c.breaks(1000, onlyNew); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheClocksJitterIsNotSpeltOut(t *testing.T) {
	for _, c := range []struct {
		metric string
		value  float64
		want   string
	}{
		{"latency_p95_delta_ms", -0.000051, "≈0 ms"},
		{"latency_p95_delta_ms", 0, "0 ms"},
		{"latency_p95_delta_ms", 0.014, "0.014 ms"},
		{metricname.TimeDelta, -1.68e-8, "≈0%"},
		{metricname.TimeDelta, 0.002, "0.2%"},
		{metricname.Miss, 1e-6, "0.0001%"},
	} {
		if got := FiguresOfValue(c.metric, thresholds.Value{Value: c.value}).Value; got != c.want {
			t.Errorf("%s at %v: got %q, want %q", c.metric, c.value, got, c.want)
		}
	}
}
