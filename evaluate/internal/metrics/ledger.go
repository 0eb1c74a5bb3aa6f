package metrics

import (
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A ledger adds up what some calls took as they were recorded, and what the candidate would change about that.
type ledger struct {
	recorded
	changed
}

type recorded struct {
	// spent has the turns' tokens and dollars, and the seconds of the turns and the calls.
	spent       amounts
	turnSeconds sum
	turns       int
	// withTurn and turnless count the calls whose turn is recorded, and the others.
	withTurn, turnless int
	// callDollars is the recorded cost of the calls that the baseline lets run.
	callDollars sum
}

type changed struct {
	// retried has the turns in which only the candidate denies a call. For spared it is only the baseline.
	retried, spared amounts
	retries, spares int
	// turnlessDenials counts those added, less those removed, among the calls whose turn is not recorded.
	turnlessDenials int
	// moreCallDollars is the change in callDollars, and held that in the seconds spent deciding and under rate limits.
	moreCallDollars, held sum
	// prompts counts by tool those added. relieved has the calls that waited for a prompt and are now allowed.
	prompts  map[int]int
	relieved map[int]timings
}

// A sum does not depend on the order of its terms, nor on those that were taken out again.
type sum struct {
	value   float64
	residue stats.Residue
}

func (s *sum) add(term float64, sign int) {
	if term != 0 {
		s.residue.Add(&s.value, float64(sign)*term)
	}
}

type amounts struct{ tokens, dollars, seconds sum }

func (a *amounts) add(more amount, sign int) {
	a.tokens.add(more.tokens, sign)
	a.dollars.add(more.dollars, sign)
	a.seconds.add(more.seconds, sign)
}

func (a *amounts) total() amount { return amount{a.tokens.value, a.dollars.value, a.seconds.value} }

// An entry is what one call adds to a ledger.
type entry struct {
	*spending
	tool    int
	hasTurn bool
	// denials and prompts are 1 for one that the candidate adds, and -1 for one that it removes.
	denials, prompts                   int
	callDollars, moreCallDollars, held float64
}

// entryOf gives a call's entry. Parallel calls that are denied bring one more turn between them.
func (p *policyCount) entryOf(c *decided.Call, at *place, o, base *engine.Outcome) entry {
	e := entry{spending: &at.spending, tool: at.tool, callDollars: price(c, runs(base))}
	e.hasTurn = c.Turns != nil && c.Turns.Own != nil
	if e.opensTurn {
		p.turnChanged = false
	}
	if !o.Evaluated() || !base.Evaluated() {
		return e
	}
	e.moreCallDollars = price(c, runs(o)) - e.callDollars
	if own, other := &c.Answers[p.subject], &c.Answers[0]; e.turn.seconds > 0 && own.Took >= 0 && other.Took >= 0 {
		// Microseconds are left out, which no person waits for and no two runs agree on.
		e.held = time.Duration(own.Nanos(p.mode) - other.Nanos(p.mode)).Truncate(time.Millisecond).Seconds()
	}
	now, before := strictnessOf(o), strictnessOf(base)
	if addsPrompt(now, before) {
		e.prompts = 1
	} else if removesPrompt(now, before) && e.seconds >= quickestAnswer { // else no wait is recorded that could go
		e.prompts = -1
	}
	if e.hasTurn && p.turnChanged {
		return e
	}
	if now == denies && before != denies && c.Status != toolcall.StatusBlocked { // else the turn after it is recorded
		e.denials = 1
	} else if before == denies && now != denies {
		e.denials = -1
	}
	if e.hasTurn {
		p.turnChanged = e.denials != 0
	}
	return e
}

func (l *ledger) add(e *entry, sign int) {
	l.spent.add(e.counted.plus(amount{seconds: e.seconds}), sign)
	l.turnSeconds.add(e.counted.seconds, sign)
	l.turns += sign * e.turns
	if e.hasTurn {
		l.withTurn += sign
	} else {
		l.turnless += sign
	}
	l.callDollars.add(e.callDollars, sign)
	l.changed.add(e, sign)
}

func (c *changed) add(e *entry, sign int) {
	c.moreCallDollars.add(e.moreCallDollars, sign)
	c.held.add(e.held, sign)
	switch {
	case !e.hasTurn:
		c.turnlessDenials += sign * e.denials
	case e.denials == 1:
		c.retried.add(e.turn, sign)
		c.retries += sign
	case e.denials == -1:
		c.spared.add(e.turn, sign)
		c.spares += sign
	}
	if e.prompts != 0 && c.prompts == nil {
		c.prompts, c.relieved = map[int]int{}, map[int]timings{}
	}
	switch e.prompts {
	case 1:
		countIn(c.prompts, e.tool, sign)
	case -1:
		calls := c.relieved[e.tool]
		calls.add(e.seconds, sign)
		c.relieved[e.tool] = calls
	}
}

// price is a call's recorded cost, if it runs.
func price(c *decided.Call, runs bool) float64 {
	if !runs || c.Cost == nil {
		return 0
	}
	return *c.Cost
}

// runs is true of a call whose result is withheld too, since that has still been paid for.
func runs(o *engine.Outcome) bool { return o.Action != toolcall.Deny }
