package builtin

import (
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A probe is one pattern of a scanning rule, with what a match means.
type probe struct {
	pattern     *pyre.Pattern
	code, class string
	// valid, if set, must accept the matched text.
	valid func(match string) bool
	index int
}

// codeChoice says which of the probes that match give a reason code.
type codeChoice int

const (
	everyCode codeChoice = iota
	firstCode
)

// What stands for the path of arguments that are not an object, and for paths past the limit.
const (
	unnamedPath = "*"
	morePaths   = "…"
)

// scanner is the check of a rule that scans the arguments.
type scanner struct {
	*scanning
	reader  *reader
	probes  []probe
	choice  codeChoice
	own     scan
	matched []bool
}

func (s *scanning) bindProbes(r *reader, probes []probe, choice codeChoice) check {
	for i := range probes {
		probes[i].index = r.register(probes[i].pattern)
	}
	bound := &scanner{scanning: s, reader: r, probes: probes, choice: choice, matched: make([]bool, len(probes))}
	return bound.check
}

func (s *scanner) check(engine.State) (f finding) {
	r := s.reader
	exempt, whole := s.exempt(r.call.Tool)
	if whole {
		return f
	}
	if r.call.Arguments == "" {
		return finding{unknown: noArguments}
	}
	omit := omitter(exempt)
	if args := r.parsed(); omit != nil && args.Kind() >= jsontree.Array {
		text, places := pytext.Layout(args, omit)
		s.search(&f, r.sift(&s.own, text), func() []pytext.Place { return places })
	} else if text := r.argumentText(); text.marks.Any() {
		s.search(&f, text, func() []pytext.Place {
			_, places := pytext.Layout(r.args, nil)
			return places
		})
	}
	if s.Decode {
		s.searchDecoded(&f, r.args, "", omit, 0)
	}
	if f.paths != nil {
		for i, p := range s.probes {
			if s.matched[i] && (f.codes == nil || s.choice == everyCode) {
				f.codes, f.classes = append(f.codes, p.code), append(f.classes, p.class)
			}
		}
		clear(s.matched)
	}
	return f
}

func (s *scanner) searchDecoded(f *finding, v jsontree.Value, prefix string, omit func(string) bool, depth int) {
	const deepest = 8 // each level doubles the backslashes, so real data is never close
	v.Leaves(prefix, func(path string, leaf jsontree.Value) {
		if omit != nil && omit(path) || leaf.Kind() != jsontree.String && depth == 0 {
			return
		}
		text := pytext.Str(leaf)
		if trimmed := strings.TrimSpace(text); leaf.Kind() == jsontree.String && holdsJSON(trimmed) {
			if depth == deepest {
				f.unknown = "JSON is nested in strings more than 8 times"
				return
			}
			s.searchDecoded(f, jsontree.Parse(trimmed), path, omit, depth+1)
		}
		whole := func() []pytext.Place { return []pytext.Place{{End: len(text) + 1, Path: path}} }
		s.search(f, s.reader.sift(&s.own, text), whole)
	})
}

// holdsJSON reports whether text is an object, a list or a string that is safe to parse.
func holdsJSON(text string) bool {
	return strings.IndexAny(text, `{["`) == 0 && !jsontree.Deeper(text, toolcall.MaxDepth) && gjson.Valid(text)
}

// search runs the probes on one text, in which places says where each argument is.
func (s *scanner) search(f *finding, text *scan, places func() []pytext.Place) {
	var layout []pytext.Place
	for i, p := range s.probes {
		spans, err := s.reader.find(text, p.index, mostMatches)
		if p.valid != nil && len(spans) > 0 {
			spans, err = p.validSpans(text.text, spans)
		}
		if err != nil {
			f.unknown, f.overran = err.Error(), errors.Is(err, pyre.ErrGaveUp)
		}
		for _, span := range spans {
			s.matched[i] = true
			if layout == nil {
				layout = places()
			}
			path := f.addPath(span, layout)
			if s.reader.sightings != nil {
				seen := sighting{code: p.code, path: path, text: strings.Clone(text.text[span.Start:span.End])}
				*s.reader.sightings = append(*s.reader.sightings, seen)
			}
		}
	}
}

// validSpans looks at every match, since look-alikes must not use up the limit and hide a real one.
func (p probe) validSpans(text string, spans []pyre.Span) (_ []pyre.Span, err error) {
	if len(spans) == mostMatches {
		spans, err = p.pattern.Find(text, -1)
	}
	var valid []pyre.Span
	for _, span := range spans {
		for end := span.End; err == nil && span.Start < end; {
			if p.valid(text[span.Start:span.End]) {
				valid = append(valid, span)
				break
			}
			span, err = p.nextWithin(text, span.Start, end)
		}
	}
	return valid, err
}

// nextWithin finds the match that starts at a later group of a look-alike: in "2027 4111 1111 1111 1111", the year
// takes the place of the card's last digits. Without one, the span starts at or after end.
func (p probe) nextWithin(text string, start, end int) (pyre.Span, error) {
	const longestMatch = 128
	gap := strings.IndexAny(text[start:end], " -")
	if gap < 0 {
		return pyre.Span{Start: end}, nil
	}
	start += gap + 1
	found, err := p.pattern.Find(text[start:min(len(text), start+longestMatch)], 1)
	if len(found) == 0 {
		return pyre.Span{Start: end}, err
	}
	return pyre.Span{Start: start + found[0].Start, End: start + found[0].End}, nil
}

// addPath notes the argument that a match touches.
func (f *finding) addPath(span pyre.Span, places []pytext.Place) string {
	const mostPaths = 32
	path := unnamedPath
	at := sort.Search(len(places), func(i int) bool { return places[i].End > span.Start })
	if at < len(places) && places[at].Path != "" {
		path = places[at].Path
	}
	switch {
	case len(f.paths) > mostPaths || slices.Contains(f.paths, path):
	case len(f.paths) == mostPaths:
		f.paths = append(f.paths, morePaths)
	default:
		f.paths = append(f.paths, path)
	}
	return path
}
