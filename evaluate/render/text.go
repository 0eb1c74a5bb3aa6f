package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// A screen collects the lines of the text report.
type screen struct {
	strings.Builder
	colour bool
}

const (
	screenWidth    = 116
	mostRules      = 6
	mostMismatches = 3
	// mostMoreExamples holds for Markdown too.
	mostMoreExamples = 2
)

// colours has the terminal's code for each word that is painted.
var colours = map[string]string{"✓": "32", "✗": "31", "?": "33", "GO": "1;32", "NO-GO": "1;31", "INCONCLUSIVE": "1;33"}

func (s *screen) paint(word string) string {
	if code := colours[word]; s.colour && code != "" {
		return "\x1b[" + code + "m" + word + "\x1b[0m"
	}
	return word
}

// say writes a paragraph after a lead, wrapped and safe for a terminal.
func (s *screen) say(indent int, lead, text string) {
	hang := indent + runewidth.StringWidth(lead)
	mark := strings.TrimRight(lead, " ")
	gap := lead[len(mark):]
	s.WriteString(strings.Repeat(" ", indent) + s.paint(mark) + gap)
	column := hang
	for i, word := range strings.Split(human.Printable(text), " ") {
		size := runewidth.StringWidth(word)
		if i > 0 && column+1+size > screenWidth {
			s.WriteString("\n" + strings.Repeat(" ", hang))
			column = hang
		} else if i > 0 {
			s.WriteByte(' ')
			column++
		}
		s.WriteString(word)
		column += size
	}
	s.WriteByte('\n')
}

func writeText(w io.Writer, r *report.Result, options Options) error {
	s := &screen{colour: options.Colour}
	if len(r.Candidates) > 1 {
		s.say(0, verdictWord(r.Verdict)+"  ", fmt.Sprintf("the worst of %d candidates", len(r.Candidates)))
		s.WriteByte('\n')
	}
	for _, c := range r.Candidates {
		s.candidate(r, c)
	}
	for _, warning := range r.Warnings {
		s.say(0, "! ", warning)
	}
	s.say(0, "", fmt.Sprintf("Run %s: %s, %s mode, baseline %s. Thresholds: %s, %s.",
		r.Run, r.Scope(), r.Mode, r.Baseline.Title(), r.Thresholds.Title(), r.Confidence()))
	_, err := io.WriteString(w, s.String())
	return err
}

func (s *screen) candidate(r *report.Result, c report.Candidate) {
	s.say(0, verdictWord(c.Verdict)+"  ", c.Title()+": "+c.Reason)
	if c.Breaks != "" {
		s.say(2, "Breaks: ", c.Breaks)
		s.say(2, "Stops:  ", c.Stops)
	}
	if c.Costs != "" {
		s.say(2, "Costs:  ", c.Costs)
	}
	for _, line := range []string{c.Prompts(), c.Fleet.HardestHit()} {
		if line != "" {
			s.say(2, "", line)
		}
	}
	s.WriteByte('\n')
	s.checks(r, c)
	s.rollouts(c.Rollouts)
	side, projected := c.Shown()
	for _, l := range append(tightenings(side, projected), loosenings(side, projected)...) {
		s.changes(l)
	}
	s.fleet(c.Fleet)
	s.findings(c.Findings)
	s.protection(c.Protection)
	if n := report.Total(side.StillDenied); n > 0 {
		s.say(0, "", "Denied by the baseline too: "+human.Count(n, "call")+".")
	} else if side.Denied()+len(side.NewlyAllowed) == 0 && r.Traffic.Calls > 0 && len(c.Undecided) == 0 {
		s.say(0, "", "No call is denied.")
	}
	if len(c.Partings) > 0 {
		first := c.Partings[0]
		s.say(0, "", fmt.Sprintf("Changed sessions: %s. The earliest, %s, parts ways at call %d (%s): %s.",
			human.Int(c.ChangedSessions), cmp.Or(first.Session, first.ID),
			first.Position, first.Tool, first.Turn()))
	}
	if c.Enforce != nil {
		s.say(0, "", fmt.Sprintf("MONITOR denies %s; ENFORCE would deny %s. Each check takes the worse of the two.",
			human.Count(c.Denied(), "call"), human.Int(c.Enforce.Denied())))
	}
	if parity, ok := c.Metrics[metricname.ParityMismatch]; ok {
		s.say(0, "", fmt.Sprintf("Replay and live decision differ on %s calls.",
			report.FiguresOfValue(metricname.ParityMismatch, parity).Count))
	}
	for _, m := range firstOf(c.Mismatches, mostMismatches) {
		s.say(2, "", fmt.Sprintf("%s (%s): live %s, replay %s", m.ID, m.Tool, m.Live, m.Replayed))
	}
	if note := c.HomeNote(); note != "" {
		s.say(0, "", note)
	}
	s.undecided(c.Undecided)
	for _, warning := range c.Warnings {
		s.say(0, "! ", warning)
	}
	for _, step := range c.Next {
		s.say(0, "Next: ", step)
	}
	s.WriteByte('\n')
}

