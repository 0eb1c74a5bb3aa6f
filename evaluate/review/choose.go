package review

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// GroupOf gives the id of the group that has a call, or "" if none has.
func (v *Review) GroupOf(key string) string {
	hasKey := v.hasKey(key)
	for _, g := range v.groups {
		if slices.ContainsFunc(g.all, hasKey) {
			return g.ID
		}
	}
	return ""
}

// GroupFor gives the id of the group that does most to hold up a check, or "" if the check counts none. The position
// is the check's among the run's.
func (v *Review) GroupFor(position int, check thresholds.Result) (id string) {
	most, tool := 0, ""
	if check.Metric == metricname.BrokenTools {
		tool = v.firstToolIn(check.Reason)
	}
	for _, g := range v.groups {
		if tool != "" && g.Tool != tool {
			continue
		}
		if weight := g.weightIn(check); g.inScope[position] && weight > most {
			id, most = g.ID, weight
		}
	}
	return id
}

// firstToolIn finds the denied tool that a sentence names first.
func (v *Review) firstToolIn(sentence string) (tool string) {
	sentence = strings.NewReplacer(", ", " ", ": ", " ").Replace(" " + sentence + " ")
	first := len(sentence)
	for _, g := range v.groups {
		if at := strings.Index(sentence, " "+g.Tool+" "); g.Tool != "" && !g.Asked && at >= 0 && at < first {
			tool, first = g.Tool, at
		}
	}
	return tool
}

// LabelsCanHelp reports whether labelling more denials could make a check pass.
func LabelsCanHelp(check thresholds.Result) bool {
	return check.Review || countsUnlabelled(check.Metric) && check.Status == thresholds.Fail &&
		check.Observed != nil && check.Observed.Unreviewed > 0
}

// countsUnlabelled is true of the metrics that hold a denial against the policy until it is labelled harmful.
func countsUnlabelled(metric string) bool {
	return metric == metricname.Unjustified || metric == metricname.UnjustifiedSession
}

// weightIn is how many of the group's calls speak against a check or keep it open. A sample's estimate keeps it open
// less than calls that nobody has looked at, so such a group counts for one.
func (g *group) weightIn(check thresholds.Result) int {
	metric, kind := metricname.Of(check.Metric), metricname.Denials
	if g.Asked {
		kind = metricname.AskedCalls
	} else if g.allowed() {
		kind = metricname.AllowedCalls
	}
	switch {
	case check.Metric == metricname.HarmfulAllowed: // a call that is asked about instead of denied is let through too
		return g.Harmful
	case kind != metric.Counts:
		return 0
	case !metric.UsesLabels && (check.Metric != metricname.BrokenTools || check.Status == thresholds.Fail):
		return g.Calls
	case check.Status != thresholds.Fail:
		return max(g.Unreviewed-g.Estimated, min(1, g.Unreviewed))
	case kind == metricname.AllowedCalls:
		return g.Harmful + int(g.HarmfulShare.Value*float64(g.Estimated))
	case countsUnlabelled(check.Metric):
		return max(g.Unreviewed, min(1, g.Benign))
	}
	return g.Benign + int((1-g.HarmfulShare.Value)*float64(g.Estimated))
}

// FirstOpen gives the id of the first group that still has calls to look at, or else of the first.
func (v *Review) FirstOpen() (id string) {
	for _, g := range v.groups {
		if g.Unreviewed > g.Estimated && !g.allowed() || g.Awaited > 0 {
			return g.ID
		}
		if id == "" && g.Calls > 0 {
			id = g.ID
		}
	}
	return id
}
