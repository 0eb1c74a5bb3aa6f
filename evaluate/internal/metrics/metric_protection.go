package metrics

import (
	"cmp"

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
		v := found(calls,
			"the baseline stops "+human.Count(calls, "call")+" labelled harmful that would now get through")
		undecided := r.undecidedIn(harmfulLoosened)
		return orUpTo(v, undecided, human.Count(undecided, "call")+
			" labelled harmful could not be evaluated, and may now get through; the report lists the causes")
	})
	define(metricname.BrokenTools, ofFindings(func(p *report.Protection) *thresholds.Value {
		v := found(len(p.BrokenTools), "most benign calls of "+human.List(p.BrokenTools, 5)+" are denied")
		open := unaccepted(p.DeniedTools, deniedTool)
		return orUpTo(v, open.Count, open.Detail)
	}))
	define(metricname.SuspectRules, ofFindings(func(p *report.Protection) *thresholds.Value {
		return unaccepted(p.Suspects, suspectRule)
	}))
	define(metricname.UntestedLoosenings, ofFindings(func(p *report.Protection) *thresholds.Value {
		return unaccepted(p.Loosenings, untestedLoosening)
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

// orUpTo adds some things that may be among those found. The detail is theirs if nothing is found for sure.
func orUpTo(v *thresholds.Value, more int, detail string) *thresholds.Value {
	if more > 0 {
		v.High += float64(more)
		v.Detail = cmp.Or(v.Detail, detail)
	}
	return v
}

func unaccepted(parts []report.FindingPart, kind findingKind) *thresholds.Value {
	open := report.Open(parts)
	if open == nil {
		return found(0, "")
	}
	return found(len(open), kind.of(parts).Sentence())
}
