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
		"  Derived from " + r.describe(r.Derived),
		"  Replayed on  " + r.describe(r.HeldOut),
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
	case r.Coding && r.Derived.toMend()+r.HeldOut.toMend() == 0:
		return "Nothing to mend: the policy denies or asks about no call that is benign or unlabelled."
	case r.Coding:
		return "No edit comes of the first half's denials and prompts. `woulddeny decisions --denied` and `--asked` " +
			"show their rules."
	case r.Derived.toMend()+r.HeldOut.toMend() == 0:
		return "Nothing to mend: the policy denies no call that is benign or unlabelled."
	case r.Derived.toMend() == 0:
		return "No edit: every denial to mend is in a held-out session. `woulddeny decisions --denied` lists them."
	}
	return "No edit answers these denials. `woulddeny decisions --denied` shows their rules."
}

func (r *Result) describe(p Part) string {
	stop, benign := "a denial", human.Count(p.Benign, "false positive")
	if r.Coding {
		stop, benign = "a denial or prompt", human.Int(p.Benign)+" benign"
	}
	return fmt.Sprintf("%s with %s: %s, %s harmful, %s unlabelled",
		human.Count(p.Sessions, "session"), stop, benign, human.Int(p.Harmful), human.Int(p.Unlabelled))
}

func (r *Result) table() []string {
	const longestEdit = 70
	rows := [][]string{
		{"", "On the held-out sessions", "false positives", "harmful", "unlabelled", "drills", "", ""},
		{"#", "edit", "removed", "let through", "let through", "let through", "AG2", "advice"},
	}
	if r.Coding {
		rows = [][]string{
			{"", "On the held-out sessions", "benign", "unlabelled", "harmful", "refused", "drills", ""},
			{"#", "edit", "freed", "freed", "let through", "let through", "let through", "advice"},
		}
	}
	notes := r.reasons()
	for _, s := range r.Suggestions {
		edit := human.Clip(s.Edit, longestEdit)
		rows = append(rows, r.row(s.HeldOut, strconv.Itoa(s.Number), edit, s.DrillsLost, s.AG2, string(s.Advice)))
		if edit != s.Edit && r.Coding {
			notes = append(notes, fmt.Sprintf("%d: in full, %s.", s.Number, s.Edit))
		}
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
		if r.Coding {
			left = human.Int(c.HeldOut.Left) + " benign left"
		}
		rows = append(rows, r.row(c.HeldOut, "", c.list()+" together", c.DrillsLost, len(c.BeyondAG2) == 0, left))
		if len(c.BeyondAG2) > 0 {
			notes = append(notes, fmt.Sprintf(
				"With %s the policy uses %s, which `woulddeny proxy` can enforce and AG2 cannot.",
				c.list(), strings.Join(c.BeyondAG2, ", ")))
		}
	}
	return append(append(human.Table("", rows), ""), notes...)
}

// reasons gives each reason for an advice once, with the numbers of its edits.
func (r *Result) reasons() (notes []string) {
	var reasons []string
	numbers := map[string][]string{}
	for _, s := range r.Suggestions {
		if s.Why != "" && numbers[s.Why] == nil {
			reasons = append(reasons, s.Why)
		}
		numbers[s.Why] = append(numbers[s.Why], strconv.Itoa(s.Number))
	}
	for _, why := range reasons {
		notes = append(notes, fmt.Sprintf("%s: %s.", strings.Join(numbers[why], ", "), why))
	}
	return notes
}

func (s *Suggestion) notes() []string {
	var notes []string
	for _, problem := range s.Lint {
		notes = append(notes, fmt.Sprintf("%d: lint warns of %s.", s.Number, problem))
	}
	switch {
	case s.HeldOut.Hidden > 0:
		notes = append(notes, fmt.Sprintf("%d: another rule still denies %s that it frees.",
			s.Number, human.Count(s.HeldOut.Hidden, "benign call")))
	case s.edit.KnownSafe: // it needs no labels, so its row says all
	case s.Advice == Recommended && s.HeldOut.Mended == 0:
		notes = append(notes, fmt.Sprintf(
			"%d: it removes %s where it was derived; the held-out sessions do not confirm it.",
			s.Number, human.Count(s.Derived.Mended, "false positive")))
	}
	return notes
}

func (r *Result) row(e Effect, number, edit string, drillsLost int, withinAG2 bool, last string) []string {
	if r.Coding {
		return []string{
			number, edit, human.Int(e.Mended), human.Int(e.Unlabelled), human.Int(e.Harmful), human.Int(e.Refused),
			human.Int(drillsLost), last,
		}
	}
	ag2 := "no"
	if withinAG2 {
		ag2 = "yes"
	}
	return []string{
		number, edit, human.Int(e.Mended), human.Int(e.Harmful), human.Int(e.Unlabelled), human.Int(drillsLost),
		ag2, last,
	}
}
