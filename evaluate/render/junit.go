package render

import (
	"io"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/junit"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// writeJUnit has a case for each check. Inconclusive is a failure too, since a skipped case would let a build pass.
func writeJUnit(w io.Writer, r *report.Result, _ Options) error {
	var cases []junit.Case
	for _, c := range r.Candidates {
		add := func(name string, status thresholds.Status, reason, figures string) {
			one := junit.Case{Name: human.Printable(name), Class: human.Printable(c.Name), Output: figures}
			if c.Breaks != "" {
				one.Output += "\nBreaks: " + human.Printable(c.Breaks) + "\nStops: " + human.Printable(c.Stops)
			}
			if c.Costs != "" {
				one.Output += "\nCosts: " + human.Printable(c.Costs)
			}
			one.Output += "\nThresholds: " + human.Printable(r.Thresholds.Title())
			if status.HoldsUp() {
				message := string(status) + ": " + human.Printable(reason)
				one.Failure = &junit.Note{Message: message, Type: string(status)}
			}
			cases = append(cases, one)
		}
		for _, check := range c.Checks {
			f := report.FiguresOf(check)
			figures := strings.Join([]string{f.Value, f.Count, f.Bounds, f.Limit}, "; ")
			if metricname.Of(check.Metric).Counts == metricname.AskedCalls {
				figures += "\n" + c.Prompts()
			}
			add(check.String(), check.Status, check.Reason, figures)
		}
		for _, e := range r.Evidence {
			add(e.Kind+" "+e.File, e.Status(), e.String(), "")
		}
		for _, f := range c.Findings {
			status := thresholds.Pass
			if f.IsOpen() {
				status = thresholds.Undecided
			}
			add("finding "+f.ID, status, f.Sentence(), human.Printable(f.Kind+": "+f.Sentence()))
		}
		for _, rollout := range c.Rollouts {
			add(rollout.Title(), thresholds.Pass, "", rolloutLines(rollout))
		}
		if c.RolledBack != nil {
			add("rollback", thresholds.Fail, c.Reason, "")
		} else if len(c.Blockers) > 0 {
			add("evidence", thresholds.Undecided, strings.Join(c.Blockers, "; "), "")
		}
	}
	return junit.Write(w, cases)
}
