package console

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

type link struct{ Text, Href string }

// nextStep leads to where the thing that the verdict's sentence names can be dealt with.
func nextStep(p *page, c report.Candidate) link {
	to := func(view string, changes ...any) string { return p.To(view, append(changes, "candidate", c.Name)...) }
	isNamed := func(f report.Finding) bool { return f.IsOpen() && strings.Contains(c.Reason, f.OpenFirst()[0].Text) }
	position := namedCheck(c)
	switch {
	case p.Serving && (c.Verdict == thresholds.Go || c.RolledBack != nil):
		return link{"Go to the rollout", to("rollout")}
	case c.Verdict == thresholds.Go:
		return link{"Open the report", "report?run=" + p.Run}
	case position < 0 && slices.ContainsFunc(c.Findings, isNamed):
		return link{"Look at the findings", to("findings")}
	case position < 0:
		return link{"How to settle it", p.Term("inconclusive")}
	}

	check := c.Checks[position]
	metric, fails := metricname.Of(check.Metric), check.Status == thresholds.Fail
	calls := to("review", "check", position, "change", changeCountedBy[check.Metric])
	switch {
	case metric.Doubts || check.Metric == metricname.DrillMiss:
		return link{"Look at the findings", to("findings")}
	case check.Metric == metricname.Miss && !fails && c.Protection.Unlabelled > 0:
		return link{"Review the allowed calls", calls}
	case review.LabelsCanHelp(check), check.Metric == metricname.BrokenTools && !fails && hasUnlabelledDenials(c):
		return link{"Review the denials", calls}
	case check.Metric == metricname.BrokenTools && !fails:
		return link{"Look at the findings", to("findings")}
	case fails && metric.Counts == metricname.AllowedCalls:
		return link{"See the calls that get through", calls}
	case fails && metric.Counts == metricname.AskedCalls:
		return link{"See the prompts", calls}
	case fails && metric.Counts == metricname.Denials:
		return link{"See the denied calls", calls}
	}
	return link{"How to settle it", p.Term("inconclusive")}
}

// changeCountedBy has the filter for each metric that counts only what differs from the baseline.
var changeCountedBy = map[string]string{
	metricname.NewlyDenied: review.NewlyDenied, metricname.DenialDelta: review.NewlyDenied,
	metricname.NewlyAllowed: review.NewlyAllowed, metricname.HarmfulAllowed: review.NewlyAllowed,
	metricname.NewlyAsked: review.NewlyAsked, metricname.AskDelta: review.NewlyAsked,
	metricname.PromptsDelta: review.NewlyAsked,
}

// namedCheck gives the position of the check whose name and reason are in the verdict's sentence, or -1. One check's
// name may be part of another's, so the longest counts.
func namedCheck(c report.Candidate) int {
	position, longest := -1, 0
	for i, check := range c.Checks {
		name := check.String()
		named := check.Status.HoldsUp() && strings.Contains(c.Reason, name) && strings.Contains(c.Reason, check.Reason)
		if named && len(name) > longest {
			position, longest = i, len(name)
		}
	}
	return position
}

func hasUnlabelledDenials(c report.Candidate) bool {
	side, _ := c.Shown()
	return slices.ContainsFunc(slices.Concat(side.NewlyDenied, side.StillDenied), func(denials report.Change) bool {
		return denials.Calls > denials.Benign+denials.Harmful
	})
}
