package metrics

import (
	"math"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A long healthy spell would drown an outage in the sums of a whole stage, so the watch on a rollout also keeps sums
// for windows. They are stretches of the traffic's order, not of the clock, so a burst and a trickle look the same.
// Each level cuts the traffic into windows twice as long as the level before. Wherever an outage begins, a third of
// its calls or more then fill some window alone.
const (
	// The windows of a level span 1<<shift places, from firstShift on.
	firstShift = 4
	levels     = 24
	// keptWindows is how many each level keeps, for outages that pass between two looks and for late labels.
	keptWindows = 32
	// mostWatchedTools bounds the memory. Further tools count only among allTools.
	mostWatchedTools = 500
	allTools         = -1
)

// windows follows one policyCount.
type windows struct {
	*policyCount
	checks []watched
	series []series

	recent [levels][keptWindows]*window
	// stage is the whole stage, which is kept only to name culprits.
	stage *window
	// first and last are the least and the greatest seq so far.
	first, last   int64
	canaryDenials int64

	// parts and stops are those of the open session. The parts' ratios lie in ratios.
	parts  []part
	stops  []placedStop
	ratios []ratio
}

type window struct {
	shift int
	// number is seq>>shift for each of its calls.
	number int64
	// cells has one for each series, by tool.
	cells map[int][]cell
	stops map[stop]int
	// changed says that the window may breach a check, since it was not found within them all as it is now.
	changed bool
}

type ratio struct{ k, m float64 }

// A cell has the sums of a series' units, and their plain total whatever weight the units have.
type cell struct {
	stats.Sums
	total ratio
}

// A part is what one unit adds to one tool's cells in one window.
type part struct {
	tool int
	seq  int64
	// offset is where its ratios begin, one for each series.
	offset int
}

// A stop is a denial or a prompt.
type stop struct {
	tool int
	rule string
	how  strictness
}

type placedStop struct {
	stop
	seq int64
}

func newWindows(p *policyCount) *windows {
	w := &windows{policyCount: p, stage: newWindow(0, 0), first: math.MaxInt64}
	for number, check := range p.tally.run.Thresholds.Checks {
		w.watchCheck(number, check, check.Metric)
		w.watchCheck(number, check, check.Otherwise)
	}
	return w
}

func newWindow(shift int, number int64) *window {
	return &window{shift: shift, number: number, cells: map[int][]cell{}, stops: map[stop]int{}}
}

// windowAt begins the window if need be. It is nil if a later one has taken its place.
func (w *windows) windowAt(level int, seq int64) *window {
	number := seq >> (firstShift + level)
	kept := &w.recent[level][number%keptWindows]
	if *kept == nil || (*kept).number < number {
		*kept = newWindow(firstShift+level, number)
	}
	return w.kept(level, number)
}

// kept may give nil.
func (w *windows) kept(level int, number int64) *window {
	if found := w.recent[level][max(number, 0)%keptWindows]; found != nil && found.number == number {
		return found
	}
	return nil
}

func (w *windows) ratiosOf(p part) []ratio { return w.ratios[p.offset:][:len(w.series)] }

// newPart gives the ratios to fill in.
func (w *windows) newPart(tool int, seq int64) []ratio {
	p := part{tool: tool, seq: seq, offset: len(w.ratios)}
	w.parts = append(w.parts, p)
	w.ratios = append(w.ratios, make([]ratio, len(w.series))...)
	return w.ratiosOf(p)
}

// add takes the shares of the call under way. Unsure may be nil.
func (w *windows) add(c *decided.Call, at *place, unsure *extremes) {
	w.first, w.last = min(w.first, c.Seq), max(w.last, c.Seq)
	if w.tally.inCanary(c.Live) && (refusedLive(c.Live) || c.Live.Action == toolcall.Ask) {
		w.canaryDenials += int64(w.tally.sign())
	}
	ratios := w.newPart(allTools, c.Seq)
	for i, s := range w.series {
		inCohort := s.cohort == "" || c.Live != nil && c.Live.Cohort == s.cohort
		if s.perSession() || !inCohort || s.scope >= 0 && !at.inScope[s.scope] {
			continue
		}
		ratios[i].add(w.shares, s.column)
		switch {
		case unsure == nil:
		case s.most:
			ratios[i].add(unsure.most, s.column)
		default:
			ratios[i].add(unsure.least, s.column)
		}
	}
	if at.tool < mostWatchedTools {
		copy(w.newPart(at.tool, c.Seq), ratios)
	}
}

func (r *ratio) add(all shares, c column) {
	for _, s := range all {
		if s.column == c {
			r.k += s.k
			r.m += s.m
		}
	}
}

// addStop notes the rule of a call that is denied or asked about.
func (w *windows) addStop(c *decided.Call, at *place, o *engine.Outcome) {
	s := stop{tool: at.tool, rule: o.Rule, how: strictnessOf(o)}
	if !o.Evaluated() && w.decidedLive(c) && refusedLive(c.Live) {
		s.rule, s.how = strings.Join(c.Live.ReasonCodes, ", "), denies // a record names no rule
	}
	if s.how != allows {
		w.stops = append(w.stops, placedStop{s, c.Seq})
	}
}
