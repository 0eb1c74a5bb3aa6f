package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

func init() {
	define("latency_p50_delta_ms", func(r reading) *thresholds.Value { return r.latencyDelta(0.5) })
	define("latency_p95_delta_ms", func(r reading) *thresholds.Value { return r.latencyDelta(0.95) })
	define("latency_p99_delta_ms", func(r reading) *thresholds.Value { return r.latencyDelta(0.99) })
}

func (r reading) latencyDelta(q float64) *thresholds.Value {
	if r.clock == "" {
		return nil
	}
	own, baseline := inUnits(&r.latency, r.mayWait), inUnits(&r.baselineLatency, r.baselineMayWait)
	ownMethod, baselineMethod := r.method, r.method.Split(2)
	ownMethod.Stateful = r.own.Stateful && r.waits > 0
	baselineMethod.Stateful = r.paired.Stateful && r.baselineMayWait
	v := value(r.latency.Sums(), func(factor float64) stats.Interval {
		if baseline.Sums().M == 0 {
			return ownMethod.Quantile(own, q, factor)
		}
		return stats.Difference(
			ownMethod.Split(2).Quantile(own, q, factor), baselineMethod.Quantile(baseline, q, factor))
	})
	if v != nil {
		v.Count, v.Clock = v.Total, r.clock
	}
	return v
}

// inUnits gives a policy's times in the units that are independent. The time of deciding belongs to a call and the
// engine. Waits gather in sessions, and the next session may have them though none has so far.
func inUnits(times *stats.Histogram, mayWait bool) *stats.Histogram {
	if mayWait {
		return times
	}
	return times.Ungrouped()
}

// mayWait reports whether a subject can keep a call waiting. One without a source does not say, so it can.
func mayWait(s *run.Subject, mode toolcall.Mode) bool {
	return mode == toolcall.Enforce && (!s.HasSource() || s.Policy.Terms().Waits)
}
