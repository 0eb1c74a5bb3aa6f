package render

import (
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Findings and undecided calls, for the terminal and in Markdown.

func findingTitle(f report.Finding) string { return f.Kind + ": " + human.Int(len(f.Parts)) }

// partText says who accepted a part only where the whole finding does not.
func partText(f report.Finding, part report.FindingPart) string {
	if part.AcceptedBy == f.AcceptedBy {
		return part.Text
	}
	return part.Text + accepted(part.AcceptedBy)
}

func (s *screen) findings(all []report.Finding) {
	const mostParts = 10
	for _, f := range all {
		s.say(0, "", findingTitle(f))
		for _, part := range firstOf(f.OpenFirst(), mostParts) {
			s.say(2, part.ID+"  ", partText(f, part))
		}
		if rest := len(f.Parts) - mostParts; rest > 0 {
			s.say(2, "", andMore(rest))
		}
		s.say(2, "→ ", f.Advice())
		s.WriteByte('\n')
	}
}

func (s *screen) undecided(groups []report.Undecided) {
	const mostCauses = 5
	for _, group := range firstOf(groups, mostCauses) {
		s.say(0, "! ", group.String())
	}
	if rest := len(groups) - mostCauses; rest > 0 {
		s.say(0, "! ", "and "+human.Count(rest, "rarer cause")+" of unevaluated calls; see the full report")
	}
}

func (p *page) findings(all []report.Finding) {
	for _, f := range firstOf(all, p.rows) {
		p.line("### ⚠️ %s\n", findingTitle(f))
		for _, part := range firstOf(f.OpenFirst(), p.rows) {
			p.line("- `%s` %s", part.ID, format.Prose(partText(f, part)))
		}
		if rest := len(f.Parts) - p.rows; rest > 0 {
			p.line("- %s", andMore(rest))
		}
		p.line("\n→ %s\n", format.Prose(f.Advice()))
	}
	if rest := len(all) - p.rows; rest > 0 {
		p.line("And %s; see the full report.\n", human.Count(rest, "more finding"))
	}
}

func (p *page) undecided(groups []report.Undecided) {
	var lines []string
	for _, group := range groups {
		lines = append(lines, group.String())
	}
	p.list("Calls that could not be decided", lines)
}
