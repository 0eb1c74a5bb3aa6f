package review

import (
	"cmp"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func (v *Review) rulingOf(o *engine.Outcome) report.Ruling {
	ruling := report.Ruling{Action: o.Answer(), Rule: v.masker.Name(o.Rule)}
	if o.Rule != "" {
		ruling.File, ruling.Line = o.Deciding().File, o.Deciding().Line
	}
	return ruling
}

// before counts some calls by the baseline's answer and rule. It is empty if the baseline names no rule for any.
func (v *Review) before(members []int32) (all []Before) {
	byOutcome, byRuling := map[*engine.Outcome]int{}, map[report.Ruling]int{}
	for _, i := range members {
		byOutcome[v.calls[i].Answers[0].In(v.run.Mode)]++
	}
	for o, calls := range byOutcome {
		byRuling[v.rulingOf(o)] += calls
	}
	for ruling, calls := range byRuling {
		all = append(all, Before{Ruling: ruling, Calls: calls})
	}
	if !slices.ContainsFunc(all, func(b Before) bool { return b.Rule != "" }) {
		return nil
	}
	slices.SortFunc(all, func(a, b Before) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Cited(), b.Cited()), cmp.Compare(a.Action, b.Action))
	})
	return all
}

// tellApart words the differences between groups that differ only in their role.
func (v *Review) tellApart() {
	alike := map[fullKey][]*group{}
	for _, g := range v.groups {
		key := g.key
		key.role = 0
		alike[key] = append(alike[key], g)
	}
	for _, groups := range alike {
		var roles [][]string
		for _, g := range groups {
			roles = append(roles, v.roleInWords(g))
		}
		for n, g := range groups {
			for i, phrase := range roles[n] {
				differs := slices.ContainsFunc(roles, func(role []string) bool { return role[i] != phrase })
				if differs && !slices.Contains(g.Apart, phrase) {
					g.Apart = append(g.Apart, phrase)
				}
			}
		}
	}
}

// roleInWords has a phrase for each thing that appendRole looks at.
func (v *Review) roleInWords(g *group) (phrases []string) {
	for i, answer := range v.calls[g.all[0]].Answers[1:] {
		phrases = append(phrases, v.run.Subjects[i+1].Name+" "+answerInWords(answer))
	}
	for i, check := range v.run.Thresholds.Checks {
		phrase := "not counted in "
		if g.inScope[i] {
			phrase = "counted in "
		}
		phrases = append(phrases, phrase+check.String())
	}
	return phrases
}

func answerInWords(a decided.Answer) string {
	words := func(o *engine.Outcome) string {
		switch {
		case o.Denied():
			return "denies them"
		case o.Evaluated():
			return "does not deny them"
		}
		return "cannot decide them"
	}
	monitor, enforce := words(a.Monitor), words(a.Enforce)
	if monitor == enforce {
		return monitor
	}
	return monitor + " in " + string(toolcall.Monitor) + ", and " + enforce + " in " + string(toolcall.Enforce)
}
