package metrics

import "github.com/woulddeny/woulddeny/thresholds/metricname"

func init() {
	define(metricname.Handoff, trafficRate(handedOff))
	define(metricname.TaskCompletion, trafficRate(taskCompleted))
}
