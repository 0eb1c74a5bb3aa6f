package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// coverage has a row for each of the candidate's rules.
func (p *policyCount) coverage() []report.Coverage {
	rules, tools := p.candidate.Policy.Rules(), p.tally.tools
	rows, position := make([]report.Coverage, len(rules)), map[string]int{}
	for i, rule := range rules {
		rows[i].Ruling = report.Ruling{
			Rule: p.tally.options.Masker.Name(rule.ID), Action: rule.Action, File: rule.File, Line: rule.Line,
		}
		if _, known := position[rule.ID]; !known {
			position[rule.ID] = i
		}
		for tool, calls := range tools.calls {
			if calls > 0 && p.appliesTo(i, rule, tool) {
				rows[i].Reached += calls
			}
		}
	}
	for k, seen := range p.kinds {
		o := k.outcome
		for _, match := range o.MatchedRules {
			if at, known := position[match.Rule]; known {
				rows[at].Matched += seen.calls
				if len(o.MatchedRules) == 1 {
					rows[at].Alone += seen.calls
				}
			}
		}
		denier, known := position[o.Rule]
		if !known || o.Action != toolcall.Deny || p.candidate.Language() != "" { // other languages have no order
			continue
		}
		for i, rule := range rules {
			comesLater := rule.Late && !rules[denier].Late || rule.Late == rules[denier].Late && i > denier
			if comesLater && p.appliesTo(i, rule, k.tool) {
				rows[i].Reached -= seen.calls
			}
		}
	}
	return rows
}

// appliesTo remembers its answers, since a live run asks at every look.
func (p *policyCount) appliesTo(position int, rule engine.Rule, tool int) bool {
	known := grown(&p.applies, position)
	for len(*known) <= tool {
		*known = append(*known, rule.AppliesTo(p.tally.tools.list[len(*known)]))
	}
	return (*known)[tool]
}

// partings follows where the changed sessions first differ.
type partings struct {
	// parted says that the open session has.
	parted   bool
	sessions int
	earliest stats.Least[parting]
}

type parting struct {
	record   int64
	position int
	was, now *engine.Outcome
}

func (p *policyCount) noteParting(c *decided.Call, o, base *engine.Outcome) {
	t, all := p.tally, &p.partings
	if all.parted || strictnessOf(o) == strictnessOf(base) || !o.Evaluated() || !base.Evaluated() {
		return
	}
	all.parted = true
	all.sessions += t.sign()
	all.earliest.Keep = t.examplesKept()
	all.earliest.Apply(t.change, stats.Rank{c.Seq}, parting{record: c.Record, position: int(t.rank), was: base, now: o})
	t.require(all.earliest.Knows(mostMismatches))
}

func (p *policyCount) earliestPartings() (rows []report.Parting) {
	masked := func(o *engine.Outcome) report.Ruling {
		ruling := rulingOf(o)
		ruling.Rule = p.tally.options.Masker.Name(ruling.Rule)
		return ruling
	}
	for _, first := range p.partings.earliest.Lowest(mostMismatches) {
		rows = append(rows, report.Parting{
			Example: report.Example{Record: first.record}, Position: first.position,
			Was: masked(first.was), Now: masked(first.now),
		})
	}
	return rows
}
