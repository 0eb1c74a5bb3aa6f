package metrics

import (
	"cmp"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// watch fails the checks that fail in a window, in any mode, and names the culprit of each failed check.
// It gives nil unless a rollout is watched.
func watch(modes []*policyCount, j *thresholds.Judgement) *report.Watch {
	if modes[0].windows == nil {
		return nil
	}
	seen := &report.Watch{CanaryDenials: modes[0].windows.canaryDenials, DeniedTools: modes[0].windows.stoppedTools()}
	culprits := make([]report.Culprit, len(j.Checks))
	for _, p := range modes {
		w, outages := p.windows, p.windows.outages()
		for i := range w.checks {
			check := &w.checks[i]
			result, culprit := &j.Checks[check.number], &culprits[check.number]
			found, isOut := outages[check]
			switch {
			case result.Metric != check.Metric || *culprit != report.Culprit{}:
			case result.Status == thresholds.Fail:
				*culprit = w.culprit(check, w.stage, allTools)
			case isOut:
				*result = thresholds.Result{
					Check: result.Check, Status: thresholds.Fail, Reason: found.reason, Observed: found.observed(),
				}
				*culprit, j.Verdict = w.culprit(check, found.in, found.tool), thresholds.NoGo
			case seen.Doubt == "":
				if doubt := w.doubt(check); doubt.in != nil {
					seen.Culprit = w.culprit(check, doubt.in, doubt.tool)
					seen.Doubt = check.String() + " is " + doubt.reason + seen.Culprit.Clause()
				}
			}
		}
	}
	for i := range slices.Backward(j.Checks) {
		if check := &j.Checks[i]; check.Status == thresholds.Fail {
			seen.Culprit = culprits[i]
			check.Reason += culprits[i].Clause()
		}
	}
	return seen
}

// culprit looks among a window's calls of one tool, or of allTools.
func (w *windows) culprit(c *watched, in *window, tool int) report.Culprit {
	names, metric := w.tally.tools.list, metricname.Of(c.Metric)
	counts := map[report.Culprit]float64{}
	for each, cells := range in.cells {
		if each != allTools && !c.costs && (tool == allTools || tool == each) {
			counts[report.Culprit{Tool: names[each]}] = cells[c.gain.least].total.k
		}
	}
	found := commonest(counts)
	// Sessions have no tool, so what goes wrong with them is put down to the denials, if there are any.
	how, ofRules := denies, metric.Counts == metricname.Denials || c.costs || c.of >= firstPerSession
	if metric.Counts == metricname.AskedCalls {
		how, ofRules = asks, true
	}
	clear(counts)
	for s, calls := range in.stops {
		if ofRules && s.how == how && (found.Tool == "" || found.Tool == names[s.tool]) {
			counts[report.Culprit{Tool: names[s.tool], Rule: s.rule}] = float64(calls)
		}
	}
	found = cmp.Or(commonest(counts), found)
	masker := w.tally.options.Masker
	return report.Culprit{Tool: masker.Name(found.Tool), Rule: masker.Text(found.Rule)}
}

func commonest(counts map[report.Culprit]float64) (found report.Culprit) {
	most := 0.0
	for each, count := range counts {
		if count > most || count == most && each.Clause() < found.Clause() {
			found, most = each, count
		}
	}
	return found
}

func (w *windows) stoppedTools() (names []string) {
	for s := range w.stage.stops {
		names = append(names, w.tally.options.Masker.Name(w.tally.tools.list[s.tool]))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
