package metrics

import (
	"math"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
)

// A reading turns a group's sums into metric values.
type reading struct {
	*group
	// method is for events of the traffic, own for those of the candidate, and paired for those of both policies.
	method, own, paired stats.Method
	// clock is empty if the two policies' times cannot be compared.
	clock          string
	rejected, lost float64
	// waived counts the rejected records that no finding stands for. They count as undecided calls.
	waived      float64
	costCeiling float64
	habits      habits
	// listPrompts says that all includes the metrics of prompts.
	listPrompts bool
	// mayWait and baselineMayWait say whose latency can include waits.
	mayWait, baselineMayWait bool
	// findings is set for the whole traffic of a policy's run.
	findings *report.Protection
	// drills has their misses. drillsCapped says that more traffic would bring no more.
	drills       stats.Sums
	drillsCapped bool
}

// A definition computes a metric. It gives nil if there is no data.
type definition func(reading) *thresholds.Value

// definitions has one entry for each line of package metricname's table. The files metric_*.go fill it.
var definitions = map[string]definition{}

func define(name string, compute definition) { definitions[name] = compute }

// trafficRate is the rate of a column that does not depend on the policy.
func trafficRate(c column) definition {
	return func(r reading) *thresholds.Value { return rate(r.method, r.sums[c]) }
}

// all gives every metric that has data.
func (r reading) all() map[string]thresholds.Value {
	values := map[string]thresholds.Value{}
	for name, compute := range definitions {
		if !r.listPrompts && countsPrompts(name) {
			continue
		}
		if v := compute(r); v != nil && (v.Total > 0 || v.Unsettled == "") {
			values[name] = *v
		}
	}
	return values
}

// value describes sums whose bounds, on factor times the traffic, come from bound.
func value(s stats.Sums, bound func(factor float64) stats.Interval) *thresholds.Value {
	if s.M == 0 {
		return nil
	}
	now := bound(1)
	return &thresholds.Value{
		Count: int(math.Round(s.K)), Total: int(math.Round(s.M)), Samples: int(s.Sessions),
		Value: now.Value, Low: now.Low, High: now.High,
		WithMore: func(factor float64) (low, high float64) {
			then := bound(factor)
			return then.Low, then.High
		},
	}
}

func rate(m stats.Method, s stats.Sums) *thresholds.Value {
	return value(s, func(factor float64) stats.Interval { return m.Rate(s.Times(factor)) })
}

// spread is a column of decisions.
func (r reading) spread(c column) spread {
	s := r.group.spread(c)
	if r.waived > 0 {
		s.most.AddEvents(r.waived)
		s.undecided += int(r.waived)
	}
	return s
}

// bounded describes counts whose bounds come from some spreads, on factor times the traffic.
func bounded(
	counts stats.Sums, bound func(factor float64, of []spread) stats.Interval, spreads ...spread,
) *thresholds.Value {
	v := value(counts, func(factor float64) stats.Interval { return bound(factor, spreads) })
	if v == nil {
		return nil
	}
	var decidedOnly []spread
	for _, s := range spreads {
		v.Undecided = max(v.Undecided, s.undecided)
		decidedOnly = append(decidedOnly, s.decidedOnly())
	}
	if v.Undecided > 0 {
		v.IfDecided = func() (low, high float64) {
			then := bound(1, decidedOnly)
			return then.Low, then.High
		}
	}
	return v
}

// share is the rate of a column of decisions.
func (r reading) share(m stats.Method, c column) *thresholds.Value {
	s := r.spread(c)
	return bounded(s.counts, func(factor float64, of []spread) stats.Interval { return of[0].rate(m, factor) }, s)
}
