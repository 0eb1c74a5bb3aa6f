package metrics

import "github.com/woulddeny/woulddeny/internal/stats"

// A group adds up some of the calls, for one candidate in one mode: all of them,
// those of one tool or agent, or those in a check's scope.
type group struct {
	// counter has the calls that were decided.
	counter
	// undecided is nil until a policy cannot decide one of the calls.
	undecided *undecided
	// calls counts the calls in the group.
	calls int
	open  bool

	latency, baselineLatency stats.Histogram
	// waits counts the calls that the candidate keeps waiting.
	waits int
	// cohorts is the control group and the canary, if the calls have them.
	cohorts *cohorts
	// costs is kept only where cost anomalies are asked for.
	costs  *costsByUnit
	ledger ledger
}

// sessionEnd is what is known of a session once all its calls are in.
type sessionEnd struct{ success, handoff *bool }

func (g *group) add(all shares) {
	g.counter.add(all)
	for _, c := range g.undecided.openCounters() {
		c.add(all)
	}
}

// endUnit closes a session, or a call if calls are independent, for the columns that count calls.
func (g *group) endUnit(e *edit) {
	g.counter.endUnit(e)
	for _, c := range g.undecided.openCounters() {
		c.endUnit(e)
	}
	e.closeSession(&g.latency)
	e.closeSession(&g.baselineLatency)
}

func (g *group) endSession(e *edit, end sessionEnd) {
	g.endUnit(e)
	g.counter.endSession(e, end)
	g.undecided.endSession(e, end)
	if g.cohorts != nil {
		g.cohorts.control.closeSession(e, end)
		g.cohorts.canary.closeSession(e, end)
	}
	if g.costs != nil {
		g.costs.dollars.endSession(e.change)
		g.costs.tokens.endSession(e.change)
	}
	g.open = false
}

// ruleGroup counts the denials and prompts of one rule. Its cases are those of the whole traffic.
type ruleGroup struct {
	columnSums
	now     [columnCount]float64
	changed changed
	calls   int
	open    bool
}

func (r *ruleGroup) add(all shares) {
	for _, s := range all {
		r.now[s.column] += s.k
	}
}

// endUnit must come before that of the whole.
func (r *ruleGroup) endUnit(e *edit, whole *group) {
	for c := range firstPerSession {
		if r.now[c] != 0 { // only the rule's events are ever read
			r.count(e, c, r.now[c], whole.now[c].m)
		}
		r.now[c] = 0
	}
}

func (r *ruleGroup) endSession(e *edit, end sessionEnd) {
	for c := sessionDenied; c < sessionUnjustified+labelColumns; c++ {
		if c == sessionDenied || c >= sessionUnjustified || end.success != nil && *end.success {
			r.count(e, c, min(r.now[c], 1), 1)
		}
		r.now[c] = 0
	}
	r.open = false
}

// ruleColumns are those in which a denial or a prompt is the event, so that one rule has a part in them.
var ruleColumns = []column{
	denied, newlyDenied, unreviewed, sessionDenied, asked, newlyAsked, promptAdded,
	falsePositive + atLeast, falsePositive + presumably, falsePositive + atMost,
	falseShare + atLeast, falseShare + presumably, falseShare + atMost,
	taskBroken + atLeast, taskBroken + presumably, taskBroken + atMost,
	unjustified + atLeast, unjustified + presumably, unjustified + atMost,
	sessionUnjustified + atLeast, sessionUnjustified + presumably, sessionUnjustified + atMost,
}

// within gives the rule's events among the cases of the whole.
func (r *ruleGroup) within(whole *group) *group {
	g := &group{ledger: ledger{whole.ledger.recorded, r.changed}}
	for _, c := range ruleColumns {
		g.sums[c] = whole.sums[c]
		g.sums[c].K, g.sums[c].KK, g.sums[c].KM = r.sums[c].K, r.sums[c].KK, r.sums[c].KM
	}
	return g
}
