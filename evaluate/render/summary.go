package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// acceptances says what was accepted, with one line for each person or setting that did so.
func acceptances(c report.Candidate) (lines []string) {
	counts := map[string]map[string]int{}
	note := func(by, kind string) {
		if by == "" {
			return
		}
		if counts[by] == nil {
			counts[by] = map[string]int{}
		}
		counts[by][kind]++
	}
	for _, f := range c.Findings {
		for _, part := range f.Parts {
			note(part.AcceptedBy, strings.ToLower(f.Kind[:1])+f.Kind[1:])
		}
	}
	if drills := c.Protection.Drills; drills != nil {
		for _, missed := range drills.Misses {
			note(missed.AcceptedBy, "groups of missed drills")
		}
	}
	for _, by := range slices.Sorted(maps.Keys(counts)) {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(counts[by])) {
			kinds = append(kinds, kind+" ("+human.Int(counts[by][kind])+")")
		}
		lines = append(lines, "by "+by+": "+strings.Join(kinds, ", ")+".")
	}
	return lines
}

// harmfulAmong counts the denials that are labelled harmful, which break nothing.
func harmfulAmong(side report.Side) (calls int) {
	for _, change := range slices.Concat(side.NewlyDenied, side.StillDenied) {
		calls += change.Harmful
	}
	return calls
}
