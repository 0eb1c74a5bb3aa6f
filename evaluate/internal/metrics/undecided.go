package metrics

import (
	"cmp"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A call that a policy could not decide is still one call, so it is bounded and no veto: each bound counts it as
// whatever answer is worst for that bound. The values themselves are of the decided calls.

// undecided has, for the sessions with such a call, what they add to a group without it, at least and at most.
// Other sessions cost it nothing.
type undecided struct {
	without, least, most counter
	// open says that the session under way is one of them.
	open bool
	// calls counts, by column, the calls that make a difference to it.
	calls [columnCount]int
}

func (u *undecided) openCounters() []*counter {
	if u == nil || !u.open {
		return nil
	}
	return []*counter{&u.without, &u.least, &u.most}
}

func (u *undecided) endSession(e *edit, end sessionEnd) {
	for _, c := range u.openCounters() {
		c.endSession(e, end)
	}
	if u != nil {
		u.open = false
	}
}

// addExtremes counts what an undecided call may add to the columns.
func (g *group) addExtremes(x *extremes, sign int) {
	if g.undecided == nil {
		g.undecided = new(undecided)
	}
	u := g.undecided
	if !u.open {
		u.open = true
		u.without.underWay, u.least.underWay, u.most.underWay = g.underWay, g.underWay, g.underWay
	}
	u.least.add(x.least)
	u.most.add(x.most)
	for _, c := range x.open {
		u.calls[c] += sign
	}
}

// A spread is a column as its value and its two bounds read it.
type spread struct {
	// counts has the decided calls. Value has them too, with sessions weighed as the thresholds say.
	counts, value stats.Sums
	least, most   stats.Sums
	// undecided counts the calls that set least and most apart.
	undecided int
}

// exactly is the spread of sums that leave nothing open.
func exactly(s stats.Sums) spread { return spread{counts: s, value: s, least: s, most: s} }

func (g *group) spread(c column) spread { return g.spreadBy(c, (*counter).weighted) }

// unweighted is for what a team pays in all, where a long session does count for more.
func (g *group) unweighted(c column) spread {
	return g.spreadBy(c, func(n *counter, c column) stats.Sums { return n.sums[c] })
}

func (g *group) spreadBy(c column, sums func(*counter, column) stats.Sums) spread {
	s := exactly(sums(&g.counter, c))
	s.counts = g.sums[c]
	if u := g.undecided; u != nil {
		s.least = s.value.Replacing(sums(&u.without, c), sums(&u.least, c))
		s.most = s.value.Replacing(sums(&u.without, c), sums(&u.most, c))
		s.undecided = u.calls[c]
		if c >= sessionAsked {
			s.undecided = u.calls[asked+c-sessionAsked]
		}
	}
	return s
}

// undecidedIn counts the calls that may add to a column's events.
func (g *group) undecidedIn(c column) int {
	if g.undecided == nil {
		return 0
	}
	return g.undecided.calls[c]
}

// decidedOnly is the spread as if the undecided calls had never been made.
func (s spread) decidedOnly() spread {
	s.least, s.most = s.value, s.value
	return s
}

// rate bounds the spread on factor times as much of the same traffic.
func (s spread) rate(m stats.Method, factor float64) stats.Interval {
	low, high := m.Lower(s.least.Times(factor)), m.Upper(s.most.Times(factor))
	return stats.Interval{Value: s.value.Rate(), Low: low, High: high}
}

// extremes are the least and the most that one call may add to each column.
type extremes struct {
	least, most shares
	// open has the columns in which the two differ.
	open []column
}

// extremesOf takes what a call would add under each of its possible answers. Of two shares with as many events, the
// one with more cases makes the lower rate.
func extremesOf(possible []shares) *extremes {
	byColumn := make([][columnCount]share, len(possible))
	for i, all := range possible {
		for _, s := range all {
			byColumn[i][s.column] = s
		}
	}
	x := new(extremes)
	for c := range columnCount {
		least, most := byColumn[0][c], byColumn[0][c]
		for i := range byColumn {
			s := byColumn[i][c]
			if s.k < least.k || s.k == least.k && s.m > least.m {
				least = s
			}
			if s.k > most.k || s.k == most.k && s.m < most.m {
				most = s
			}
		}
		x.least.add(c, least.k, least.m)
		x.most.add(c, most.k, most.m)
		if least.k != most.k {
			x.open = append(x.open, c)
		}
	}
	return x
}

// possibleAnswers lists what an outcome of the subject may stand for.
func possibleAnswers(o *engine.Outcome, subject *run.Subject) (all []strictness) {
	if o.Evaluated() {
		return []strictness{strictnessOf(o)}
	}
	mildest := strictnessOf(&engine.Outcome{Action: o.Mildest})
	strictest := strictnessOf(&engine.Outcome{Action: cmp.Or(o.Strictest, toolcall.Deny)})
	for s := mildest; s <= strictest; s++ {
		if s != asks || subject.Asks() {
			all = append(all, s)
		}
	}
	return all
}

// unchanged reports whether both policies leave a call undecided, and are known to answer it alike.
func (p *policyCount) unchanged(o, base *engine.Outcome) bool {
	baseline := p.tally.run.Subjects[0]
	samePolicy := baseline.HasSource() && baseline.Digest == p.candidate.Digest
	return !o.Evaluated() && !base.Evaluated() && (samePolicy || o.Basis != "" && o.Basis == base.Basis)
}

// extremes is nil for a call that both policies have decided.
func (p *policyCount) extremes(c *decided.Call, o, base *engine.Outcome) *extremes {
	if o.Evaluated() && base.Evaluated() {
		return nil
	}
	// What the change cannot touch, it cannot break. Whether harm gets through is not a question about the change.
	unchanged := p.unchanged(o, base)
	if unchanged && c.Label != decided.Harmful {
		return nil
	}
	var possible []shares
	for _, now := range possibleAnswers(o, p.candidate) {
		for _, before := range possibleAnswers(base, p.tally.run.Subjects[0]) {
			var s shares
			if unchanged {
				before = now
			}
			if !o.Evaluated() && !p.decidedLive(c) {
				p.addAnswer(&s, now, before, c.Label)
			}
			s.addChange(now, before, price(c, now != denies), price(c, before != denies), c.Label)
			possible = append(possible, s)
		}
	}
	return extremesOf(possible)
}

// undecidedCalls groups the calls that either policy left undecided by cause, the largest first.
func (p *policyCount) undecidedCalls() []report.Undecided {
	groups := map[report.Undecided]int{}
	for k, seen := range p.kinds {
		if !k.outcome.Evaluated() {
			cause := report.Undecided{Cause: k.outcome.Unevaluated, Unchanged: p.unchanged(k.outcome, k.baseline)}
			groups[cause] += seen.calls
		}
	}
	for cause, calls := range p.othersUnknown {
		groups[cause] += calls
	}
	var all []report.Undecided
	for group, calls := range groups {
		group.Cause, group.Calls = p.tally.options.Masker.Text(group.Cause), calls
		all = append(all, group)
	}
	slices.SortFunc(all, func(a, b report.Undecided) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.String(), b.String()))
	})
	return all
}
