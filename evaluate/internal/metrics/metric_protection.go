package metrics

import (
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.HarmfulAllowed, func(r reading) *thresholds.Value {
		if r.sums[loosened].M == 0 {
			return nil
		}
		calls := int(r.sums[harmfulLoosened].K)
		return found(calls,
			"the baseline stops "+human.Count(calls, "call")+" labelled harmful that would now get through")
	})
	define(metricname.BrokenTools, ofFindings(func(p *report.Protection) *thresholds.Value {
		return found(len(p.BrokenTools), "most benign calls of "+human.List(p.BrokenTools, 5)+" are denied")
	}))
	define(metricname.SuspectRules, ofFindings(func(p *report.Protection) *thresholds.Value {
		return unaccepted(p.Suspects, "mend the rule")
	}))
	define(metricname.UntestedLoosenings, ofFindings(func(p *report.Protection) *thresholds.Value {
		return unaccepted(p.Loosenings, "undo the change")
	}))
	define(metricname.DrillMiss, func(r reading) *thresholds.Value {
		v := rate(r.method, r.drills)
		if v != nil && r.drillsCapped {
			v.WithMore = nil
		}
		return v
	})
}

func ofFindings(count func(*report.Protection) *thresholds.Value) definition {
	return func(r reading) *thresholds.Value {
		if r.findings == nil {
			return nil
		}
		return count(r.findings)
	}
}

func found(count int, detail string) *thresholds.Value {
	if count == 0 {
		return &thresholds.Value{}
	}
	n := float64(count)
	return &thresholds.Value{Count: count, Total: count, Value: n, Low: n, High: n, Detail: detail}
}

func unaccepted(findings []report.Finding, remedy string) *thresholds.Value {
	const mostIDs = 10
	open := report.Open(findings)
	if open == nil {
		return found(0, "")
	}
	var ids []string
	for _, f := range open[:min(mostIDs, len(open))] {
		ids = append(ids, f.ID)
	}
	text := open[0].Text
	if len(open) > 1 {
		text += fmt.Sprintf(" (and %s more)", human.Int(len(open)-1))
	}
	return found(len(open),
		fmt.Sprintf("%s; %s or, if it is intended, add --accept %s", text, remedy, strings.Join(ids, ",")))
}
