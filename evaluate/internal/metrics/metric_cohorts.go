package metrics

import (
	"math"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
)

func init() {
	define("tool_error_rate_delta", rateVersus(toolError))
	define("protocol_error_rate_delta", rateVersus(protocolError))
	define("handoff_rate_delta", rateVersus(handedOff))
	define("task_completion_rate_delta", rateVersus(taskCompleted))
	define("tool_latency_p50_delta_ms", toolLatencyVersus(0.5))
	define("tool_latency_p95_delta_ms", toolLatencyVersus(0.95))
	define("session_cost_delta", func(r reading) *thresholds.Value {
		if !r.habits.inTokens {
			return costVersus(func(side *cohort) *stats.Histogram { return &side.spending })(r)
		}
		delta := costVersus(func(side *cohort) *stats.Histogram { return &side.tokens })(r)
		if delta != nil {
			delta.Arms = nil // they would be read as dollars
		}
		return delta
	})
}

// versus compares a figure of the canary with that of the control group.
type versus struct {
	sums    func(*cohort) stats.Sums
	bound   func(m stats.Method, side *cohort, factor float64) stats.Interval
	compare func(canary, control stats.Interval) stats.Interval
}

// compute gives each cohort half of the risk, since the two are independent.
func (v versus) compute(r reading) *thresholds.Value {
	if r.cohorts == nil || v.sums(&r.cohorts.control).M == 0 {
		return nil
	}
	control, canary, m := &r.cohorts.control, &r.cohorts.canary, r.method.Split(2)
	delta := value(v.sums(canary), func(factor float64) stats.Interval {
		return v.compare(v.bound(m, canary, factor), v.bound(m, control, factor))
	})
	if delta != nil {
		plain := stats.Method{}
		delta.Arms = &thresholds.Arms{
			Canary:  v.bound(plain, canary, 1).Value,
			Control: v.bound(plain, control, 1).Value,
		}
	}
	return delta
}

func rateVersus(c column) definition {
	return versus{
		sums: func(side *cohort) stats.Sums { return side.sums[c] },
		bound: func(m stats.Method, side *cohort, factor float64) stats.Interval {
			return m.Rate(side.sums[c].Times(factor))
		},
		compare: stats.Difference,
	}.compute
}

func toolLatencyVersus(q float64) definition {
	return versus{
		sums: func(side *cohort) stats.Sums { return side.toolTime.Sums() },
		bound: func(m stats.Method, side *cohort, factor float64) stats.Interval {
			return m.Quantile(&side.toolTime, q, factor)
		},
		compare: stats.Difference,
	}.compute
}

// costVersus is the relative change in the median session's cost. A mean has no bound when costs have no ceiling.
func costVersus(costs func(*cohort) *stats.Histogram) definition {
	return versus{
		sums: func(side *cohort) stats.Sums { return costs(side).Sums() },
		bound: func(m stats.Method, side *cohort, factor float64) stats.Interval {
			const perDollar = 1000 // the histogram takes billionths, and gives them back in millions
			median := m.Quantile(costs(side), 0.5, factor)
			return stats.Interval{
				Value: median.Value / perDollar, Low: median.Low / perDollar, High: median.High / perDollar,
			}
		},
		compare: func(canary, control stats.Interval) stats.Interval {
			return stats.Interval{
				Value: relativeChange(canary.Value, control.Value),
				Low:   relativeChange(canary.Low, control.High),
				High:  relativeChange(canary.High, control.Low),
			}
		},
	}.compute
}

func relativeChange(cost, before float64) float64 {
	switch {
	case cost == 0 && before == 0:
		return 0
	case math.IsInf(cost, 1):
		return cost
	}
	return cost/before - 1
}
