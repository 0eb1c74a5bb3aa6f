package metrics

import (
	"fmt"
	"maps"
	"slices"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// doubt finds what looks like an outage but need not prove a breach: most of the latest calls fail, of all tools or of
// one that seldom did. They may be those of one agent in a loop, or of a tool that is new and rightly denied.
func (w *windows) doubt(c *watched) (clearest outage) {
	const (
		mostCalls = 4096 // so that a doubt passes soon after its cause
		rise      = 10
	)
	if c.Max == nil || c.costs || c.loss != nil || c.of >= firstPerSession {
		return outage{}
	}
	events := func(in *window, tool int) (r ratio) {
		if in != nil && in.cells[tool] != nil {
			r = in.cells[tool][c.gain.least].total
		}
		return r
	}
	for in := range w.latestWindows {
		all, earlier := events(in, allTools), w.before(in, allTools, c.gain.least)
		for _, tool := range slices.Sorted(maps.Keys(in.cells)) {
			counts, bar := events(in, tool), (1+*c.Max)/2
			isNew := earlier != nil && counts.k/all.m > rise*(events(earlier, tool).k+1)/events(earlier, allTools).m
			if all.m > mostCalls || counts.k <= bar*counts.m || tool != allTools && !isNew {
				continue
			}
			margin := w.methodFor(in).Lower(stats.Independent(counts.k, counts.m)) - bar
			if margin > clearest.margin {
				clearest = outage{check: c, in: in, tool: tool, counts: counts, margin: margin}
				clearest.reason = fmt.Sprintf("%s of late (%s, in %s)", c.show(counts.k/counts.m),
					counts, human.Count(int(in.cells[tool][c.gain.least].Sessions), w.tally.run.Thresholds.Unit))
			}
		}
	}
	return clearest
}

// latestWindows are the last two of each level.
func (w *windows) latestWindows(yield func(*window) bool) {
	for level := range levels {
		last := w.last >> (firstShift + level)
		for _, in := range []*window{w.kept(level, last-1), w.kept(level, last)} {
			if in != nil && !yield(in) {
				return
			}
		}
	}
}
