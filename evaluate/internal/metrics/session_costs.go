package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/stats"
)

// sessionCosts has what each session cost. Cost anomalies compare the later half of the sessions with the earlier
// half, and the middle moves, so this is the one metric that sums cannot serve.
type sessionCosts struct {
	current sessionCost
	open    bool
	// added and removed wait for settle.
	added, removed []sessionCost

	ordered []sessionCost
	// earlier counts the first half of ordered.
	all, earlier costCounts
}

type sessionCost struct {
	firstSeq int64
	cost     float64
}

// costCounts says how many sessions had each cost.
type costCounts map[float64]int

func (a sessionCost) compare(b sessionCost) int {
	if a.firstSeq != b.firstSeq {
		return cmp.Compare(a.firstSeq, b.firstSeq)
	}
	return cmp.Compare(a.cost, b.cost)
}

// costsByUnit keeps both units, since only the whole traffic shows whether every turn has a price.
type costsByUnit struct{ dollars, tokens sessionCosts }

func newCostsByUnit() *costsByUnit {
	empty := func() sessionCosts { return sessionCosts{all: costCounts{}, earlier: costCounts{}} }
	return &costsByUnit{dollars: empty(), tokens: empty()}
}

func (s *costsByUnit) add(c *decided.Call, e *entry) {
	if dollars := e.counted.dollars + e.callDollars + e.moreCallDollars; dollars > 0 {
		s.dollars.add(c, dollars)
	}
	if e.counted.tokens > 0 {
		s.tokens.add(c, e.counted.tokens)
	}
}

func (s *sessionCosts) add(c *decided.Call, cost float64) {
	if !s.open {
		s.current, s.open = sessionCost{firstSeq: c.Seq}, true
	}
	s.current.cost += cost
}

func (s *sessionCosts) endSession(change stats.Change) {
	if !s.open { // nothing is recorded of its cost
		return
	}
	if change == stats.Out {
		s.removed = append(s.removed, s.current)
	} else {
		s.added = append(s.added, s.current)
	}
	s.open = false
}

// settle applies the waiting changes.
func (s *sessionCosts) settle() {
	if len(s.added)+len(s.removed) == 0 {
		return
	}
	// half follows the session that was in the middle, while others come and go before it.
	half, middle := len(s.ordered)/2, sessionCost{firstSeq: math.MinInt64}
	if half > 0 {
		middle = s.ordered[half]
	}
	count := func(sessions []sessionCost, sign int) {
		for _, session := range sessions {
			countIn(s.all, session.cost, sign)
			if session.compare(middle) < 0 {
				countIn(s.earlier, session.cost, sign)
				half += sign
			}
		}
	}
	count(s.added, 1)
	count(s.removed, -1)
	s.insertAdded()
	s.deleteRemoved()

	for ; half < len(s.ordered)/2; half++ {
		countIn(s.earlier, s.ordered[half].cost, 1)
	}
	for ; half > len(s.ordered)/2; half-- {
		countIn(s.earlier, s.ordered[half-1].cost, -1)
	}
}

// insertAdded works from the end, where most changes are, and moves no session twice.
func (s *sessionCosts) insertAdded() {
	slices.SortFunc(s.added, sessionCost.compare)
	end := len(s.ordered)
	s.ordered = append(s.ordered, s.added...)
	for i, session := range slices.Backward(s.added) {
		at, _ := slices.BinarySearchFunc(s.ordered[:end], session, sessionCost.compare)
		copy(s.ordered[at+i+1:], s.ordered[at:end])
		s.ordered[at+i] = session
		end = at
	}
	s.added = nil
}

func (s *sessionCosts) deleteRemoved() {
	if len(s.removed) == 0 {
		return
	}
	slices.SortFunc(s.removed, sessionCost.compare)
	first, _ := slices.BinarySearchFunc(s.ordered, s.removed[0], sessionCost.compare)
	kept := s.ordered[:first]
	for _, session := range s.ordered[first:] {
		if len(s.removed) > 0 && session == s.removed[0] {
			s.removed = s.removed[1:]
		} else {
			kept = append(kept, session)
		}
	}
	s.ordered, s.removed = kept, nil
}
