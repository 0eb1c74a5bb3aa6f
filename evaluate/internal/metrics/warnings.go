package metrics

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// warnings are about the traffic, whichever the candidate.
func (t *Tally) warnings(candidates []report.Candidate) []string {
	all := append([]string{}, t.run.Warnings...)
	add := func(n int64, format string) {
		if n > 0 {
			all = append(all, fmt.Sprintf(format, human.Count(n, "call")))
		}
	}
	var skipped []string
	for _, source := range t.run.Sources {
		if source.Calls+source.Rejected+source.Dropped == 0 && source.Name != record.LiveSource {
			skipped = append(skipped, source.Name)
		} else if source.Note != "" && len(all) < 10 {
			all = append(all, source.Name+": "+source.Note)
		}
	}
	if skipped != nil {
		all = append(all, "no calls were read from "+human.List(skipped, 3))
	}
	add(t.traffic.WithoutSession, "%s without a session each count as a session of their own; "+
		"if they belong together, the bounds are too narrow")
	if t.waivesUnread() {
		add(t.untimed, "%s without a time cannot be placed in the period, and count as unevaluated")
		add(t.future, "%s dated in the future cannot be placed in the period, and count as unevaluated; "+
			"check the recorder's clock and the order of day and month")
	}
	add(t.traffic.Dropped, "the recorder dropped %s")
	add(t.traffic.Ungoverned, "%s ran ungoverned: no live decision was made, "+
		"so the deployed policy does not cover that tool path")
	if t.run.Subjects[0].Clock == run.RecordedClock && t.governed == 0 {
		all = append(all, "the baseline is the recorded decisions, but no call has one")
	}
	if t.traffic.Calls > 0 {
		all = append(all, t.idlePatterns("the filter", t.run.Filter.Tools, t.run.Filter.Agents)...)
		for _, check := range t.run.Thresholds.Checks {
			all = append(all, t.idlePatterns("the check on "+check.Metric, check.Tools, check.Agents)...)
		}
	}
	all = append(all, t.idleAccepts(candidates)...)
	all = append(all, limitWarnings(t.run.Thresholds.Checks)...)
	if t.run.Thresholds.Extends == thresholds.None {
		all = append(all, "the thresholds say extends: none, so only their own checks count")
	}
	if t.run.Thresholds.Confidence == 0 {
		all = append(all, "confidence is 0: plain values are compared, with no allowance for chance")
	}
	return all
}

// idlePatterns warns of patterns that match no call that is counted, as a misspelt one would.
func (t *Tally) idlePatterns(owner string, tools, agents []string) (all []string) {
	traffic := "this traffic"
	if t.run.Filter.Any() {
		traffic = "the filtered traffic"
	}
	warn := func(noun string, patterns, names []string) {
		idle := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
			return slices.ContainsFunc(names, glob.New(pattern).Match)
		})
		if len(idle) > 0 {
			all = append(all, fmt.Sprintf("%s: no %s in %s matches %s", owner, noun, traffic, human.List(idle, 5)))
		}
	}
	warn("tool", tools, t.tools.inUse())
	warn("agent", agents, t.agents.inUse())
	return all
}

// blockers rule out go for reasons that no metric shows.
func (t *Tally) blockers(candidate *run.Subject) []string {
	var all []string
	if t.traffic.Read != t.traffic.Stored {
		all = append(all, fmt.Sprintf("the run does not reconcile: %s read, but %s decided and stored; run it again",
			human.Count(t.traffic.Read, "call"), human.Int(t.traffic.Stored)))
	}
	if t.run.Subjects[0].Clock == run.RecordedClock && t.governed == 0 && t.traffic.Calls > 0 {
		all = append(all,
			"there are no recorded decisions to compare with; record `live`, or give a policy as the baseline")
	}
	// However little of a global budget the sample uses or overruns, its rates say nothing of the calls to come.
	switch terms := candidate.Policy.Terms(); {
	case candidate.HasSource() && terms.GlobalBudget:
		all = append(all, "the global budget never resets; after "+human.Count(terms.CallsWithinBudget, "call")+
			" it will deny every call. Use scope: session, or drop the budget")
	case candidate.Terms.GlobalBudget:
		all = append(all, "the engine's global budget never resets; once it is used up, it will deny every call")
	}
	return all
}

// warnings are about one candidate. The last policyCount shows what only ENFORCE denies.
func (p *policyCount) warnings(last *policyCount, judgement thresholds.Judgement) []string {
	all := []string{}
	all = append(all, slices.Concat(last.promptWarnings(), last.findingWarnings(), last.fittedWarnings())...)
	if p.uncompared > 0 {
		all = append(all, "parity is not tested on "+human.Count(p.uncompared, "live decision")+
			", made by a policy that this run does not have; name it with --deployed")
	}
	if p.candidate.HasSource() {
		all = append(all, p.policyWarnings()...)
		if p.candidate.Policy.Needs().Order {
			all = append(all, "a policy with scope: global is replayed in one ordered pass, which does not scale out")
		}
		if p.tally.traffic.Calls > 0 {
			all = append(all, last.ruleWarnings(p.candidate.Policy.Rules())...)
		}
	}
	if p.reading(&p.whole).clock == "" {
		all = append(all, fmt.Sprintf("no latency delta: the baseline's clock (%s) is not the candidate's (%s)",
			p.tally.run.Subjects[0].Clock, p.candidate.Clock))
	}
	sums := p.whole.sums[denied]
	undecided := slices.ContainsFunc(judgement.Checks, func(r thresholds.Result) bool {
		return r.Status == thresholds.Undecided && r.Observed != nil && metricname.IsRate(r.Metric)
	})
	// A session is long if it has more than 20 calls, and more than a twentieth of all.
	if undecided && !p.tally.equalSessions && sums.LargestM > 20 && sums.LargestM > sums.M/20 {
		all = append(all, "a few long sessions (up to "+human.Count(int(sums.LargestM), "call")+
			") make the bounds wide; if calls really are independent, set unit: call")
	}
	return all
}
