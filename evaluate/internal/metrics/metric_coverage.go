package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// These say how much of the traffic the other metrics can be trusted on.
func init() {
	define(metricname.ReceiptLoss, func(r reading) *thresholds.Value {
		return r.withMissing(receiptLost, r.lost)
	})
	define(metricname.Unevaluated, func(r reading) *thresholds.Value {
		return r.withMissing(unevaluated, r.rejected)
	})
	define(metricname.ParityMismatch, trafficRate(mismatch))
}

var receiptLost = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	return true, c.Live != nil && c.Live.DecisionID != "" && c.Live.ReceiptID == ""
})

// withMissing counts records that never became calls as events.
func (r reading) withMissing(c column, missing float64) *thresholds.Value {
	sums := r.sums[c]
	sums.AddEvents(missing)
	return rate(r.method, sums)
}
