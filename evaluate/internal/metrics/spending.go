package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// An amount is what something takes.
type amount struct{ tokens, dollars, seconds float64 }

func (a amount) plus(b amount) amount {
	return amount{a.tokens + b.tokens, a.dollars + b.dollars, a.seconds + b.seconds}
}

func (a amount) times(n float64) amount { return amount{a.tokens * n, a.dollars * n, a.seconds * n} }

// spending is what the record of one call shows, whatever the policy.
type spending struct {
	// turn is the one that asked for the call, and opensTurn says that no earlier call had it.
	turn      amount
	opensTurn bool
	// counted has the turns that are counted with this call: its own if it opens it, and those that called no tool.
	counted amount
	turns   int
	// seconds is the call's time, less what it shares with earlier calls.
	seconds float64
}

// longestWait is the most that one call or turn counts for, in seconds. Beyond it the person has gone away.
const longestWait = 600

// A meter works out each call's spending, and what the traffic shows of the turns that follow a refusal.
type meter struct {
	// seen has the ids of the open session's turns.
	seen map[string]bool
	// lastStart and busyUntil are those of the open session's calls so far.
	lastStart, busyUntil time.Time
	afterRefusal         bool

	// unpriced counts by model the turns whose cost in dollars is not known.
	unpriced map[string]int
	// refusals counts the turns in which a call was refused, and musings the turns without a call that followed.
	refusals, musings int
	// withTurn counts the calls whose turn is recorded.
	withTurn int
}

func newMeter() meter { return meter{seen: map[string]bool{}, unpriced: map[string]int{}} }

func (m *meter) read(c *decided.Call, prices run.Prices, sign int) (s spending) {
	if c.Turns != nil {
		m.readTurns(c, &s, prices, sign)
	}
	if s.opensTurn && !c.Time.After(m.lastStart) { // the times do not tell what overlaps
		m.busyUntil = time.Time{}
	}
	if c.Time.Before(m.busyUntil) { // as for a sub-agent's turns, which lie within the call that started it
		s.counted.seconds = 0
	}
	if c.Duration != nil {
		s.seconds = min(m.unshared(c.Time, *c.Duration/1000), longestWait)
	}
	m.lastStart = c.Time
	return s
}

func (m *meter) readTurns(c *decided.Call, s *spending, prices run.Prices, sign int) {
	count := func(turn *toolcall.Turn) (took amount, isNew bool) {
		dollars, priced := prices.Of(turn)
		took = amount{float64(turn.Tokens()), dollars, min(turn.DurationMS/1000, longestWait)}
		if m.seen[turn.ID] {
			return took, false
		}
		if turn.ID != "" {
			m.seen[turn.ID] = true
		}
		if !priced && took.tokens > 0 {
			countIn(m.unpriced, strings.Clone(turn.Model), sign)
		}
		s.counted = s.counted.plus(took)
		s.turns++
		return took, true
	}
	for i := range c.Turns.Others {
		count(&c.Turns.Others[i])
	}
	if c.Turns.Own == nil {
		return
	}
	m.withTurn += sign
	s.turn, s.opensTurn = count(c.Turns.Own)
	if s.opensTurn && m.afterRefusal {
		m.musings += sign * (s.turns - 1)
		m.afterRefusal = false
	}
	if c.Status == toolcall.StatusBlocked && !m.afterRefusal {
		m.refusals += sign
		m.afterRefusal = true
	}
}

// unshared is the part of a call's seconds in which no earlier call was running.
func (m *meter) unshared(start time.Time, seconds float64) float64 {
	if start.IsZero() {
		return seconds
	}
	end := start.Add(time.Duration(seconds * float64(time.Second)))
	if start.Before(m.busyUntil) {
		seconds = max(end.Sub(m.busyUntil).Seconds(), 0)
	}
	if end.After(m.busyUntil) {
		m.busyUntil = end
	}
	return seconds
}

func (m *meter) endSession() {
	if len(m.seen) > 0 {
		m.seen = map[string]bool{} // clearing would keep the longest session's size, and take its time
	}
	m.lastStart, m.busyUntil, m.afterRefusal = time.Time{}, time.Time{}, false
}

// leastMeasured is the fewest cases from which a habit is estimated.
const leastMeasured = 30

// turnsPerDenial is how many turns the agent takes to make its next call after a refusal.
func (m *meter) turnsPerDenial() report.Estimate {
	if m.refusals < leastMeasured {
		return report.Estimate{Value: 1, Assumed: true, Cases: m.refusals}
	}
	return report.Estimate{Value: 1 + float64(m.musings)/float64(m.refusals), Cases: m.refusals}
}

// unpricedWarnings name the models that keep the cost from being given in dollars, where that was asked for.
func (t *Tally) unpricedWarnings() []string {
	if len(t.run.Prices) == 0 || len(t.meter.unpriced) == 0 {
		return nil
	}
	var models []string
	for _, model := range slices.Sorted(maps.Keys(t.meter.unpriced)) {
		models = append(models, cmp.Or(t.options.Masker.Name(model), "turns that name no model"))
	}
	return []string{"--prices has no price for " + human.List(models, 5) + ", so the cost is given in tokens"}
}

// turnlessWarnings say how much of the cost is assumed, where only some calls record a turn.
func (t *Tally) turnlessWarnings() []string {
	calls, withTurn := int(t.traffic.Calls), t.meter.withTurn
	if withTurn == 0 || withTurn >= calls {
		return nil
	}
	return []string{fmt.Sprintf("%s of %s record no turn, so cost and time count each as having the mean one",
		human.Int(calls-withTurn), human.Count(calls, "call"))}
}
