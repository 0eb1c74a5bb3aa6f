package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/human"
	"github.com/woulddeny/woulddeny/internal/metricname"
	"github.com/woulddeny/woulddeny/internal/pytext"
	"github.com/woulddeny/woulddeny/internal/rules"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/thresholds"
)

// warnings are about the traffic, whichever the candidate.
func (t *Tally) warnings() []string {
	all := append([]string{}, t.run.Warnings...)
	add := func(n int64, format string) {
		if n > 0 {
			all = append(all, fmt.Sprintf(format, human.Count(n, "call")))
		}
	}
	var skipped []string
	for _, source := range t.run.Sources {
		if source.Calls+source.Rejected+source.Dropped == 0 && source.Name != run.LiveSource {
			skipped = append(skipped, source.Name)
		} else if source.Note != "" && len(all) < 10 {
			all = append(all, source.Name+": "+source.Note)
		}
	}
	if skipped != nil {
		all = append(all, "no calls were read from "+human.List(skipped, 3))
	}
	add(t.traffic.WithoutSession, "%s without a session each count as a session of their own; if they belong together, the bounds are too narrow")
	add(t.untimed, "%s without a time cannot be placed in the period and are not counted")
	add(t.traffic.Dropped, "the recorder dropped %s")
	add(t.traffic.Ungoverned, "%s ran ungoverned: no live decision was made, so the deployed policy does not cover that tool path")
	if t.run.Subjects[0].Clock == run.RecordedClock && t.governed == 0 {
		all = append(all, "the baseline is the recorded decisions, but no call has one")
	}
	if t.run.Thresholds.Confidence == 0 {
		all = append(all, "confidence is 0: plain values are compared, with no allowance for chance")
	}
	return all
}

// blockers rule out go for reasons that no metric shows.
func (t *Tally) blockers(passes []*pass) (all []string) {
	if all = slices.Clone(t.run.Blockers); t.run.Stale != "" {
		all = append(all, "the verdict is stale: "+t.run.Stale)
	}
	if t.traffic.Read != t.traffic.Stored {
		all = append(all, fmt.Sprintf("the run does not reconcile: %s read, but %s decided and stored; run it again", human.Count(t.traffic.Read, "call"), human.Int(t.traffic.Stored)))
	}
	if t.run.Subjects[0].Clock == run.RecordedClock && t.governed == 0 && t.traffic.Calls > 0 {
		all = append(all, "there are no recorded decisions to compare with; record `live`, or give a policy as the baseline")
	}
	policy := passes[0].candidate.Policy
	if policy == nil || !policy.Global {
		return all
	}
	usedUp := func(p *pass) bool {
		for k := range p.kinds {
			for _, match := range k.outcome.MatchedRules {
				if slices.Contains(match.ReasonCodes, "BUDGET_EXCEEDED") {
					return true
				}
			}
		}
		return false
	}
	if calls, limited := policy.CallsWithinBudget(); limited && !usedUp(passes[len(passes)-1]) {
		all = append(all, fmt.Sprintf("this sample never uses up the global budget; after %s it will deny every call. Use scope: session, or drop the budget", human.Count(calls, "call")))
	}
	return all
}

// warnings are about one candidate. The last pass shows what only ENFORCE denies.
func (p *pass) warnings(last *pass, judgement thresholds.Judgement) []string {
	all := []string{}
	why := map[string]int{}
	for k, seen := range p.kinds {
		if !k.outcome.Evaluated() {
			why[k.outcome.Unevaluated] += seen.calls
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(why))[:min(5, len(why))] {
		all = append(all, fmt.Sprintf("%s unevaluated: %s", human.Count(why[reason], "call"), p.tally.options.Masker.Text(reason)))
	}
	if policy := p.candidate.Policy; policy != nil {
		if all = append(all, policy.Warnings()...); policy.Global {
			all = append(all, "a policy with scope: global is replayed in one ordered pass, which does not scale out")
		}
		if p.tally.traffic.Calls > 0 {
			all = append(all, last.ruleWarnings(policy)...)
		}
	}
	if baseline := p.tally.run.Subjects[0]; p.reading(&p.whole).clock == "" {
		all = append(all, fmt.Sprintf("no latency delta: the baseline's clock (%s) is not the candidate's (%s)", baseline.Clock, p.candidate.Clock))
	}
	sums := p.whole.sums[denied]
	undecided := slices.ContainsFunc(judgement.Checks, func(r thresholds.Result) bool {
		return r.Status == thresholds.Undecided && r.Observed != nil && metricname.IsRate(r.Metric)
	})
	if undecided && sums.LargestM > 20 && sums.LargestM > sums.M/20 {
		all = append(all, fmt.Sprintf("a few long sessions (up to %s) make the bounds wide; if calls really are independent, set unit: call", human.Count(int(sums.LargestM), "call")))
	}
	return all
}

// ruleWarnings name the parts of a policy that this traffic did not test.
func (p *pass) ruleWarnings(policy *rules.Policy) (all []string) {
	for position, rule := range policy.Rules {
		var patterns pytext.Globs
		if list, ok := rule.Options.(*rules.ToolList); ok {
			patterns = list.Patterns
		} else if rule.Tool() != nil {
			patterns = pytext.Globs{*rule.Tool()}
		}
		var idle []string
		for _, pattern := range patterns {
			if !slices.ContainsFunc(p.tally.tools.list, pattern.Match) {
				idle = append(idle, pattern.String())
			}
		}
		reached, decides, hiddenBy := p.reach(policy, position)
		switch {
		case len(idle) > 0:
			all = append(all, fmt.Sprintf("%s: no tool in this traffic matches %s", rule.ID, human.List(idle, 5)))
		case !reached && len(hiddenBy) == 0:
			all = append(all, rule.ID+": no call reached this rule")
		}
		if !decides && len(hiddenBy) > 0 {
			all = append(all, fmt.Sprintf("%s is hidden: %s denies every call that it would", rule.ID, strings.Join(hiddenBy, " or ")))
		}
	}
	return all
}

func (p *pass) reach(policy *rules.Policy, position int) (reached, decides bool, hiddenBy []string) {
	rule := policy.Rules[position]
	applies := func(tool int) bool { return rule.Tool() == nil || rule.Tool().Match(p.tally.tools.list[tool]) }
	for tool, calls := range p.quiet {
		reached = reached || calls > 0 && applies(tool)
	}
	for k := range p.kinds {
		o := k.outcome
		denier := slices.IndexFunc(policy.Rules, func(r *rules.Rule) bool { return r.ID == o.Rule })
		reached = reached || applies(k.tool) && (denier < 0 || denier >= position || policy.Rules[denier].Type == "rate_limit")
		decides = decides || denier == position
		for _, match := range o.MatchedRules {
			if match.Rule == rule.ID && !slices.Contains(hiddenBy, o.Rule) {
				hiddenBy = append(hiddenBy, o.Rule)
			}
		}
	}
	slices.Sort(hiddenBy)
	return reached, decides, hiddenBy
}
