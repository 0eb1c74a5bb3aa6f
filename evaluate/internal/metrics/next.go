package metrics

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// nextSteps says what a reviewer can do about the verdict.
func nextSteps(c *report.Candidate, judged *run.Run) []string {
	steps, suggest := []string{}, "`woulddeny suggest`"
	isAnother := func(s *run.Subject) bool { return s.Role == run.Candidate && s.Name != c.Name }
	if slices.ContainsFunc(judged.Subjects, isAnother) {
		suggest = "`woulddeny suggest --candidate " + human.ShellWords([]string{c.Name}) + "`"
	}
	switch {
	case slices.ContainsFunc(c.Checks, failsOnDenials) && !c.HasSuggestions():
		steps = append(steps, "Mend the rules behind the largest groups of denials; `woulddeny decisions --denied` "+
			"lists every call.")
	case slices.ContainsFunc(c.Checks, failsOnDenials):
		steps = append(steps,
			"Mend the rules behind the largest groups of denials; "+suggest+" proposes edits and replays them.")
	case slices.ContainsFunc(c.Checks, failsOnPrompts) && c.Language != "" && c.HasSuggestions():
		steps = append(steps, "Allow the harmless calls behind the largest groups of prompts; "+
			suggest+" proposes rules and replays them.")
	case slices.ContainsFunc(c.Checks, failsOnPrompts):
		steps = append(steps, "Allow the harmless calls behind the largest groups of prompts; "+
			"`woulddeny decisions --asked` lists every call.")
	case slices.ContainsFunc(c.Checks, failsOnMisses):
		steps = append(steps, "Add rules for what gets through; `woulddeny learn` writes some from harmless traffic.")
	case c.Verdict == thresholds.NoGo:
		steps = append(steps, "Mend what failed and check again; `woulddeny decisions` lists every call.")
	}
	if slices.ContainsFunc(c.Checks, waitsForLabels) {
		steps = append(steps, "Label calls with `woulddeny review`, or pass --labels.")
	}
	if slices.ContainsFunc(c.Findings, report.Finding.IsOpen) {
		steps = append(steps, "Mend each open finding, or accept it if it is intended.")
	}
	needsMore := func(r thresholds.Result) bool {
		return r.Status == thresholds.Undecided && !waitsForLabels(r) &&
			metricname.Of(r.Metric).Kind != metricname.Findings
	}
	if c.Verdict == thresholds.Inconclusive && (len(steps) == 0 || slices.ContainsFunc(c.Checks, needsMore)) {
		steps = append(steps, "Supply what the lines marked ? ask for, then check again.")
	}
	if c.Verdict == thresholds.Go && !c.Protection.StopsSomething() {
		steps = append(steps, "If the policy is meant to protect, show that it does before you enforce it: "+
			"add --thresholds protect, which needs harmful calls or drills to be stopped.")
	} else if c.Verdict == thresholds.Go {
		steps = append(steps, "Keep a copy (`woulddeny report --output report.html`), then enforce in stages.")
	}
	return steps
}

func failsOnMisses(r thresholds.Result) bool {
	return r.Status == thresholds.Fail &&
		slices.Contains([]string{metricname.Miss, metricname.DrillMiss, metricname.HarmfulAllowed}, r.Metric)
}

func failsOnDenials(r thresholds.Result) bool {
	return r.Status == thresholds.Fail && metricname.Of(r.Metric).Counts == metricname.Denials
}

func failsOnPrompts(r thresholds.Result) bool {
	return r.Status == thresholds.Fail && countsPrompts(r.Metric)
}

func waitsForLabels(r thresholds.Result) bool {
	switch {
	case r.Status != thresholds.Undecided:
		return false
	case r.Observed == nil:
		return r.Metric == metricname.Miss
	}
	return r.Review || strings.HasSuffix(r.Observed.Unsettled, labelAllowedCalls)
}
