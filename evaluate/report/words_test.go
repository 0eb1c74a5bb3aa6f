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
