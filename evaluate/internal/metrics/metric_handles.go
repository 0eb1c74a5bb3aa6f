package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.UnknownHandle, trafficRate(handleRefused))
	define(metricname.Continuity, trafficRate(continuityBroken))
}

var handleRefused = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	if !sentHandle(c) {
		return false, false
	}
	return true, c.Protocol.HandleRefused
})

var continuityBroken = trafficColumn(func(c *decided.Call) (isCase, isEvent bool) {
	if !sentHandle(c) || !c.HandleIssued {
		return false, false
	}
	p := c.Protocol
	gotAnother := p.HandleReturned != "" && p.HandleReturned != p.HandleSent
	return true, p.HandleRefused || gotAnother
})

func sentHandle(c *decided.Call) bool { return c.Protocol != nil && c.Protocol.HandleSent != "" }
