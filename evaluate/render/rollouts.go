package render

import (
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// A policy's rollouts, for the terminal, in Markdown and in JUnit.

func approvers(r report.Rollout) string {
	var all []string
	for _, a := range r.Approvers {
		all = append(all, "to "+a.Stage+", "+a.String())
	}
	return strings.Join(all, "; ")
}

// A remark is a line under a step.
type remark struct{ lead, text string }

func remarksOn(step report.Step) (all []remark) {
	for _, r := range []remark{{"Why: ", step.Why}, {"Evidence: ", step.Evidence}, {"! ", step.Caveat}} {
		if r.text != "" {
			all = append(all, r)
		}
	}
	return all
}

func (s *screen) rollouts(all []report.Rollout) {
	for _, r := range all {
		s.say(0, "", r.Title()+". "+r.Summary())
		s.say(2, "Approvers: ", approvers(r))
		for _, step := range r.History {
			s.say(2, step.When()+"  ", step.What+", by "+step.Name())
			for _, remark := range remarksOn(step) {
				s.say(4, remark.lead, remark.text)
			}
		}
		s.WriteByte('\n')
	}
}

func rolloutLines(r report.Rollout) string {
	var s screen
	s.rollouts([]report.Rollout{r})
	return strings.TrimSpace(s.String())
}

// rollouts keeps the latest of everything, if not all fits.
func (p *page) rollouts(all []report.Rollout) {
	for _, r := range lastOf(all, p.rows) {
		p.line("### %s\n\n%s\n", format.Prose(r.Title()), format.Prose(r.Summary()))
		p.line("**Approvers:** %s\n", format.Prose(approvers(r)))
		p.row("When (UTC)", "Who", "What", "Why", "Evidence")
		p.line("|---|---|---|---|---|")
		if rest := len(r.History) - p.rows; rest > 0 {
			p.row("", "", human.Count(rest, "earlier step")+"; see the full report", "", "")
		}
		for _, step := range lastOf(r.History, p.rows) {
			evidence := format.Prose(step.Evidence)
			if step.Caveat != "" {
				evidence += "<br>⚠️ " + format.Prose(step.Caveat)
			}
			p.row(step.When(), format.Prose(step.Name()), format.Prose(step.What), format.Prose(step.Why), evidence)
		}
		p.line("")
	}
	if rest := len(all) - p.rows; rest > 0 {
		p.line("And %s; see the full report.\n", human.Count(rest, "earlier rollout"))
	}
}

func lastOf[T any](all []T, n int) []T { return all[max(0, len(all)-n):] }
