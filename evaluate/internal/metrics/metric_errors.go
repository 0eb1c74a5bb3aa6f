package metrics

import (
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func init() {
	define(metricname.ToolError, errorRate(toolError))
	define(metricname.ProtocolError, errorRate(protocolError))
}

// errorRate has no value if every status is that of a call which never ran, as in a gateway's log of decisions.
func errorRate(c column) definition {
	return func(r reading) *thresholds.Value {
		if r.sums[answered].M == 0 {
			return nil
		}
		return trafficRate(c)(r)
	}
}

var answered = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	stopped := []string{"", toolcall.StatusBlocked, toolcall.StatusHeld, toolcall.StatusCancelled}
	return !slices.Contains(stopped, c.Status), false
})

var toolError = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	return c.Status != "", c.Status == toolcall.StatusToolError
})

var protocolError = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	return c.Status != "", c.Status == toolcall.StatusProtocolError
})
