package rules

import (
	"slices"
	"sort"

	"github.com/woulddeny/woulddeny/internal/pyre"
	"github.com/woulddeny/woulddeny/internal/pytext"
)

// A probe is one pattern of a scanning rule, with what a match means.
type probe struct {
	pattern     *pyre.Pattern
	code, class string
	index       int
}

// bindProbes makes the judge of a rule that scans the arguments. With firstOnly
// the earliest probe that matches gives the only code.
func bindProbes(e *Engine, probes []probe, firstOnly bool) judge {
	for i := range probes {
		probes[i].index = e.register(probes[i].pattern)
	}
	return func(State) (f Finding) {
		if e.call.Arguments == "" {
			return Finding{Unknown: noArguments}
		}
		text := e.argumentText()
		if !text.marks.Any() {
			return f
		}
		var places []pytext.Place
		for _, p := range probes {
			spans, err := e.find(text, p.index)
			if err != nil {
				f.Unknown = err.Error()
			}
			if len(spans) == 0 {
				continue
			}
			if f.Codes == nil {
				_, places = e.args.Layout(nil)
			}
			if f.Codes == nil || !firstOnly {
				f.Codes, f.Classes = append(f.Codes, p.code), append(f.Classes, p.class)
			}
			f.addPaths(spans, places)
		}
		return f
	}
}

// addPaths notes the arguments that matches touch. Arguments that are not an object are named *.
func (f *Finding) addPaths(spans []pyre.Span, places []pytext.Place) {
	const mostPaths = 32
	for _, span := range spans {
		path := "*"
		if at := sort.Search(len(places), func(i int) bool { return places[i].End > span.Start }); at < len(places) && places[at].Path != "" {
			path = places[at].Path
		}
		if len(f.Paths) == mostPaths {
			path = "…"
		}
		if len(f.Paths) <= mostPaths && !slices.Contains(f.Paths, path) {
			f.Paths = append(f.Paths, path)
		}
	}
}
