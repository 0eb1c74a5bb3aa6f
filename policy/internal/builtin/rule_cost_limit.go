package builtin

import (
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var costLimitType = &ruleType{
	name: "cost_limit", risk: 70, scoped: true, parse: parseCostLimit,
	keys: []key{
		{name: "max_per_session", schema: amount(), required: true},
		{name: "counts", schema: oneOf("cost_per_call", "recorded")},
	},
}

// budgetLimitType is the same rule as a key at the top of the file.
var budgetLimitType = &ruleType{name: "budget_limit", risk: 70, scoped: true}

// costLimit denies calls once a budget is spent. As in AG2, its unit is that of cost_per_call.
type costLimit struct {
	Max float64
	// key is the one that holds Max, in the file and in AG2.
	key    string
	global bool
}

func parseCostLimit(p *Policy, fields yamlfile.Map) options {
	limit, counts := fields.Need("max_per_session").Number(0), fields.Get("counts")
	if counts.OneOf("counts", "cost_per_call", "cost_per_call", "recorded") == "recorded" {
		if p.global {
			counts.Fail("recorded costs are counted for each session; write scope: session")
		}
		return &recordedBudget{MaxUSD: limit}
	}
	return &costLimit{Max: limit, key: "max_per_session", global: p.global}
}

func (*costLimit) needs() engine.Needs { return engine.Needs{Session: true} }

func (c *costLimit) bind(r *reader) check {
	denied := finding{codes: []string{"BUDGET_EXCEEDED"}}
	return func(state engine.State) finding {
		switch {
		case state.Shared.Cost >= c.Max:
			return denied
		case r.call.Session == "" && !c.global:
			return finding{unknown: noSession}
		case r.call.Sampled:
			return finding{unknown: sampled}
		}
		return finding{}
	}
}

func (c *costLimit) reads(*toolcall.Call, *mask.Masker) string {
	return fmt.Sprintf("the budget spent so far, 0 of %v budget units", c.Max)
}

func (c *costLimit) phrases() []string { return []string{fmt.Sprintf("limit %v budget units", c.Max)} }

func (c *costLimit) ag2Arguments() []string { return []string{keyword(c.key, c.Max)} }

func (c *costLimit) hides(id string, later *rule) (problems []string, wholly bool) {
	if other, ok := later.Options.(*costLimit); ok && other.Max >= c.Max {
		return []string{"hidden: " + id + " is reached first"}, false
	}
	return nil, false
}

func (c *costLimit) propose(d denial) []engine.Edit {
	caveat := ""
	if c.global {
		caveat = "a global budget never resets, so a higher one only runs out later"
	}
	return raise("raise_budget", c.Max, d.cost, caveat)
}

func (c *costLimit) apply(e engine.Edit, fields *yaml.Node) (emptied bool) {
	setNumber(fields, c.key, e.To)
	return false
}

// callsWithinBudget is how many calls run before the lowest budget is used up, if it ever is.
func (p *Policy) callsWithinBudget() (calls int64, limited bool) {
	const (
		mostCounted = 1e7  // above this, an estimate must do
		mostShown   = 1e18 // fits an int64
	)
	budget := math.Inf(1)
	for _, r := range p.rules {
		if limit, ok := r.Options.(*costLimit); ok && !r.Asks {
			budget = min(budget, limit.Max)
		}
	}
	if math.IsInf(budget, 1) || p.costPerCall == 0 {
		return 0, false
	}
	if estimate := math.Ceil(budget / p.costPerCall); estimate > mostCounted {
		return int64(min(estimate, mostShown)), true
	}
	for cost := 0.0; cost < budget; cost += p.costPerCall { // with the enforcer's own rounding
		calls++
	}
	return calls, true
}
