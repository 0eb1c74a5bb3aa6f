package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// An outage is a window in which a check fails, on all tools or on one.
type outage struct {
	check  *watched
	in     *window
	tool   int
	value  stats.Interval
	counts ratio
	reason string
	// margin is how far the bound lies beyond what is allowed.
	margin float64
}

// outages gives the clearest one for each check that has any. It judges only the windows that have changed.
func (w *windows) outages() map[*watched]outage {
	clearest := map[*watched]outage{}
	var failing []*window
	for i := range w.checks {
		check := &w.checks[i]
		judge := w.judgeOf(check)
		for in := range w.changedWindows {
			for _, found := range judge(in) {
				if found.margin > 0 {
					failing = append(failing, in)
				}
				if found.margin > clearest[check].margin {
					clearest[check] = found
				}
			}
		}
	}
	for in := range w.changedWindows {
		in.changed = false
	}
	for _, in := range failing {
		in.changed = true // so that the next look finds it again
	}
	return clearest
}

// changedWindows leaves out the levels at which one window has the whole stage, since that is judged anyway.
func (w *windows) changedWindows(yield func(*window) bool) {
	for level := range w.recent {
		if shift := firstShift + level; w.first>>shift == w.last>>shift {
			return
		}
		for _, in := range &w.recent[level] {
			if in != nil && in.changed && !yield(in) {
				return
			}
		}
	}
}

// methodFor shares a check's risk among all the windows that a stage will ever have, however long it lasts.
func (w *windows) methodFor(in *window) stats.Method {
	const usualConfidence = 0.95 // plain values would fail some window by chance alone
	whole := stats.Method{Confidence: cmp.Or(w.tally.run.Thresholds.Confidence, usualConfidence)}
	return whole.Share(stats.NthShare(1+in.number-w.first>>in.shift) / levels)
}

// judgeOf gives the function that finds a check's outages in one window.
func (w *windows) judgeOf(check *watched) func(*window) []outage {
	if check.costs {
		costs := w.reading(w.groupOf(check.scope)).sessionCosts()
		ceiling, _ := costs.ceilingOr(w.tally.options.CostCeiling)
		return func(in *window) []outage {
			sums := costs.anomaliesBetween(in.number<<in.shift, (in.number+1)<<in.shift, ceiling)
			return check.beyondLimits(in, []cell{{sums, ratio{sums.K, sums.M}}}, w.methodFor(in))
		}
	}
	return func(in *window) []outage {
		half := w.methodFor(in).Share(0.5)
		return append(check.beyondLimits(in, in.cells[allTools], half), w.risen(check, in, half)...)
	}
}

// plain is the check's value without bounds. It is NaN without data, and so beyond no limit.
func (c *watched) plain(cells []cell) float64 {
	if c.loss == nil {
		return cells[c.gain.least].Rate()
	}
	return cells[c.gain.least].Rate() - cells[c.loss.least].Rate()
}

func (c *watched) bounds(cells []cell, m stats.Method) stats.Interval {
	of := func(t term, m stats.Method) stats.Interval {
		least, most := cells[t.least].Sums, cells[t.most].Sums
		return stats.Interval{Value: least.Rate(), Low: m.Lower(least), High: m.Upper(most)}
	}
	if c.loss == nil {
		return of(c.gain, m)
	}
	return stats.Difference(of(c.gain, m.Share(0.5)), of(*c.loss, m.Share(0.5)))
}

func (c *watched) show(value float64) string { return metricname.Format(c.Metric, value) }

func (r ratio) String() string {
	return human.Int(int(math.Round(r.k))) + " of " + human.Int(int(math.Round(r.m)))
}

// beyondLimits judges a window's calls of all tools.
func (c *watched) beyondLimits(in *window, cells []cell, m stats.Method) []outage {
	plain := c.plain(cells)
	found := outage{check: c, in: in, tool: allTools, counts: cells[c.gain.least].total}
	switch {
	case c.Max != nil && plain > *c.Max:
		found.value = c.bounds(cells, m)
		found.margin = found.value.Low - *c.Max
		found.reason = fmt.Sprintf("at least %s in a recent window (%s), above the limit of %s",
			c.show(found.value.Low), found.counts, c.show(*c.Max))
	case c.Min != nil && plain < *c.Min:
		found.value = c.bounds(cells, m)
		found.margin = *c.Min - found.value.High
		found.reason = fmt.Sprintf("at most %s in a recent window (%s), below the limit of %s",
			c.show(found.value.High), found.counts, c.show(*c.Min))
	default:
		return nil
	}
	return []outage{found}
}

// risen judges each tool by itself. A healthy policy may deny every call of a tool, so a tool fails only if its rate
// has risen by more than the limit.
func (w *windows) risen(c *watched, in *window, m stats.Method) (all []outage) {
	if c.Max == nil {
		return nil
	}
	m = m.Share(0.5 / float64(len(in.cells))) // for each tool, now and before
	for tool, cells := range in.cells {
		if overLimit := c.plain(cells) > *c.Max; tool == allTools || !overLimit {
			continue
		}
		earlier := w.before(in, tool, c.gain.most)
		if earlier == nil {
			continue
		}
		now, before := c.bounds(cells, m), max(c.bounds(earlier.cells[tool], m).High, 0)
		if margin := now.Low - before - *c.Max; margin > 0 {
			found := outage{check: c, in: in, tool: tool, value: now, counts: cells[c.gain.least].total, margin: margin}
			found.reason = fmt.Sprintf(
				"at least %s on one tool in a recent window (%s) and at most %s before, a rise of more than %s",
				c.show(now.Low), found.counts, c.show(before), c.show(*c.Max))
			all = append(all, found)
		}
	}
	names := w.tally.tools.list
	slices.SortFunc(all, func(a, b outage) int { return cmp.Compare(names[a.tool], names[b.tool]) })
	return all
}

// before finds, of the windows that each level has just before a given one, that with the most units of a tool's
// series. It is nil if none has any.
func (w *windows) before(in *window, tool, series int) (fullest *window) {
	most := 0.0
	for level := range levels {
		earlier := w.kept(level, in.number<<in.shift>>(firstShift+level)-1)
		if earlier != nil && earlier.cells[tool] != nil && earlier.cells[tool][series].Sessions > most {
			fullest, most = earlier, earlier.cells[tool][series].Sessions
		}
	}
	return fullest
}

func (o outage) observed() *thresholds.Value {
	return &thresholds.Value{
		Count: int(math.Round(o.counts.k)), Total: int(math.Round(o.counts.m)),
		Value: o.value.Value, Low: o.value.Low, High: o.value.High,
	}
}
