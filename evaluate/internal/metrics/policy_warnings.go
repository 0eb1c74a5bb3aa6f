package metrics

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// policyWarnings are what the candidate says of itself. Where AG2 has no part in the run, each one ends before the
// first clause about it. Lint shows them whole.
func (p *policyCount) policyWarnings() (all []string) {
	withAG2 := p.tally.concernsAG2()
	for _, warning := range p.candidate.Policy.Warnings() {
		clauses := strings.Split(warning, "; ")
		at := slices.IndexFunc(clauses, func(clause string) bool { return strings.Contains(clause, "AG2") })
		if at >= 0 && !withAG2 {
			clauses = clauses[:at]
		}
		if len(clauses) > 0 {
			all = append(all, p.tally.options.Masker.Text(strings.Join(clauses, "; ")))
		}
	}
	dollars := p.whole.ledger.callDollars.value + p.whole.ledger.spent.dollars.value
	if terms := p.candidate.Policy.Terms(); terms.BudgetPerCall && dollars > 0 {
		all = append(all, fmt.Sprintf("the budget spends cost_per_call, %v budget units a call, and ignores the "+
			"cost_usd that this traffic records; a cost_limit with counts: recorded spends that", *terms.CostPerCall))
	}
	return all
}

// concernsAG2 reports whether the run shows a sign of TealTiger: its audit trail, decisions made inside an agent,
// a policy exported from it, or an external engine, which is how it decides a replay.
func (t *Tally) concernsAG2() bool {
	auditTrail := func(s record.Source) bool { return s.Format == "ag2" }
	exportedOrExternal := func(s *run.Subject) bool {
		return s.Clock == run.ExternalClock || s.Policy.LiveDigest() != ""
	}
	return t.governedInAgent > 0 || slices.ContainsFunc(t.run.Sources, auditTrail) ||
		slices.ContainsFunc(t.run.Subjects, exportedOrExternal)
}

// languagesWithHome are those whose engines resolve ~.
var languagesWithHome = []string{"Claude Code", "Gemini CLI"}

// homeOf is the home folder that the candidate and its baseline were given, if a rule of either speaks of one.
func (t *Tally) homeOf(candidate *run.Subject) string {
	// The shell also puts the home folder in place of a ~ in a command, which a rule may then match by its full path.
	for _, s := range []*run.Subject{candidate, t.run.Subjects[0]} {
		home := s.Settings.Home
		readsHome := home != "" && slices.Contains(languagesWithHome, s.Language())
		mentionsHome := func(r engine.Rule) bool {
			return strings.Contains(r.Text, "~") || strings.Contains(r.Text, home)
		}
		if readsHome && slices.ContainsFunc(s.Policy.Rules(), mentionsHome) {
			return t.options.Masker.Name(home)
		}
	}
	return ""
}

// unmatchedRules names, in one warning, the rules that no call matched. It is for other engines' languages,
// whose files have many rules, in an order that need not be that of deciding.
func (p *policyCount) unmatchedRules(rules []engine.Rule) []string {
	const mostNamed = 5
	matched := map[string]bool{}
	for k := range p.kinds {
		matched[k.outcome.Rule] = true
		for _, match := range k.outcome.MatchedRules {
			matched[match.Rule] = true
		}
	}
	var idle []string
	for _, rule := range rules {
		// A call that several rules allow names only one of them.
		if !matched[rule.ID] && rule.Action != toolcall.Allow {
			idle = append(idle, p.tally.options.Masker.Name(rule.ID))
			matched[rule.ID] = true
		}
	}
	if len(idle) == 0 {
		return nil
	}
	return []string{"this traffic does not test " + human.Count(len(idle), "rule") + ", which decided no call: " +
		human.List(idle, mostNamed)}
}

// ruleWarnings name the parts of a policy that this traffic did not test.
func (p *policyCount) ruleWarnings(rules []engine.Rule) (all []string) {
	if p.candidate.Language() != "" {
		return p.unmatchedRules(rules)
	}
	positions := map[string]int{}
	for position, rule := range slices.Backward(rules) {
		positions[rule.ID] = position
	}
	for position, rule := range rules {
		idle := p.tally.idlePatterns(rule.ID, rule.Tools, nil)
		reached, decides, hiddenBy := p.reach(rules, positions, position)
		switch {
		case len(idle) > 0:
			all = append(all, idle...)
		case !reached && len(hiddenBy) == 0:
			all = append(all, rule.ID+": no call reached this rule")
		}
		if !decides && len(hiddenBy) > 0 {
			does := " denies every call that it would"
			if rule.Action == toolcall.Ask {
				does = " decides every call that it would ask about"
			}
			all = append(all, rule.ID+" is hidden: "+strings.Join(hiddenBy, " or ")+does)
		}
	}
	return all
}

// reach says whether any call got as far as a rule, whether the rule decided any, and which rules decided the calls
// that it matched.
func (p *policyCount) reach(
	rules []engine.Rule, positions map[string]int, position int,
) (reached, decides bool, hiddenBy []string) {
	rule, tools := rules[position], p.tally.tools.list
	for tool, calls := range p.quiet {
		reached = reached || calls > 0 && rule.AppliesTo(tools[tool])
	}
	for k := range p.kinds {
		o := k.outcome
		denier, isRule := positions[o.Rule]
		deniedEarlier := o.Denied() && isRule && denier < position && !rules[denier].Late
		reached = reached || rule.AppliesTo(tools[k.tool]) && !deniedEarlier
		decides = decides || isRule && denier == position
		for _, match := range o.MatchedRules {
			if match.Rule == rule.ID && !slices.Contains(hiddenBy, o.Rule) {
				hiddenBy = append(hiddenBy, o.Rule)
			}
		}
	}
	slices.Sort(hiddenBy)
	return reached, decides, hiddenBy
}
