package report

import (
	"math"
	"testing"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func TestAGaugeDrawsBoundsInsideThePassingRangeOnlyIfTheyAre(t *testing.T) {
	atMost := thresholds.Check{Metric: metricname.Denial, Max: new(0.1)}
	atLeast := thresholds.Check{Metric: metricname.TaskCompletion, Min: new(0.9)}
	change := thresholds.Check{Metric: metricname.CostDelta, Max: new(0.0)}
	for _, c := range []struct {
		name   string
		check  thresholds.Check
		value  thresholds.Value
		inside bool
	}{
		{"under a max", atMost, thresholds.Value{Value: 0.02, High: 0.05}, true},
		{"across a max", atMost, thresholds.Value{Value: 0.02, High: 0.11}, false},
		{"over a min", atLeast, thresholds.Value{Low: 0.95, Value: 0.97, High: 0.99}, true},
		{"across a min", atLeast, thresholds.Value{Low: 0.85, Value: 0.97, High: 1}, false},
		{"a saving", change, thresholds.Value{Low: -0.3, Value: -0.2, High: -0.1}, true},
		{"all zero", change, thresholds.Value{}, true},
		{"unbounded", change, thresholds.Value{Low: math.Inf(-1), High: math.Inf(1)}, false},
	} {
		g := GaugeOf(thresholds.Result{Check: c.check, Observed: &c.value})
		high := g.Low + g.Width
		inOrder := 0 <= g.Low && g.Low <= g.Value && g.Value <= high && high <= 100
		inside := g.PassFrom <= g.Low && high <= g.PassFrom+g.PassWidth
		if !inOrder || inside != c.inside {
			t.Errorf("%s: got %+v", c.name, g)
		}
	}
	if g := GaugeOf(thresholds.Result{Check: atMost}); g != nil {
		t.Errorf("a check without data got %+v", g)
	}
}
