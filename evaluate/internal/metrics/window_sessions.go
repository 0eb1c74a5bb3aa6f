package metrics

import (
	"cmp"
	"slices"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/toolcall"
)

// endSession calls endGroups, which counts the session in the groups, and so learns what it adds to their columns.
func (w *windows) endSession(end sessionEnd, endGroups func()) {
	// A session counts where it began, or else the long ones would crowd the latest windows. But those with an
	// outcome count where they ended, or else the quick ones would.
	seq := w.parts[0].seq
	if end != (sessionEnd{}) {
		seq = w.parts[len(w.parts)-1].seq
	}
	ratios, sign := w.newPart(allTools, seq), float64(w.tally.sign())
	w.addSessionSums(ratios, -sign)
	endGroups()
	w.addSessionSums(ratios, sign)

	slices.SortFunc(w.parts, func(a, b part) int { return cmp.Or(a.tool-b.tool, cmp.Compare(a.seq, b.seq)) })
	for level := range levels {
		w.mergeParts(firstShift + level)
		w.countSession(func(seq int64) *window { return w.windowAt(level, seq) })
	}
	w.countSession(func(int64) *window { return w.stage })
	w.parts, w.stops, w.ratios = w.parts[:0], w.stops[:0], w.ratios[:0]
}

func (w *windows) addSessionSums(ratios []ratio, factor float64) {
	for i, s := range w.series {
		if s.perSession() {
			sums := w.groupOf(s.scope).sumsOf(s)
			ratios[i].k += factor * sums.K
			ratios[i].m += factor * sums.M
		}
	}
}

func (g *group) sumsOf(s series) stats.Sums {
	switch {
	case s.most:
		return g.unweighted(s.column).most
	case s.cohort == "":
		return g.unweighted(s.column).least
	case g.cohorts == nil:
		return stats.Sums{}
	case s.cohort == toolcall.Canary:
		return g.cohorts.canary.sums[s.column]
	}
	return g.cohorts.control.sums[s.column]
}

// mergeParts makes one unit of the session's calls in each window, unless calls are units of their own.
func (w *windows) mergeParts(shift int) {
	if w.tally.perCall {
		return
	}
	merged := w.parts[:1]
	for _, p := range w.parts[1:] {
		last := merged[len(merged)-1]
		if last.tool != p.tool || last.seq>>shift != p.seq>>shift {
			merged = append(merged, p)
			continue
		}
		into := w.ratiosOf(last)
		for i, r := range w.ratiosOf(p) {
			into[i].k += r.k
			into[i].m += r.m
		}
	}
	w.parts = merged
}

func (w *windows) countSession(windowAt func(seq int64) *window) {
	for _, p := range w.parts {
		if in := windowAt(p.seq); in != nil {
			w.countPart(in, p)
		}
	}
	for _, s := range w.stops {
		if in := windowAt(s.seq); in != nil {
			countIn(in.stops, s.stop, w.tally.sign())
		}
	}
}

func (w *windows) countPart(in *window, p part) {
	cells, sign := in.cells[p.tool], float64(w.tally.sign())
	if cells == nil {
		cells = make([]cell, len(w.series))
		in.cells[p.tool] = cells
	}
	for i, r := range w.ratiosOf(p) {
		if r.m == 0 {
			continue
		}
		cells[i].total.k += sign * r.k
		cells[i].total.m += sign * r.m
		if w.tally.equalSessions && w.series[i].column.isWeighted() {
			r = ratio{r.k / r.m, 1}
		}
		cells[i].Apply(w.tally.change, r.k, r.m)
	}
	in.changed = true
}
