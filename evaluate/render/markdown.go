package render

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
)

// commentLimit is a little under the 65,536 characters of a GitHub comment.
const commentLimit = 60_000

// closingRoom is kept free for one more verdict and the footer.
const closingRoom = 3000

var (
	badges = map[thresholds.Verdict]string{thresholds.Go: "✅", thresholds.NoGo: "❌", thresholds.Inconclusive: "❔"}
	ticks  = regexp.MustCompile("`+")
)

// code makes a code span that is safe in a table cell too.
func code(text string, width int) string {
	text = human.Clip(text, width)
	if strings.TrimSpace(text) == "" {
		return ""
	}
	text = strings.NewReplacer(`\|`, `\∣`, "|", `\|`).Replace(text)
	runs := ticks.FindAllString(text, -1)
	if len(runs) == 0 {
		return "`" + text + "`"
	}
	fence := slices.Max(runs) + "`" // longer than any run of backticks in the text
	return fence + " " + text + " " + fence
}

type page struct {
	strings.Builder
	// rows is the most lines in each list or table.
	rows int
}

func (p *page) line(layout string, args ...any) { fmt.Fprintf(p, layout+"\n", args...) }

func (p *page) row(cells ...string) { p.line("| %s |", strings.Join(cells, " | ")) }

// writeMarkdown shortens the lists and tables until the report fits in a comment.
func writeMarkdown(w io.Writer, r *report.Result, _ Options) error {
	var p page
	for _, rows := range []int{20, 8, 3, 0} {
		p = page{rows: rows}
		p.result(r)
		if p.Len() <= commentLimit {
			break
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) result(r *report.Result) {
	p.line("## %s woulddeny: %s\n", badges[r.Verdict], verdictWord(r.Verdict))
	for i, c := range r.Candidates {
		if p.rows == 0 && p.Len() > commentLimit-closingRoom {
			p.line("And %s; see the full report.\n", human.Count(len(r.Candidates)-i, "more candidate"))
			break
		}
		p.candidate(c)
	}
	var evidence []string
	for _, e := range r.Evidence {
		evidence = append(evidence, marks[e.Status()]+" "+e.String())
	}
	p.list("Evidence on the migration", evidence)
	p.list("Notes on the traffic", r.Warnings)
	if p.rows == 0 {
		p.line("Left out to fit a comment: each candidate's details, %s of evidence and %s on the traffic; "+
			"see the full report.\n", human.Count(len(evidence), "piece"), human.Count(len(r.Warnings), "note"))
	}
	p.line("<sub>%s, %s mode, baseline %s. Thresholds: %s, %s. Run %s, traffic %s.</sub>",
		format.Prose(r.Scope()), r.Mode, code(r.Baseline.Title(), 60),
		format.Prose(r.Thresholds.Title()), r.Confidence(), code(r.Run, 60), code(r.Traffic.Digest, 60))
}

func (p *page) candidate(c report.Candidate) {
	p.line("**%s** for %s: %s\n", verdictWord(c.Verdict), code(c.Title(), 60), format.Prose(c.Reason))
	if c.Breaks != "" {
		p.line("- **Breaks:** %s\n- **Stops:** %s", format.Prose(c.Breaks), format.Prose(c.Stops))
		if c.Costs != "" {
			p.line("- **Costs:** %s", format.Prose(c.Costs))
		}
		p.line("")
	}
	if p.rows == 0 {
		if len(c.Blockers) > 0 {
			p.line("Left out to fit a comment: %s ruling out GO.\n", human.Count(len(c.Blockers), "reason"))
		}
		return
	}
	side, projected := c.Shown()
	p.looseningAlert(side)
	p.findings(c.Findings)
	for _, l := range loosenings(side, projected) {
		p.changes(l)
	}
	p.checks(c.Checks)
	p.rollouts(c.Rollouts)
	if prompts := c.Prompts(); prompts != "" {
		p.line("%s\n", prompts)
	}
	if hit := c.Fleet.HardestHit(); hit != "" {
		p.line("%s\n", format.Prose(hit))
	}
	p.fleet(c.Fleet)
	p.list("What rules out GO", c.Blockers)
	p.policyChanges(c.PolicyChanges, side)
	for _, l := range tightenings(side, projected) {
		p.changes(l)
	}
	p.misses(c.Protection)
	p.coverage(c)
	if note := c.HomeNote(); note != "" {
		p.line("%s\n", format.Prose(note))
	}
	p.undecided(c.Undecided)
	p.list("Warnings", c.Warnings)
	p.list("Next", c.Next)
}

func (p *page) looseningAlert(side report.Side) {
	calls := report.Total(side.NewlyAllowed)
	if calls == 0 {
		return
	}
	harmful := 0
	for _, change := range side.NewlyAllowed {
		harmful += change.Harmful
	}
	fate := "that the baseline denies would be allowed"
	if side.Asks() {
		fate = "would be allowed instead of denied or asked about, or asked about instead of denied"
	}
	p.line("> [!WARNING]")
	p.line("> **This change loosens the policy:** %s %s, %s of them labelled harmful.\n",
		human.Count(calls, "call"), fate, human.Int(harmful))
}

func (p *page) checks(checks []thresholds.Result) {
	p.line("| | Check | Value | Bounds | Limit | |")
	p.line("|---|---|--:|---|---|---|")
	for _, check := range checks {
		f := report.FiguresOf(check)
		note := f.Count
		if check.Status == thresholds.Undecided || check.Projected {
			note = format.Prose(check.Reason)
		}
		name := report.CheckTitle(check) + " " + code(check.String(), 80)
		p.row(marks[check.Status], name, f.Value, f.Bounds, f.Limit, note)
	}
	p.line("")
}

func (p *page) policyChanges(all []engine.Difference, side report.Side) {
	if len(all) == 0 {
		return
	}
	p.line("### What changed in the policy\n")
	if side.Asks() {
		p.line("| Rule | Change | | Newly denied | Newly asked | Loosened |")
		p.line("|---|---|---|--:|--:|--:|")
	} else {
		p.line("| Rule | Change | | Newly denied | Newly allowed |")
		p.line("|---|---|---|--:|--:|")
	}
	shown := firstOf(all, 2*p.rows)
	for _, d := range shown {
		effect := side.EffectOf(d)
		allowed := human.Int(effect.Allowed)
		if effect.Allowed > 0 || effect.Loosens {
			allowed = "⚠️ **" + allowed + "**"
		}
		cells := []string{code(d.Rule, 60), d.Kind, code(d.Detail, 200), human.Int(effect.Denied)}
		if side.Asks() {
			cells = append(cells, human.Int(effect.Asked))
		}
		p.row(append(cells, allowed)...)
	}
	if rest := len(all) - len(shown); rest > 0 {
		p.row(andMore(rest), "", "", "", "")
	}
	p.line("")
}

func (p *page) changes(l listing) {
	all, title, ruleHeading := l.Changes, l.Title, "Rule"
	if len(all) == 0 {
		return
	}
	if l.Loosens {
		title, ruleHeading = "⚠️ "+title, "Baseline's rule"
	}
	p.line("### %s: %s\n", title, human.Count(report.Total(all), "call"))
	p.row("Calls", ruleHeading, "Tool", "Labels", "Example")
	p.line("|--:|---|---|---|---|")
	shown := firstOf(all, p.rows)
	for _, c := range shown {
		rule := code(c.Rule, 60) + " " + code(c.Detail(), 60)
		for _, note := range []string{c.Place(), l.Versus(c)} {
			if note != "" {
				rule += "<br>" + code(note, 200)
			}
		}
		examples := code(c.Example.Short(), 100)
		if c.Example.Origin != "" {
			examples += "<br>" + code(c.Example.Origin, 200)
		}
		for _, e := range firstOf(c.MoreExamples, mostMoreExamples) {
			examples += "<br>" + code(e.Short(), 100)
		}
		p.row(human.Int(c.Calls), rule, code(c.Tool, 60), c.Labels(), examples)
	}
	if rest := all[len(shown):]; len(rest) > 0 {
		p.line("| %s | in %s | | | |", human.Int(report.Total(rest)), human.Count(len(rest), "smaller group"))
	}
	p.line("")
}

func (p *page) list(title string, items []string) {
	if len(items) == 0 || p.rows == 0 {
		return
	}
	p.line("**%s**\n", title)
	for _, item := range firstOf(items, p.rows) {
		p.line("- %s", format.Prose(item))
	}
	if rest := len(items) - p.rows; rest > 0 {
		p.line("- %s", andMore(rest))
	}
	p.line("")
}

func andMore(n int) string { return "and " + human.Int(n) + " more; see the full report" }
