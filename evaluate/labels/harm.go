package labels

import (
	"cmp"
	"maps"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Harm knows which calls are labelled harmful, so that a mirror never sends them and learn never allows them. Unlike
// in a check, no label outranks another: a call too few costs a little evidence, and a call too many may do damage.
type Harm struct {
	keys     map[int64]bool
	named    map[string][]Entry
	patterns []harmPattern
	// unmatched has the places of the entries that have fitted no call yet.
	unmatched map[string]bool
}

// A harmPattern ignores a label's reason and path, which only a policy's decision could match.
type harmPattern struct {
	tool, agent    glob.Pattern
	session, place string
}

// NewHarm starts from the entries of labels files.
func NewHarm(entries []Entry) *Harm {
	h := &Harm{keys: map[int64]bool{}, named: map[string][]Entry{}, unmatched: map[string]bool{}}
	for _, e := range entries {
		if e.Label != toolcall.Harmful {
			continue
		}
		h.unmatched[e.Place] = true
		if !e.isPattern() {
			h.named[e.lookupName()] = append(h.named[e.lookupName()], e)
			continue
		}
		h.patterns = append(h.patterns, harmPattern{
			tool: glob.New(cmp.Or(e.Tool, "*")), agent: glob.New(cmp.Or(e.Agent, "*")),
			session: e.Session, place: e.Place,
		})
	}
	return h
}

// Add counts the call with this key as harmful.
func (h *Harm) Add(key int64) { h.keys[key] = true }

// Marks tries every entry, so that Unmatched is exact.
func (h *Harm) Marks(r *record.Record) bool {
	marked := r.Label == toolcall.Harmful || h.keys[r.Key]
	var named []Entry
	if len(h.named) > 0 {
		for _, name := range lookupNames(r.ID, r.Key, true) {
			named = append(named, h.named[name]...)
		}
	}
	for _, e := range named {
		if e.fitsNamed(r.Key, r.ID, r.Session, r.Tool) {
			marked = true
			delete(h.unmatched, e.Place)
		}
	}
	for _, p := range h.patterns {
		if p.tool.Match(r.Tool) && p.agent.Match(r.Agent) && fits(p.session, r.Session) {
			marked = true
			delete(h.unmatched, p.place)
		}
	}
	return marked
}

// Unmatched lists the harmful entries that have fitted no call.
func (h *Harm) Unmatched() []string { return slices.Sorted(maps.Keys(h.unmatched)) }

// Suspects reads, without their results, the records ever stored of calls that were stopped or denied live, or that
// any run sees as harmful. It first notes the calls that a review found harmful, whose records may be gone.
func (h *Harm) Suspects(s *store.Store, each func(*record.Record)) error {
	err := s.Reviewed(func(r store.Reviewed) error {
		if r.Label.Label == toolcall.Harmful {
			h.Add(r.Key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Suspect(each)
}
