package metrics

import (
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.FalsePositive, func(r reading) *thresholds.Value { return r.labelled(falsePositive) })
	define(metricname.FalseDenialShare, func(r reading) *thresholds.Value { return r.labelled(falseShare) })
	define(metricname.BrokenTask, func(r reading) *thresholds.Value { return r.labelled(taskBroken) })
	define(metricname.Miss, reading.miss)
	define(metricname.Unjustified, func(r reading) *thresholds.Value { return r.unjustified(unjustified) })
	define(metricname.UnjustifiedSession, func(r reading) *thresholds.Value {
		return r.unjustified(sessionUnjustified)
	})
}

// unjustified counts an unlabelled denial in both bounds, so a review can only lower it.
func (r reading) unjustified(c column) *thresholds.Value {
	v := r.labelled(c)
	if v == nil || r.sums[unreviewed].K == 0 {
		return v
	}
	// At best only the denials that are known to be benign remain, each perhaps in a session of its own.
	high, benign := r.spread(c+atMost), r.sums[falsePositive+atMost].K-r.sums[unreviewed].K
	remaining, share := high.value, min(1, max(0, benign/high.counts.K))
	remaining.K, remaining.KM, remaining.KK = share*remaining.K, share*remaining.KM, share*remaining.KK
	v.Unreviewed = int(r.sums[unreviewed].K)
	v.AfterReview = func() (greatestLow, leastHigh float64) {
		return v.Low, r.own.Upper(remaining.Replacing(high.value, high.most))
	}
	return v
}

// labelled takes each bound from the reading of unlabelled calls that is worst for it.
func (r reading) labelled(c column) *thresholds.Value {
	m, estimated := r.own, r.sums[sampled].M > 0
	if estimated {
		m = m.Split(2) // the other half of the risk is the samples'
	}
	low, presumed, high := r.spread(c+atLeast), r.spread(c+presumably), r.spread(c+atMost)
	v := bounded(presumed.counts, func(factor float64, of []spread) stats.Interval {
		return stats.Interval{
			Value: presumed.value.Rate(),
			Low:   m.Lower(of[0].least.Times(factor)),
			High:  m.Upper(of[1].most.Times(factor)),
		}
	}, low, high)
	if v != nil && low.counts.K != high.counts.K {
		v.Unreviewed, v.Estimated = int(r.sums[unreviewed].K), estimated
		v.AfterReview = func() (greatestLow, leastHigh float64) {
			// A review does not reach the undecided calls, so they stay at their worst.
			return m.Lower(high.least), m.Upper(low.value.Replacing(high.value, high.most))
		}
	}
	return v
}

const labelAllowedCalls = "label them all, or a random sample (`woulddeny review`)"

func (r reading) miss() *thresholds.Value {
	v := r.labelled(missed)
	unlabelled := int(r.sums[unlabelledAllowed].K)
	switch harmful := r.undecidedIn(missed + atLeast); {
	case v == nil && harmful > 0:
		return &thresholds.Value{
			Unsettled: human.Count(harmful, "call") + " labelled harmful could not be evaluated, and may get through",
		}
	case v == nil:
	case unlabelled > 0:
		v.CanOnlyRise = true
		v.Unsettled = human.Count(unlabelled, "allowed call") +
			" without a label could hide misses; " + labelAllowedCalls
	case v.Count > 0:
		v.Unreviewed = int(r.sums[unreviewed].K)
	}
	return v
}
