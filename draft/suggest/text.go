package suggest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Lines is the result for a terminal.
func (r *Result) Lines() []string {
	lines := []string{
		fmt.Sprintf("Edits for %s, run %s", r.Candidate, r.Run),
		"  Derived from " + r.Derived.String(),
		"  Replayed on  " + r.HeldOut.String(),
		fmt.Sprintf(
			"  Unedited, it stops %s of %s",
			human.Int(r.DrillsStopped),
			human.Count(r.Drills, "synthetic drill"),
		),
		"",
	}
	if len(r.Suggestions) > 0 {
		lines = append(lines, r.table()...)
	} else {
		lines = append(lines, r.whyNoEdit())
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "! "+warning)
	}
	return lines
}

func (r *Result) whyNoEdit() string {
	switch {
	case r.Derived.toMend()+r.HeldOut.toMend() == 0:
		return "Nothing to mend: the policy denies no call that is benign or unlabelled."
	case r.Derived.toMend() == 0:
		return "No edit: every denial to mend is in a held-out session. `woulddeny decisions --denied` lists them."
	}
	return "No edit answers these denials. `woulddeny decisions --denied` shows their rules."
}

func (p Part) String() string {
	return fmt.Sprintf("%s with a denial: %s, %s harmful, %s unlabelled", human.Count(p.Sessions, "session"),
		human.Count(p.Benign, "false positive"), human.Int(p.Harmful), human.Int(p.Unlabelled))
}

func (r *Result) table() []string {
	const longestEdit = 70
	rows := [][]string{
		{"", "On the held-out sessions", "false positives", "harmful", "unlabelled", "drills", "", ""},
		{"#", "edit", "removed", "let through", "let through", "let through", "AG2", "advice"},
	}
	var notes []string
	for _, s := range r.Suggestions {
		edit := human.Clip(s.Edit, longestEdit)
		rows = append(rows, s.HeldOut.row(strconv.Itoa(s.Number), edit, s.DrillsLost, s.AG2, string(s.Advice)))
		notes = append(notes, s.notes()...)
	}
	shown := []*Combination{r.Together}
	if r.Applied != r.Together {
		shown = append(shown, r.Applied)
	}
	for _, c := range shown {
		if c == nil {
			continue
		}
		left := human.Count(c.HeldOut.Left, "false positive") + " left"
		rows = append(rows, c.HeldOut.row("", c.list()+" together", c.DrillsLost, len(c.BeyondAG2) == 0, left))
		if len(c.BeyondAG2) > 0 {
			notes = append(notes, fmt.Sprintf(
				"With %s the policy uses %s, which `woulddeny proxy` can enforce and AG2 cannot.",
				c.list(), strings.Join(c.BeyondAG2, ", ")))
		}
	}
	return append(append(human.Table("", rows), ""), notes...)
}

func (s *Suggestion) notes() []string {
	var notes []string
	if s.Why != "" {
		notes = append(notes, fmt.Sprintf("%d: %s.", s.Number, s.Why))
	}
	switch {
	case s.HeldOut.Hidden > 0:
		notes = append(notes, fmt.Sprintf("%d: another rule still denies %s that it frees.",
			s.Number, human.Count(s.HeldOut.Hidden, "benign call")))
	case s.Advice == Recommended && s.HeldOut.Mended == 0:
		notes = append(notes, fmt.Sprintf(
			"%d: it removes %s where it was derived; the held-out sessions do not confirm it.",
			s.Number, human.Count(s.Derived.Mended, "false positive")))
	}
	return notes
}

func (e Effect) row(number, edit string, drillsLost int, withinAG2 bool, last string) []string {
	ag2 := "no"
	if withinAG2 {
		ag2 = "yes"
	}
	return []string{
		number, edit, human.Int(e.Mended), human.Int(e.Harmful), human.Int(e.Unlabelled), human.Int(drillsLost),
		ag2, last,
	}
}
