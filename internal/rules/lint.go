package rules

import (
	"fmt"
	"math"

	"github.com/woulddeny/woulddeny/internal/human"
)

// Warnings are what a report should say of the policy, whatever the traffic.
func (p *Policy) Warnings() []string {
	var warnings []string
	if p.Stateful() && !p.ScopeStated {
		warnings = append(warnings, "the policy has a budget or rate limit but no scope, so each session gets its own; "+
			"one long-lived AG2 middleware shares them between all sessions: for that, write scope: global")
	}
	if calls, ok := p.CallsWithinBudget(); ok && p.Global {
		warnings = append(warnings, fmt.Sprintf("scope is global, so all sessions share the budget and it never resets: every call after the first %s is denied", human.Int(calls)))
	}
	if p.UsesBuiltin {
		warnings = append(warnings, "the built-in detectors approximate AG2's; `python -m woulddeny export` gives the deployed ones")
	}
	return warnings
}

// Budget is the lowest budget of the policy, or +Inf.
func (p *Policy) Budget() float64 {
	budget := math.Inf(1)
	for _, limit := range OptionsOf[*CostLimit](p) {
		budget = min(budget, limit.Max)
	}
	return budget
}

// CallsWithinBudget is how many calls run before the budget is used up, if it ever is.
func (p *Policy) CallsWithinBudget() (calls int64, limited bool) {
	budget := p.Budget()
	if math.IsInf(budget, 1) || p.CostPerCall == 0 {
		return 0, false
	}
	if estimate := math.Ceil(budget / p.CostPerCall); estimate > 1e7 {
		return int64(min(estimate, 1e18)), true
	}
	for cost := 0.0; cost < budget; cost += p.CostPerCall { // with the enforcer's own rounding
		calls++
	}
	return calls, true
}
