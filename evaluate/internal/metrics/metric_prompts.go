package metrics

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func init() {
	define(metricname.Ask, func(r reading) *thresholds.Value { return r.share(r.own, asked) })
	define(metricname.NewlyAsked, func(r reading) *thresholds.Value {
		return r.share(r.paired, newlyAsked)
	})
	define(metricname.AskDelta, func(r reading) *thresholds.Value { return r.delta(promptAdded, promptRemoved) })
	define(metricname.Prompts, reading.prompts)
	define(metricname.PromptsDelta, reading.promptsDelta)
}

// strictness orders the answers of a policy. A change to a lower one is a loosening.
type strictness int

const (
	allows strictness = iota
	asks
	denies
)

// strictnessOf takes an outcome that is UNKNOWN for one that allows.
func strictnessOf(o *engine.Outcome) strictness {
	switch {
	case o.Denied():
		return denies
	case o.Action == toolcall.Ask:
		return asks
	}
	return allows
}

func (s strictness) action() toolcall.Action {
	return [...]toolcall.Action{allows: toolcall.Allow, asks: toolcall.Ask, denies: toolcall.Deny}[s]
}

func (r reading) prompts() *thresholds.Value {
	s := r.spread(sessionAsked)
	return bounded(bySession(s.counts), func(factor float64, of []spread) stats.Interval {
		return of[0].perSession(r.own, factor)
	}, s)
}

func (r reading) promptsDelta() *thresholds.Value {
	gain, loss, each := r.spread(sessionPromptAdded), r.spread(sessionPromptRemoved), r.paired.Split(2)
	net := gain.counts
	net.K -= loss.counts.K
	return bounded(bySession(net), func(factor float64, of []spread) stats.Interval {
		return stats.Difference(of[0].perSession(each, factor), of[1].perSession(each, factor))
	}, gain, loss)
}

// perSession bounds the mean number of events in a session.
func (s spread) perSession(m stats.Method, factor float64) stats.Interval {
	return stats.Interval{
		Value: s.value.K / s.value.Sessions,
		Low:   m.PerSession(s.least.Times(factor)).Low,
		High:  m.PerSession(s.most.Times(factor)).High,
	}
}

// bySession makes the sessions the total.
func bySession(s stats.Sums) stats.Sums {
	s.M = s.Sessions
	return s
}

func countsPrompts(metric string) bool { return metricname.Of(metric).Counts == metricname.AskedCalls }

// concernsPrompts reports whether either policy can ask, or has.
func (p *policyCount) concernsPrompts() bool {
	seen := p.whole.sums[asked].K+p.whole.sums[promptRemoved].K > 0
	return seen || p.candidate.Asks() || p.tally.run.Subjects[0].Asks()
}

func (p *policyCount) morePrompts() int {
	return int(p.whole.sums[promptAdded].K - p.whole.sums[promptRemoved].K)
}

// unlimitedPrompts says, if so, that prompts rise and the thresholds take no account of it.
func (p *policyCount) unlimitedPrompts() []string {
	limited := slices.ContainsFunc(p.tally.run.Thresholds.Checks, func(c thresholds.Check) bool {
		return countsPrompts(c.Metric) && c.Max != nil
	})
	if limited || p.morePrompts() <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("people would answer %s, and no check limits that; add one on %s",
		human.Count(p.morePrompts(), "more prompt"), metricname.AskDelta)}
}

// promptBlockers rule out go for an engine that turns out to ask, since no preset was told to limit its prompts.
func (p *policyCount) promptBlockers() []string {
	if p.candidate.HasSource() && p.candidate.Asks() {
		return nil
	}
	return p.unlimitedPrompts()
}

// promptWarnings say where the verdict takes no account of new prompts, or takes old ones for new.
func (p *policyCount) promptWarnings() (all []string) {
	if p.promptBlockers() == nil {
		all = p.unlimitedPrompts()
	}
	if p.morePrompts() > 0 && p.tally.run.Subjects[0].Implied {
		all = append(all, "the baseline never asks, so every prompt counts as new; name today's policy with --baseline")
	}
	return all
}
