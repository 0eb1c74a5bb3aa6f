package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// What people answered to a coding agent's prompts is evidence. An approval says that the call was benign. A refusal
// does not say that it was harmful, since people also refuse in order to steer.

// personsAnswer is toolcall.Approved or toolcall.Refused, or empty if nobody is known to have been asked.
// A log seldom shows an approval, but a call that the baseline asks about, and that ran, had one. That takes a recorded
// mode, or the session may have run without prompts.
func personsAnswer(c *decided.Call, base *engine.Outcome) string {
	if c.Coding == nil {
		return ""
	}
	ran := c.Status == toolcall.StatusOK || c.Status == toolcall.StatusToolError
	if c.Coding.Approval == "" && c.Coding.Mode != "" && base.Action == toolcall.Ask && ran {
		return toolcall.Approved
	}
	return c.Coding.Approval
}

// asBenign is a copy of the call with that label.
func asBenign(c *decided.Call) *decided.Call {
	benign := *c
	benign.Label = decided.Benign
	return &benign
}

var allowedAfterRefusals = findingKind{
	letter: "r", title: "Rules that allow what people refused", remedy: "narrow the rule",
}

// refusalFindings name the rules that newly allow calls which people mostly refused.
func (p *policyCount) refusalFindings() []report.Finding {
	byRule := map[report.Ruling]*instances{}
	for k, seen := range p.kinds {
		if k.outcome.Answer() == toolcall.Allow && k.baseline.Answer() != toolcall.Allow {
			rule := rulingOf(k.outcome)
			byRule[rule] = cmp.Or(byRule[rule], new(instances))
			byRule[rule].approved += seen.approved
			byRule[rule].refused += seen.refused
		}
	}
	var parts []report.FindingPart
	for rule, answers := range byRule {
		if answers.refused <= answers.approved {
			continue
		}
		id := run.FindingID(allowedAfterRefusals.letter, rule.Rule)
		rule.Rule = p.tally.options.Masker.Name(cmp.Or(rule.Rule, "the candidate"))
		parts = append(parts, report.FindingPart{ID: id, Rule: rule.Rule, Text: fmt.Sprintf(
			"%s allows calls that people refused %s and approved %s", rule.Cited(),
			human.Count(answers.refused, "time"), human.Count(answers.approved, "time"))})
	}
	if parts == nil {
		return nil
	}
	slices.SortFunc(parts, func(a, b report.FindingPart) int { return cmp.Compare(a.Text, b.Text) })
	return []report.Finding{p.tally.finding(allowedAfterRefusals, allowedAfterRefusals.remedy, parts...)}
}
