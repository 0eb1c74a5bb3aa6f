package metrics

import (
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A cohort is the canary's sessions, or the control group's, within one group.
type cohort struct {
	group
	// toolTime has the calls' own durations, and spending each session's cost in billionths of a dollar.
	toolTime, spending stats.Histogram
	// tokens has each session's tokens.
	tokens stats.Histogram
	spent  amount
}

type cohorts struct{ control, canary cohort }

func (g *group) addToCohort(e *edit, c *decided.Call, at *place, callIsUnit bool) {
	if g.cohorts == nil {
		g.cohorts = new(cohorts)
	}
	side := &g.cohorts.control
	if c.Live.Cohort == toolcall.Canary {
		side = &g.cohorts.canary
	}
	side.open = true
	side.add(at.traffic)
	side.spent = side.spent.plus(at.spending.counted)
	if c.Status != toolcall.StatusBlocked && c.Status != toolcall.StatusHeld {
		side.spent.dollars += price(c, true)
		if c.Duration != nil {
			side.toolTime.Add(*c.Duration * float64(time.Millisecond))
		}
	}
	if callIsUnit {
		side.endUnit(e)
		e.closeSession(&side.toolTime)
	}
}

func (c *cohort) closeSession(e *edit, end sessionEnd) {
	if !c.open {
		return
	}
	c.endSession(e, end)
	e.closeSession(&c.toolTime)
	if c.spent.dollars > 0 {
		c.spending.Add(c.spent.dollars * 1e9)
	}
	if c.spent.tokens > 0 {
		c.tokens.Add(c.spent.tokens)
	}
	e.closeSession(&c.tokens)
	e.closeSession(&c.spending)
	c.spent = amount{}
}
