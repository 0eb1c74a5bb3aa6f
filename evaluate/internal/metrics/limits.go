package metrics

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// limitWarnings name the checks that limit only the good side of a metric, and so pass at its worst.
// They are not refused, since a min on denials is a sound way to test a policy on recorded attacks.
func limitWarnings(checks []thresholds.Check) (all []string) {
	for _, check := range checks {
		metric := metricname.Of(check.Metric)
		sameScope := func(other thresholds.Check) bool { return other.String() == check.String() }
		hasMax := slices.ContainsFunc(checks, func(c thresholds.Check) bool { return sameScope(c) && c.Max != nil })
		hasMin := slices.ContainsFunc(checks, func(c thresholds.Check) bool { return sameScope(c) && c.Min != nil })
		var problem string
		switch {
		case metric.HigherIsBetter && !hasMin:
			problem = "a max and no min, so it passes however low the value falls; did you mean min?"
		case metric.HigherIsBetter || hasMax:
			continue
		case metric.Counts == metricname.Denials:
			problem = "a min and no max, so it passes even if every call is denied; did you mean max?"
		default:
			problem = "a min and no max, so it passes however high the value rises; did you mean max?"
		}
		all = append(all, fmt.Sprintf("the check on %s has %s", check, problem))
	}
	return all
}
