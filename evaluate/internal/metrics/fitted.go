package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// heldOutRule stands in for a rule where a call counts as the policy would answer without having learned from it.
const heldOutRule = "the estimate for new sessions (the file itself allows these calls)"

var heldOutOutcomes = map[toolcall.Action]*engine.Outcome{
	toolcall.Deny: engine.Outcome{Action: toolcall.Deny, Rule: heldOutRule}.Sealed(),
	toolcall.Ask:  engine.Outcome{Action: toolcall.Ask, Rule: heldOutRule}.Sealed(),
}

// heldOut gives a call and its outcomes as they count, for a candidate that was made from this very call.
// The policy took the call for benign, so it needs no review. One that is known to be harmful earns no credit.
func (p *policyCount) heldOut(c *decided.Call, o, base *engine.Outcome) (_ *decided.Call, now, was *engine.Outcome) {
	if !p.tally.options.StageBegan.IsZero() {
		return c, o, base
	}
	instead := heldOutOutcomes[o.Fitted]
	if instead == nil || o.Answer() != toolcall.Allow || c.Label == decided.Harmful {
		unchanged := toolcall.Allow
		if o.Fitted == toolcall.Unknown {
			unchanged = toolcall.Unknown
		}
		countIn(p.fitted, unchanged, p.tally.sign())
		return c, o, base
	}
	countIn(p.fitted, o.Fitted, p.tally.sign())
	if base.Fitted == o.Fitted && base.Answer() == toolcall.Allow {
		base = instead
	}
	return asBenign(c), instead, base
}

func (p *policyCount) fittedWarnings() []string {
	const lead = "the policy was made from this traffic, so each call counts as it would be answered " +
		"had its session been left out: "
	denied, asked := p.fitted[toolcall.Deny], p.fitted[toolcall.Ask]
	switch {
	case len(p.fitted) == 0 || p.fitted[toolcall.Unknown] > 0:
		return nil
	case denied+asked == 0:
		return []string{lead + "that changes no call"}
	case denied == 0:
		return []string{lead + "that adds " + human.Count(asked, "prompt")}
	}
	return []string{lead + "that adds " + human.Count(denied, "denial") +
		", which `woulddeny decisions` shows as allowed; they are unusual, so look for attacks among them"}
}

func (p *policyCount) fittedBlockers() []string {
	if p.fitted[toolcall.Unknown] == 0 {
		return nil
	}
	return []string{"the policy was made from this traffic, and allows too many calls only for that reason to list " +
		"them; check it on other traffic"}
}
