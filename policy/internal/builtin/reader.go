package builtin

import (
	"slices"
	"time"
	"unsafe"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A reader parses and scans a workspace's call once for all of its policies. Each policy is still charged the full
// time of the work that it needs.
type reader struct {
	call   *toolcall.Call
	serial uint64
	// realTime is the workspace's.
	realTime bool

	doc     jsontree.Doc
	args    jsontree.Value
	parsing work
	// converted is the arguments as CEL takes them.
	converted  any
	converting work
	repr       []byte
	arguments  scan
	result     scan
	// hidden is what AG2's reading of the result passes over.
	hidden      scan
	resultsRead uint64

	// found has the destinations in the arguments.
	found          []origin.Value
	finding        work
	hasDestination bool
	glancing       work

	patterns []*pyre.Pattern
	sieve    *pyre.Sieve

	users    int           // counts the policies that have rules
	turn     int           // counts decisions, to charge shared work once to each
	borrowed time.Duration // of work that an earlier policy did
	outcomes engine.Outcomes
	// sightings, if set, collects the matches.
	sightings *[]sighting
}

// work is a step that is done once per call.
type work struct {
	done      bool
	took      time.Duration
	chargedTo int
}

// A scan is a text, with what is known about the patterns in it.
type scan struct {
	work
	text  string
	marks pyre.Marks
	hits  map[int]*hit
}

type hit struct {
	work
	spans []pyre.Span
	err   error
}

var started = time.Now()

// clock reads only the monotonic time, which is half the cost of time.Now.
func clock() time.Duration { return time.Since(started) }

// follow moves on to the workspace's call, unless another policy has done so.
func (r *reader) follow(w *engine.Workspace) {
	if r.serial != w.Serial() {
		r.read(w.Call())
		r.serial, r.realTime = w.Serial(), w.RealTime
	}
}

// read makes call the current one.
func (r *reader) read(call *toolcall.Call) {
	r.call, r.serial = call, 0
	r.parsing.done, r.arguments.done, r.result.done, r.finding.done = false, false, false, false
	r.glancing.done = false
	r.converting.done = false
}

func (r *reader) once(w *work, do func()) {
	switch {
	case !w.done && r.users == 1: // nobody else is charged, so the clock need not be read
		do()
		*w = work{done: true, chargedTo: r.turn}
	case !w.done:
		start := clock()
		do()
		*w = work{done: true, took: clock() - start, chargedTo: r.turn}
	case w.chargedTo != r.turn:
		r.borrowed += w.took
		w.chargedTo = r.turn
	}
}

// parsed returns the arguments, which must be known.
func (r *reader) parsed() jsontree.Value {
	r.once(&r.parsing, func() { r.args = r.doc.Parse(string(r.call.Arguments)) })
	return r.args
}

// native returns the arguments for CEL. They must be known.
func (r *reader) native() any {
	args := r.parsed()
	r.once(&r.converting, func() { r.converted = native(args) })
	return r.converted
}

// register adds a pattern to the sieve and returns its index.
func (r *reader) register(pattern *pyre.Pattern) int {
	at := slices.IndexFunc(r.patterns, func(p *pyre.Pattern) bool { return p.String() == pattern.String() })
	if at >= 0 {
		return at
	}
	compile(pattern)
	r.patterns = append(r.patterns, pattern)
	r.sieve = nil
	return len(r.patterns) - 1
}

// compile has a pattern do what it would otherwise do within the time of its first decision.
func compile(pattern *pyre.Pattern) {
	_, _ = pattern.Search("") // an error comes again where the pattern is needed
}

func (r *reader) sift(s *scan, text string) *scan {
	s.text, s.marks = text, r.sieve.Scan(text, s.marks)
	if len(s.hits) > 0 {
		clear(s.hits)
	}
	return s
}

// argumentText scans Python's str() of the arguments, which must be known.
func (r *reader) argumentText() *scan {
	args := r.parsed()
	r.once(&r.arguments.work, func() {
		if args.Kind() == jsontree.String {
			r.sift(&r.arguments, pytext.Str(args))
			return
		}
		r.repr = pytext.AppendRepr(r.repr[:0], args)
		r.sift(&r.arguments, unsafe.String(unsafe.SliceData(r.repr), len(r.repr))) // not kept past this call
	})
	return &r.arguments
}

// Matches after the first only add argument paths, so there is a limit to them.
const mostMatches = 1000

// find returns the first matches of a registered pattern. All who search one scan must give the same limit.
func (r *reader) find(s *scan, pattern, limit int) ([]pyre.Span, error) {
	if !s.marks.Has(pattern) {
		return nil, nil
	}
	if s.hits == nil {
		s.hits = map[int]*hit{}
	}
	h := s.hits[pattern]
	if h == nil {
		h = new(hit)
		s.hits[pattern] = h
	}
	r.once(&h.work, func() { h.spans, h.err = r.patterns[pattern].Find(s.text, limit) })
	return h.spans, h.err
}
