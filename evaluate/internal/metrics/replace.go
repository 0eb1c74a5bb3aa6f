package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
)

// Replace counts a session as it is now, in place of what was counted of it before. Either list may be empty.
// A tally that is kept up in this way takes no calls through Add.
//
// A session is taken out by the code that put it in, with the sign reversed. A metric that keeps to columns and
// histograms therefore needs nothing more to be kept up.
func (t *Tally) Replace(before, now []decided.Call) {
	// The new comes first: a session that grows then never leaves the place of the longest one empty.
	t.apply(stats.In, now)
	t.apply(stats.Out, before)
}

func (t *Tally) apply(change stats.Change, session []decided.Call) {
	t.change = change
	for i := range session {
		t.Add(&session[i])
	}
	t.endSession()
}

// Exact is false once so many of the longest sessions or earliest calls have been taken out that the tally
// cannot tell which are next. The calls must then be counted afresh.
func (t *Tally) Exact() bool { return !t.inexact }

// Renew gives the tally a later description of its run, for the next Result. The subjects, thresholds, mode and
// filter must be the same.
func (t *Tally) Renew(r *run.Run) { t.run = r }

// An edit says whether the session under way is put in or taken out.
type edit struct {
	change  stats.Change
	inexact bool
	// equalSessions is as in the thresholds.
	equalSessions bool
}

func (e *edit) sign() int { return e.change.Sign() }

// examplesKept is how many calls stand ready to be an example. A call's outcome may change when its result arrives,
// so a live tally needs more of them than wait for a result at one time.
func (e *edit) examplesKept() int {
	if e.change == stats.ForGood {
		return mostMismatches
	}
	return 4096
}

// require notes whether a figure is still known.
func (e *edit) require(known bool) { e.inexact = e.inexact || !known }

func (e *edit) closeSession(h *stats.Histogram) { e.require(h.Apply(e.change)) }

// countIn changes a count, and keeps no count of zero.
func countIn[K comparable](counts map[K]int, key K, by int) {
	if n := counts[key] + by; n != 0 {
		counts[key] = n
	} else {
		delete(counts, key)
	}
}

// columnSums has the sums of every column.
type columnSums struct {
	sums [columnCount]stats.Sums
	// reversals is nil unless sessions may be taken out.
	reversals *[columnCount]stats.Reversal
	// Costs are no whole numbers, and no column is where fractional is set.
	// Their residues keep their sums from depending on the order of the sessions.
	fractional bool
	residues   [costFall + 1]stats.Residues
}

// count closes a unit that had k events among m cases.
func (s *columnSums) count(e *edit, c column, k, m float64) {
	switch {
	case e.change != stats.ForGood:
		if s.reversals == nil {
			s.reversals = new([columnCount]stats.Reversal)
		}
		e.require(s.reversals[c].Apply(e.change, &s.sums[c], k, m))
	case s.fractional || c == costRise || c == costFall:
		s.residues[c].Add(&s.sums[c], k, m)
	default:
		s.sums[c].Add(k, m)
	}
}
