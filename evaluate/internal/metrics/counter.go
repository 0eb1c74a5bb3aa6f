package metrics

import (
	"math/bits"

	"github.com/woulddeny/woulddeny/internal/stats"
)

// A counter turns the shares of calls into sums over sessions.
type counter struct {
	columnSums
	// equal has the same sessions with a weight of one each. It is nil unless the thresholds weigh them so.
	equal *columnSums
	underWay
}

// underWay is the session that is being counted.
type underWay struct {
	// now is the unit under way, and touched says which of its columns are not zero.
	now              [columnCount]struct{ k, m float64 }
	touched          uint64
	evaluatedSession bool
}

func (n *counter) add(all shares) {
	for _, s := range all {
		now := &n.now[s.column]
		now.k += s.k
		now.m += s.m
		n.touched |= 1 << s.column
	}
}

func (n *counter) endUnit(e *edit) {
	const perCall = 1<<firstPerSession - 1
	n.evaluatedSession = n.evaluatedSession || n.now[denied].m > 0
	for i := range column(promptColumns) {
		n.now[sessionAsked+i].k += n.now[asked+i].k
		n.now[sessionAsked+i].m += n.now[asked+i].m
	}
	if e.equalSessions && n.equal == nil {
		n.equal = &columnSums{fractional: true}
	}
	for rest := n.touched & perCall; rest != 0; rest &= rest - 1 {
		c := column(bits.TrailingZeros64(rest))
		now := &n.now[c]
		n.count(e, c, now.k, now.m)
		if n.equal != nil && c.isWeighted() {
			n.equal.count(e, c, now.k/now.m, 1)
		}
		now.k, now.m = 0, 0
	}
	n.touched = 0
}

// endSession follows endUnit.
func (n *counter) endSession(e *edit, end sessionEnd) {
	once := func(first column, columns column) {
		for c := first; c < first+columns; c++ {
			n.count(e, c, min(n.now[c].k, 1), 1)
		}
	}
	if n.evaluatedSession {
		once(sessionDenied, 1)
		once(sessionUnjustified, labelColumns)
		if end.success != nil && *end.success {
			once(taskBroken, labelColumns)
		}
	}
	for c := sessionAsked; c < sessionAsked+promptColumns; c++ {
		if now := n.now[c]; now.m > 0 {
			n.count(e, c, now.k, now.m)
		}
	}
	if end.success != nil {
		n.count(e, taskCompleted, one(*end.success), 1)
	}
	if end.handoff != nil {
		n.count(e, handedOff, one(*end.handoff), 1)
	}
	clear(n.now[firstPerSession:])
	n.evaluatedSession = false
}

// weighted is a column's sums as the thresholds weigh its sessions.
func (n *counter) weighted(c column) stats.Sums {
	if n.equal != nil && c.isWeighted() {
		return n.equal.sums[c]
	}
	return n.sums[c]
}
