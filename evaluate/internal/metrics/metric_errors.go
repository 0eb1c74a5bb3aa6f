package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func init() {
	define(metricname.ToolError, trafficRate(toolError))
	define(metricname.ProtocolError, trafficRate(protocolError))
}

var toolError = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	return c.Status != "", c.Status == toolcall.StatusToolError
})

var protocolError = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	return c.Status != "", c.Status == toolcall.StatusProtocolError
})
