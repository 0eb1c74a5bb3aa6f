package metrics

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func init() {
	define(metricname.CostDelta, reading.costDelta)
	define(metricname.TimeDelta, reading.timeDelta)
}

// habits are what the traffic shows of people and agents. They turn prompts and denials into amounts.
type habits struct {
	waits          *waits
	turnsPerDenial report.Estimate
	// inTokens says that some turn's cost in dollars is not known.
	inTokens bool
	// meanTurn stands in for the turn that a denial adds, and perCall for a call's share of the turns, where a call's
	// turn is not recorded.
	meanTurn, perCall amount
}

func (p *policyCount) habits() habits {
	m, l := &p.tally.meter, &p.whole.ledger
	turns := amount{l.spent.tokens.value, l.spent.dollars.value, l.turnSeconds.value}
	return habits{
		waits: &p.waits, turnsPerDenial: m.turnsPerDenial(), inTokens: len(m.unpriced) > 0,
		meanTurn: turns.times(1 / float64(max(l.turns, 1))), perCall: turns.times(1 / float64(max(l.withTurn, 1))),
	}
}

// spent is what a ledger's turns and calls took.
func (h habits) spent(l *ledger) amount {
	return l.spent.total().plus(h.perCall.times(float64(l.turnless)))
}

// added is what some changes come to. waitError is the standard error of its Waiting.
func (h habits) added(c *changed) (more report.Added, waitError float64) {
	turns, retried, spared := h.turnsPerDenial.Value, c.retried.total(), c.spared.total()
	retried = retried.plus(h.meanTurn.times(float64(c.turnlessDenials)))
	more = report.Added{
		Turns:   turns * float64(c.retries-c.spares+c.turnlessDenials),
		Tokens:  turns * (retried.tokens - spared.tokens),
		Dollars: turns*(retried.dollars-spared.dollars) + c.moreCallDollars.value,
	}
	for _, tool := range slices.Sorted(maps.Keys(c.prompts)) {
		prompts, wait := float64(c.prompts[tool]), h.waits.of(tool)
		more.Prompts += prompts
		more.Waiting += prompts * wait.Value
		waitError += prompts * wait.error
	}
	for _, tool := range slices.Sorted(maps.Keys(c.relieved)) {
		calls, wait := c.relieved[tool], h.waits.of(tool)
		prompts := float64(calls.calls)
		more.Prompts -= prompts
		more.Waiting -= min(prompts*wait.Value, float64(calls.sum)/1000) // no more can go than those calls took
		waitError += prompts * wait.error
	}
	more.Seconds = more.Waiting + turns*(retried.seconds-spared.seconds) + c.held.value
	return more, waitError
}

// dearTurn is what the turns after one more denial would take: as in the mean turn, or in those denied if that is more.
func (r reading) dearTurn() amount {
	l := &r.ledger
	all, retried := l.spent.total(), l.retried.total()
	dearer := func(ofAll, ofRetried float64) float64 {
		return r.habits.turnsPerDenial.Value * max(ofAll/float64(l.turns), ofRetried/float64(max(l.retries, 1)))
	}
	return amount{
		dearer(all.tokens, retried.tokens), dearer(all.dollars, retried.dollars),
		dearer(l.turnSeconds.value, retried.seconds),
	}
}

func (r reading) costDelta() *thresholds.Value {
	l := &r.ledger
	if l.turns == 0 {
		return r.callCostDelta()
	}
	more, _ := r.habits.added(&l.changed)
	spent, turn := r.habits.spent(l), r.dearTurn()
	if r.habits.inTokens {
		// Tokens and the calls' dollars cannot be added, so the worse of the two counts.
		ofTokens := r.relative(more.Tokens, 0, spent.tokens, denialEffects(turn.tokens))
		ofCalls := r.callCostDelta()
		if ofTokens == nil || ofCalls != nil && ofCalls.High > ofTokens.High {
			return ofCalls
		}
		return ofTokens
	}
	call := l.callDollars.value / r.sums[newlyDenied].M
	effects := slices.Concat(denialEffects(turn.dollars), denialEffects(-call))
	return r.relative(more.Dollars, 0, spent.dollars+l.callDollars.value, effects)
}

