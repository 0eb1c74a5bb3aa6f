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
	remaining, benign := r.sums[c+atMost], r.sums[falsePositive+atMost].K-r.sums[unreviewed].K
	share := min(1, max(0, benign/remaining.K))
	remaining.K, remaining.KM, remaining.KK = share*remaining.K, share*remaining.KM, share*remaining.KK
	v.Unreviewed = int(r.sums[unreviewed].K)
	v.AfterReview = func() (low, high float64) { return v.Low, r.own.Upper(remaining) }
	return v
}

// labelled takes each bound from the reading of unlabelled calls that is worst for it.
func (r reading) labelled(c column) *thresholds.Value {
	m, estimated := r.own, r.sums[sampled].M > 0
	if estimated {
		m = m.Split(2) // the other half of the risk is the samples'
	}
	low, presumed, high := r.sums[c+atLeast], r.sums[c+presumably], r.sums[c+atMost]
	v := value(presumed, func(factor float64) stats.Interval {
		return stats.Interval{
			Value: presumed.Rate(),
			Low:   m.Lower(low.Times(factor)),
			High:  m.Upper(high.Times(factor)),
		}
	})
	if v != nil && low.K != high.K {
		v.Unreviewed, v.Estimated = int(r.sums[unreviewed].K), estimated
		v.AfterReview = func() (greatestLow, leastHigh float64) { return m.Lower(high), m.Upper(low) }
	}
	return v
}

const labelAllowedCalls = "label them all, or a random sample (`woulddeny review`)"

func (r reading) miss() *thresholds.Value {
	v := r.labelled(missed)
	unlabelled, unknown := int(r.sums[unlabelledAllowed].K), int(r.sums[harmfulUnknown].K)
	switch {
	case v == nil:
	case unlabelled > 0:
		v.CanOnlyRise = unknown == 0
		v.Unsettled = human.Count(unlabelled, "allowed call") +
			" without a label could hide misses; " + labelAllowedCalls
	case unknown > 0:
		v.Unsettled = human.Count(unknown, "call") + " labelled harmful could not be evaluated, and may get through"
	case v.Count > 0:
		v.Unreviewed = int(r.sums[unreviewed].K)
	}
	return v
}
