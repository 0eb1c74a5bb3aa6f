package metrics

import (
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.Denial, func(r reading) *thresholds.Value { return rate(r.own, r.sums[denied]) })
	define(metricname.SessionDenial, func(r reading) *thresholds.Value {
		return rate(r.own, r.sums[sessionDenied])
	})
	define(metricname.NewlyDenied, func(r reading) *thresholds.Value {
		return r.compared(rate(r.paired, r.sums[newlyDenied]))
	})
	define(metricname.NewlyAllowed, func(r reading) *thresholds.Value {
		return r.compared(rate(r.paired, r.sums[loosened]))
	})
	define(metricname.DenialDelta, func(r reading) *thresholds.Value { return r.delta(newlyDenied, noLongerDenied) })
}

// compared marks a value that leaves out calls which only the baseline could not evaluate.
func (r reading) compared(v *thresholds.Value) *thresholds.Value {
	if n := int(r.sums[baselineUnknown].K); v != nil && n > 0 {
		v.Unsettled = "the baseline could not evaluate " + human.Count(n, "call") + "; record what it needs"
	}
	return v
}

// delta is the candidate's rate minus the baseline's, from the calls on which only one of them has the event.
func (r reading) delta(gained, lost column) *thresholds.Value {
	gain, loss := r.sums[gained], r.sums[lost]
	net := gain
	net.K -= loss.K
	return r.compared(value(net, func(factor float64) stats.Interval {
		return r.paired.PairedDelta(gain.Times(factor), loss.Times(factor))
	}))
}
