package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// toolRate says how much of one tool is denied. Every policyCount keeps it, unlike the breakdowns.
type toolRate struct {
	// benign is the lowest reading of its false positives. Possibly is its calls that the change may break:
	// those that are denied or undecided, unless they are known to be harmful or were denied anyway.
	benign, possibly toolSums
}

type toolSums struct {
	sums     stats.Sums
	reversal stats.Reversal
	// k and m are those of the unit under way.
	k, m float64
}

func (s *toolSums) endUnit(change stats.Change) {
	s.reversal.Apply(change, &s.sums, s.k, s.m) // a lower bound does not read the largest session
	s.k, s.m = 0, 0
}

func (p *policyCount) addToToolRate(tool int, o, base *engine.Outcome, label decided.Label) {
	r := grown(&p.toolRates, tool)
	if r.possibly.m == 0 {
		p.openTools = append(p.openTools, tool)
	}
	r.possibly.m++
	switch {
	case o.Denied() && !p.answersFor(strictnessOf(base)):
	case o.Denied():
		r.benign.k += float64(label.Low)
		r.benign.m += float64(label.Low)
		if base.Denied() {
			r.possibly.k += float64(label.Low)
		} else {
			r.possibly.k += float64(label.High)
		}
	case o.Evaluated():
		r.benign.m += float64(label.Mid)
	case p.mayNewlyDeny(o, base):
		r.possibly.k += float64(label.High)
	}
}

func (p *policyCount) mayNewlyDeny(o, base *engine.Outcome) bool {
	return !base.Denied() && !p.unchanged(o, base) && slices.Contains(possibleAnswers(o, p.candidate), denies)
}

func (p *policyCount) endToolRates() {
	for _, tool := range p.openTools {
		p.toolRates[tool].benign.endUnit(p.tally.change)
		p.toolRates[tool].possibly.endUnit(p.tally.change)
	}
	p.openTools = p.openTools[:0]
}

// leastToolSessions is how many sessions must use a tool before denying most of it is a finding.
const leastToolSessions = 5

// deniedTools lists the tools that are shown to be broken, and those that may be.
func (p *policyCount) deniedTools() (broken []string, doubtful []report.FindingPart) {
	t := p.tally
	oneLook := stats.Method{Confidence: t.run.Thresholds.Confidence}
	method := stats.Method{Confidence: oneLook.Confidence, Sequential: t.run.Live}
	for tool, r := range p.toolRates[:min(MostNames, len(p.toolRates))] {
		benign, possibly := r.benign.sums, r.possibly.sums
		switch {
		case benign.Rate() > 0.5 && method.Lower(benign) > 0.5:
			broken = append(broken, t.options.Masker.Name(t.tools.list[tool]))
		// A live run's wider bounds must not pass a tool that a check of the same calls would fail.
		case benign.Rate() > 0.5 && oneLook.Lower(benign) > 0.5,
			possibly.Rate() > 0.5 && possibly.Sessions >= leastToolSessions:
			doubtful = append(doubtful, p.deniedTool(tool, possibly))
		}
	}
	slices.Sort(broken)
	slices.SortFunc(doubtful, func(a, b report.FindingPart) int { return cmp.Compare(a.Text, b.Text) })
	return broken, doubtful
}

func (p *policyCount) deniedTool(tool int, possibly stats.Sums) report.FindingPart {
	causes, fate := map[string]bool{}, "denied"
	for k := range p.kinds {
		switch {
		case k.tool != tool:
		case k.outcome.Denied():
			causes[k.outcome.Rule] = true
		case !k.outcome.Evaluated():
			causes[k.outcome.Unevaluated], fate = true, "denied or undecided"
		}
	}
	name := p.tally.tools.list[tool]
	return report.FindingPart{
		ID: run.FindingID(deniedTool.letter, append([]string{name}, slices.Sorted(maps.Keys(causes))...)...),
		Text: fmt.Sprintf("%s of the %s of %s are %s, and not known to be harmful",
			human.Int(int(math.Round(possibly.K))),
			human.Count(int(possibly.M), "call"), p.tally.options.Masker.Name(name), fate),
	}
}
