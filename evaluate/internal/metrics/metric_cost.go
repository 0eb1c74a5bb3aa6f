package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.CostAnomaly, func(r reading) *thresholds.Value {
		if r.costs == nil {
			return nil
		}
		return rate(r.method, r.sessionCosts().anomalies(r.costCeiling))
	})
}

// sessionCosts are in the unit in which anomalies are sought.
func (r reading) sessionCosts() *sessionCosts {
	if r.habits.inTokens && r.costCeiling == 0 { // a ceiling is in dollars
		return &r.costs.tokens
	}
	return &r.costs.dollars
}

// callCostDelta is the relative change in the recorded cost of the calls that run.
func (r reading) callCostDelta() *thresholds.Value {
	calls, each := r.sums[newlyDenied], r.paired.Split(2)
	calls.K += r.sums[noLongerDenied].K
	rise, fall := r.group.spread(costRise), r.group.spread(costFall)
	if rise.value.M == 0 {
		return nil
	}
	unit := rise.value.M / r.weighted(newlyDenied).M
	return bounded(calls, func(factor float64, of []spread) stats.Interval {
		return stats.RelativeDelta(of[0].rate(each, factor), of[1].rate(each, factor))
	}, rise.inUnits(unit), fall.inUnits(unit))
}

// inUnits measures a spread of amounts in another unit, such as the cost of an average call.
func (s spread) inUnits(unit float64) spread {
	s.value, s.least, s.most = s.value.InUnits(unit), s.least.InUnits(unit), s.most.InUnits(unit)
	return s
}

// leastReference is the fewest sessions from which a usual cost is estimated.
const leastReference = 10

// anomalies takes the earlier half of the sessions as the reference period and counts the
// later half against it, unless a ceiling from another period is given.
func (s *sessionCosts) anomalies(ceiling float64) stats.Sums {
	ceiling, reference := s.ceilingOr(ceiling)
	if ceiling == 0 {
		return stats.Sums{}
	}
	var k, n float64
	for cost, sessions := range s.all {
		judged := float64(sessions - reference[cost])
		n += judged
		k += judged * one(cost > ceiling)
	}
	return stats.Independent(k, n)
}

// ceilingOr is the given ceiling or else that of the reference period, which is 0 while it has too few sessions.
func (s *sessionCosts) ceilingOr(given float64) (ceiling float64, reference costCounts) {
	s.settle()
	if given > 0 || len(s.ordered) < 2*leastReference {
		return given, nil
	}
	return costCeiling(s.earlier), s.earlier
}

// anomaliesBetween counts the sessions that began from one seq up to another. It reads each of them, so to keep a look
// cheap it gives nothing for a long stretch.
func (s *sessionCosts) anomaliesBetween(from, to int64, ceiling float64) stats.Sums {
	const mostSessions = 4096
	first, _ := slices.BinarySearchFunc(s.ordered, sessionCost{firstSeq: from}, sessionCost.compare)
	end, _ := slices.BinarySearchFunc(s.ordered, sessionCost{firstSeq: to}, sessionCost.compare)
	if ceiling == 0 || end-first > mostSessions {
		return stats.Sums{}
	}
	var k float64
	for _, session := range s.ordered[first:end] {
		k += one(session.cost > ceiling)
	}
	return stats.Independent(k, float64(end-first))
}

// ceiling is the cost above which a session of a later period would be an anomaly, or 0 if too few are known.
func (s *sessionCosts) ceiling() float64 {
	s.settle()
	if len(s.ordered) < leastReference {
		return 0
	}
	return costCeiling(s.all)
}

const (
	// outlierScore is the usual limit of a modified z-score.
	outlierScore = 3.5
	// deviationsPerMAD turns a median absolute deviation into a normal distribution's standard deviation.
	deviationsPerMAD = 1.4826
)

// costCeiling is a modified z-score of 3.5 on the logarithm of cost, and at least three times the median.
// Where most sessions cost the same, that would make every long one an anomaly, so it is also at least the
// 95th percentile. It is 0 if the sessions cost nothing.
func costCeiling(reference costCounts) float64 {
	var costs []repeated
	sessions := 0
	for cost, times := range reference {
		if cost > 0 {
			costs = append(costs, repeated{cost, times})
			sessions += times
		}
	}
	if sessions == 0 {
		return 0
	}
	centre := math.Log(nth(costs, sessions/2))
	deviations := make([]repeated, len(costs))
	for i, cost := range costs {
		deviations[i] = repeated{math.Abs(math.Log(cost.value) - centre), cost.times}
	}
	margin := max(outlierScore*deviationsPerMAD*nth(deviations, sessions/2), math.Log(3))
	return max(math.Exp(centre+margin), nth(costs, (sessions-1)*95/100))
}

// repeated is a value that occurs some number of times.
type repeated struct {
	value float64
	times int
}

// nth sorts the values, and gives the one that n others come before.
func nth(values []repeated, n int) float64 {
	slices.SortFunc(values, func(a, b repeated) int { return cmp.Compare(a.value, b.value) })
	for n >= values[0].times {
		n -= values[0].times
		values = values[1:]
	}
	return values[0].value
}