func (s *screen) checks(r *report.Result, c report.Candidate) {
	rows := [][]string{{"check", "", "value", "bounds", "limit", ""}}
	for _, check := range c.Checks {
		f := report.FiguresOf(check)
		note := f.Count + underEnforce(check.Projected)
		overall := check.String() == check.Metric
		if check.Metric == metricname.CostDelta && c.Cost.Baseline > 0 && overall && !check.Projected {
			note = c.Cost.String()
		}
		id := human.Clip(check.String(), 48)
		rows = append(rows, []string{report.CheckTitle(check), id, f.Value, f.Bounds, f.Limit, note})
	}
	lines := human.Table("", rows)
	fmt.Fprintf(s, "    %s\n", lines[0])
	for i, check := range c.Checks {
		fmt.Fprintf(s, "  %s %s\n", s.paint(marks[check.Status]), lines[i+1])
		saidBelow := slices.ContainsFunc(c.Findings, func(f report.Finding) bool { return f.Metric == check.Metric })
		if check.Status == thresholds.Undecided && !saidBelow {
			s.say(6, "", check.Reason)
		}
	}
	for _, e := range r.Evidence {
		s.say(2, marks[e.Status()]+" ", e.String())
	}
	for _, blocker := range c.Blockers {
		s.say(2, "? ", blocker)
	}
	s.WriteByte('\n')
}

// changes prints the largest groups under their rules.
func (s *screen) changes(l listing) {
	all := l.Changes
	if len(all) == 0 {
		return
	}
	s.say(0, "", l.Heading()+": "+human.Count(report.Total(all), "call"))
	var order []string
	byRule := map[string][]report.Change{}
	for _, c := range all {
		rule := c.Cited()
		if versus := l.Versus(c); versus != "" {
			rule += ", " + versus
		}
		if byRule[rule] == nil {
			order = append(order, rule)
		}
		byRule[rule] = append(byRule[rule], c)
	}
	// The more rules there are, the fewer groups each one shows.
	groupsPerRule := max(2, 2*mostRules/(len(order)+1))
	for _, rule := range firstOf(order, mostRules) {
		s.rule(rule, byRule[rule], groupsPerRule)
	}
	if len(order) > mostRules {
		s.say(2, "", "and "+human.Count(len(order)-mostRules, "more rule"))
	}
	s.WriteByte('\n')
}

// rule prints a rule's total and its first groups.
func (s *screen) rule(name string, groups []report.Change, mostGroups int) {
	s.say(2, "", name+": "+human.Int(report.Total(groups)))
	var rows [][]string
	shown := firstOf(groups, mostGroups)
	for _, c := range shown {
		rows = append(rows, []string{
			fmt.Sprintf("%6s", human.Int(c.Calls)), human.Clip(c.Tool, 32), human.Clip(c.Detail(), 28),
			c.Labels(), human.Clip(c.Example.Short(), screenWidth),
		})
		for _, e := range firstOf(c.MoreExamples, mostMoreExamples) {
			rows = append(rows, []string{"", "", "", "", human.Clip(e.Short(), screenWidth)})
		}
	}
	for _, line := range human.Table("  ", rows) {
		s.WriteString(runewidth.Truncate(line, screenWidth, "…") + "\n")
	}
	for _, c := range shown {
		if c.Example.Origin != "" {
			s.say(4, "", c.Tool+"'s value is "+c.Example.Origin+".")
		}
	}
	if rest := groups[len(shown):]; len(rest) > 0 {
		fmt.Fprintf(s, "  %6s  in %s\n", human.Int(report.Total(rest)), human.Count(len(rest), "smaller group"))
	}
}
