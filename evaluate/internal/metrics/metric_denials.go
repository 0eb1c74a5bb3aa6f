package metrics

import (
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.Denial, func(r reading) *thresholds.Value { return r.share(r.own, denied) })
	define(metricname.SessionDenial, func(r reading) *thresholds.Value {
		return r.share(r.own, sessionDenied)
	})
	define(metricname.NewlyDenied, func(r reading) *thresholds.Value {
		return r.share(r.paired, newlyDenied)
	})
	define(metricname.NewlyAllowed, func(r reading) *thresholds.Value {
		return r.share(r.paired, loosened)
	})
	define(metricname.DenialDelta, func(r reading) *thresholds.Value { return r.delta(newlyDenied, noLongerDenied) })
}

// delta is the candidate's rate minus the baseline's, from the calls on which only one of them has the event.
func (r reading) delta(gained, lost column) *thresholds.Value {
	gain, loss, each := r.spread(gained), r.spread(lost), r.paired.Split(2)
	net := gain.counts
	net.K -= loss.counts.K
	return bounded(net, func(factor float64, of []spread) stats.Interval {
		return stats.Difference(of[0].rate(each, factor), of[1].rate(each, factor))
	}, gain, loss)
}
