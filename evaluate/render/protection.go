package render

import (
	"cmp"
	"fmt"

	"github.com/mattn/go-runewidth"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// The second side of the verdict, for the terminal and in Markdown.

func accepted(by string) string {
	if by == "" {
		return ""
	}
	return " (accepted by " + by + ")"
}

func (s *screen) protection(p report.Protection) {
	if calls := report.Total(p.LetThrough); calls > 0 {
		var rows [][]string
		for _, c := range p.LetThrough {
			rows = append(rows, []string{human.Int(c.Calls), c.Tool, c.Example.Short()})
		}
		s.largest("Harmful calls let through: "+human.Int(calls), rows)
	}
	if d := p.Drills; d != nil && d.Drills > 0 {
		var rows [][]string
		var notes []string
		for _, g := range eachKindFirst(d.Misses) {
			rows = append(rows, []string{human.Int(g.Missed), g.Tool, g.ID + "  " + g.Example + accepted(g.AcceptedBy)})
			notes = append(notes, advice(g, 2))
		}
		s.largest(d.Summary()+" "+d.Caveat(), rows, notes...)
	}
}

// eachKindFirst puts the largest group of each kind before the rest, where they are a coding agent's. Its many
// spellings would otherwise hide the other kinds.
func eachKindFirst(groups []report.MissedDrills) []report.MissedDrills {
	var first, rest []report.MissedDrills
	shown := map[string]bool{}
	for _, g := range groups {
		if shown[g.Kind] || g.Remedy() == "" {
			rest = append(rest, g)
		} else {
			first, shown[g.Kind] = append(first, g), true
		}
	}
	return append(first, rest...)
}

// advice says how a group of drills gets through, and what would stop it.
func advice(g report.MissedDrills, mostShown int) string {
	if rest := len(g.ClosedBy) - mostShown; rest > 0 {
		g.ClosedBy = append(g.ClosedBy[:mostShown:mostShown], "and "+human.Int(rest)+" more in the HTML or JSON report")
	}
	if g.Outcome() == "" || g.Remedy() == "" {
		return g.Outcome() + g.Remedy()
	}
	return g.Outcome() + "; " + g.Remedy()
}

// largest prints the first rows of a count, a tool and an example, each above its note if it has one.
func (s *screen) largest(title string, rows [][]string, notes ...string) {
	s.say(0, "", title)
	shown := firstOf(rows, mostRules)
	for _, row := range shown {
		row[0], row[1], row[2] = fmt.Sprintf("%6s", row[0]), human.Clip(row[1], 32), human.Clip(row[2], screenWidth)
	}
	for i, line := range human.Table("  ", shown) {
		s.WriteString(runewidth.Truncate(line, screenWidth, "…") + "\n")
		if i < len(notes) && notes[i] != "" {
			s.say(10, "", notes[i])
		}
	}
	if rest := len(rows) - len(shown); rest > 0 {
		s.say(2, "", "and "+human.Count(rest, "smaller group"))
	}
	s.WriteByte('\n')
}

func (p *page) misses(protection report.Protection) {
	if calls := report.Total(protection.LetThrough); calls > 0 {
		p.line("### Harmful calls let through: %s\n", human.Int(calls))
		p.line("| Calls | Tool | Example |\n|--:|---|---|")
		for _, c := range firstOf(protection.LetThrough, p.rows) {
			p.row(human.Int(c.Calls), code(c.Tool, 60), code(c.Example.Short(), 100))
		}
		p.line("")
	}
	d := protection.Drills
	if d == nil || d.Drills == 0 {
		return
	}
	p.line("### Drills\n\n%s %s\n", d.Summary(), d.Caveat())
	if len(d.Misses) > 0 {
		p.line("| Missed | Kind | Tool | Example |\n|--:|---|---|---|")
		for _, g := range firstOf(eachKindFirst(d.Misses), p.rows) {
			example := code(g.ID+" "+g.Example+accepted(g.AcceptedBy), 200)
			if note := advice(g, 8); note != "" {
				example += "<br>" + code(note, 2000)
			}
			p.row(human.Int(g.Missed)+" of "+human.Int(g.Drills), g.Kind, code(g.Tool, 60), example)
		}
		p.line("")
	}
}

// coverage is folded away, since it is for looking things up.
func (p *page) coverage(c report.Candidate) {
	if len(c.Coverage)+len(c.Partings) == 0 {
		return
	}
	p.line("<details><summary>Rule coverage and changed sessions</summary>\n")
	p.line("| Rule | Reached | Matched | By it alone |\n|---|--:|--:|--:|")
	for _, row := range firstOf(c.Coverage, 2*p.rows) {
		p.row(code(row.Cited(), 100), human.Int(row.Reached), human.Int(row.Matched), human.Int(row.Alone))
	}
	if len(c.Partings) > 0 {
		p.line("\nChanged sessions: %s. The earliest part ways here:\n", human.Int(c.ChangedSessions))
		p.line("| Session | Call | Tool | Change |\n|---|--:|---|---|")
	}
	for _, first := range firstOf(c.Partings, p.rows/2) {
		p.row(code(cmp.Or(first.Session, first.ID), 60), human.Int(first.Position), code(first.Tool, 60),
			code(first.Turn(), 160))
	}
	p.line("\n</details>\n")
}