func (r reading) timeDelta() *thresholds.Value {
	l := &r.ledger
	if l.turns == 0 || l.turnSeconds.value <= 0 {
		return nil
	}
	more, waitError := r.habits.added(&l.changed)
	effects := denialEffects(r.dearTurn().seconds)
	if r.listPrompts {
		wait := r.habits.waits.typical().Value
		if more.Prompts > 0 {
			wait = max(wait, more.Waiting/more.Prompts)
		}
		effects = append(effects, effect{promptAdded, wait}, effect{promptRemoved, -wait})
	}
	return r.relative(more.Seconds, waitError, r.habits.spent(l).seconds, effects)
}

// An effect is what each event of a column adds.
type effect struct {
	column column
	each   float64
}

func denialEffects(each float64) []effect {
	return []effect{{newlyDenied, each}, {noLongerDenied, -each}}
}

// relative is more / before. Each effect's share of the calls has bounds, and moves the result as far as they allow.
// So does the standard error of more. The margins are added, as if all went wrong at once.
func (r reading) relative(more, standardError, before float64, effects []effect) *thresholds.Value {
	if before <= 0 {
		return nil
	}
	counts, method := r.sums[newlyDenied], r.paired
	counts.K = 0
	effects = slices.DeleteFunc(effects, func(e effect) bool { return e.each == 0 || r.sums[e.column].M == 0 })
	var spreads []spread
	for _, e := range effects {
		counts.K += r.sums[e.column].K
		spreads = append(spreads, r.unweighted(e.column))
	}
	return bounded(counts, func(factor float64, of []spread) stats.Interval {
		noise := method.Normal() * standardError / math.Sqrt(factor)
		up, down := noise, noise
		for i, e := range effects {
			share := of[i].rate(method, factor)
			high, low := (share.High-share.Value)*e.each*counts.M, (share.Low-share.Value)*e.each*counts.M
			up, down = up+max(high, low, 0), down-min(high, low, 0)
		}
		return stats.Interval{Value: more / before, Low: max(-1, (more-down)/before), High: (more + up) / before}
	}, spreads...)
}

// forecast is nil if the traffic has no turns.
func (p *policyCount) forecast() *report.Forecast {
	l, h := &p.whole.ledger, p.habits()
	if l.turns == 0 {
		return nil
	}
	sessions, spent := float64(p.tally.traffic.Sessions), h.spent(l)
	perSession := func(c *changed) report.Added {
		more, _ := h.added(c)
		if h.inTokens {
			more.Dollars = 0
		}
		return more.Over(sessions)
	}
	f := &report.Forecast{
		Tokens: spent.tokens / sessions, Added: perSession(&l.changed),
		Wait: h.waits.typical().Estimate, TurnsPerDenial: h.turnsPerDenial,
	}
	if l.turnSeconds.value > 0 {
		f.Seconds = spent.seconds / sessions
	}
	if !h.inTokens {
		f.Dollars = (spent.dollars + l.callDollars.value) / sessions
	}
	for _, id := range slices.Sorted(maps.Keys(p.byRule)) {
		if more := perSession(&p.byRule[id].changed); more.Prompts > 0 || more.Turns > 0 {
			f.ByRule = append(f.ByRule, report.RuleAdds{Rule: p.tally.options.Masker.Name(id), Added: more})
		}
	}
	slices.SortStableFunc(f.ByRule, func(a, b report.RuleAdds) int {
		return cmp.Compare(f.Weight(b.Added), f.Weight(a.Added))
	})
	f.ByRule = f.ByRule[:min(len(f.ByRule), report.MostSlices)]
	return f
}

// dollars are those of the calls that each policy lets run, and of the turns if all of those have a price.
func (p *policyCount) dollars() report.Cost {
	l, h := &p.whole.ledger, p.habits()
	before, more := l.callDollars.value, l.moreCallDollars.value
	if !h.inTokens {
		added, _ := h.added(&l.changed)
		before, more = before+h.spent(l).dollars, added.Dollars
	}
	return report.Cost{Baseline: before, Candidate: before + more}
}
