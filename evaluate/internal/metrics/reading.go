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
	costCeiling    float64
	// listPrompts says that all includes the metrics of prompts.
	listPrompts bool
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
		if v := compute(r); v != nil {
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
