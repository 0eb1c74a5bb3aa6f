package labels

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A matcher is an entry, ready to be tried on calls.
type matcher struct {
	*Entry
	tool, agent, reason glob.Pattern
	// keys are the calls that it fits. A pattern keeps only the last, since it may fit any number.
	keys []int64
}

// AnySubject lets a pattern's reason and path match a denial by any of a run's policies.
const AnySubject = -1

// Resolve finds the calls of a run that entries label. An id outranks a label that the call
// already has, which outranks a pattern; among patterns, harmful outranks benign.
// An id that fits several calls labels none of them, and gets a warning.
// Disputed counts the calls whose kept label is overruled.
func Resolve(
	s *store.Store, r *run.Run, subject int, entries []Entry,
) (found map[int64]store.Label, disputed int, warnings []string, err error) {
	given, _, err := s.Labels(r)
	if err != nil {
		return nil, 0, nil, err
	}
	search := newSearch(entries, given)
	if subject == AnySubject {
		if search.lasting, err = s.LabelsIn(store.EveryRun); err != nil {
			return nil, 0, nil, err
		}
	}
	err = s.Decisions(r, func(d *store.Decided) error {
		if d.Subject == 0 { // a call comes once for each subject
			search.tryNames(d)
		}
		if subject == AnySubject || subject == d.Subject {
			search.tryPatterns(d)
		}
		return nil
	})
	warnings = search.finish()
	for key, label := range search.found {
		if labelled(given, key) && given[key].Name() != label.Label {
			disputed++
		}
	}
	return search.found, disputed, warnings, err
}

// A search tries entries on the decided calls of a run.
type search struct {
	// all is in the order of the entries. Each is also in named, by its key or id, or in patterns.
	all      []matcher
	named    map[string][]*matcher
	patterns []*matcher

	anyMaskedID bool
	// given are the labels that the run sees, and lasting those of them that did not come from its labels files.
	given, lasting map[int64]decided.Label
	found          map[int64]store.Label
}

func newSearch(entries []Entry, given map[int64]decided.Label) *search {
	s := &search{
		all:     make([]matcher, len(entries)),
		named:   map[string][]*matcher{},
		given:   given,
		lasting: given,
		found:   map[int64]store.Label{},
	}
	for i := range entries {
		e, m := &entries[i], &s.all[i]
		*m = matcher{
			Entry:  e,
			tool:   glob.New(e.Tool),
			agent:  glob.New(e.Agent),
			reason: glob.New(strings.ToUpper(e.Reason)),
		}
		if e.isPattern() {
			s.patterns = append(s.patterns, m)
		} else {
			s.named[e.lookupName()] = append(s.named[e.lookupName()], m)
		}
		if mask.TagIn(e.ID) != "" {
			s.anyMaskedID = true
		}
	}
	return s
}

func (s *search) tryNames(d *store.Decided) {
	if len(s.named) == 0 {
		return
	}
	for _, name := range lookupNames(d.ID, d.Key, s.anyMaskedID) {
		for _, m := range s.named[name] {
			if m.fitsNamed(d.Key, d.ID, d.Session, d.Tool) {
				m.keys = append(m.keys, d.Key)
			}
		}
	}
}

func (s *search) tryPatterns(d *store.Decided) {
	for _, m := range s.patterns {
		if !m.matches(d) {
			continue
		}
		m.keys = []int64{d.Key}
		// A label that lasts for only this run does not keep an import from storing the same one for good.
		differs := labelled(s.given, d.Key) && s.given[d.Key].Name() != m.Label
		hasLabel := d.Label != "" || differs || labelled(s.lasting, d.Key)
		if !hasLabel && s.found[d.Key].Label != toolcall.Harmful {
			s.found[d.Key] = store.Label{Label: m.Label, Source: m.Source}
		}
	}
}

// placesListed is how many entries a warning points to.
const placesListed = 3

// finish labels the calls that an id or key has singled out, and warns of the entries that came to nothing.
func (s *search) finish() (warnings []string) {
	var unmatched, ambiguous []string
	for _, m := range s.all {
		switch {
		case len(m.keys) == 0:
			unmatched = append(unmatched, m.Place)
		case len(m.keys) > 1:
			ambiguous = append(ambiguous, m.Place)
		case !m.isPattern():
			s.found[m.keys[0]] = store.Label{Label: m.Label, Source: m.Source}
		}
	}
	warn := func(places []string, problem string) {
		if len(places) > 0 {
			count := human.Count(len(places), "label")
			warnings = append(warnings, fmt.Sprintf("%s %s: %s", count, problem, human.List(places, placesListed)))
		}
	}
	warn(unmatched, "matched no call")
	warn(ambiguous, "went unused, because several calls have that id; add session and tool")
	return warnings
}

func labelled(given map[int64]decided.Label, key int64) bool {
	label, known := given[key]
	return known && label.Name() != ""
}

func (m *matcher) matches(d *store.Decided) bool {
	switch {
	case m.Tool != "" && !m.tool.Match(d.Tool),
		m.Agent != "" && !m.agent.Match(d.Agent),
		!fits(m.Session, d.Session):
		return false
	case m.Reason == "" && m.Path == "":
		return true
	}
	return m.matchesObjection(d.Monitor.Outcome) || m.matchesObjection(d.Enforce.Outcome)
}

// matchesObjection passes over a rule that allowed the call: a pattern is written with denials and prompts in mind.
func (m *matcher) matchesObjection(o *engine.Outcome) bool {
	allowedByRule := o.Action == toolcall.Allow && o.Rule != "" && !o.Withheld
	return !allowedByRule && slices.ContainsFunc(o.MatchedRules, m.matchesRule)
}

func (m *matcher) matchesRule(match toolcall.Match) bool {
	reason := m.Reason == "" || m.Reason == match.Rule || slices.ContainsFunc(match.ReasonCodes, m.matchesCode)
	return reason && (m.Path == "" || slices.ContainsFunc(match.Paths, m.matchesPath))
}

// matchesCode takes PII_DETECTED for PII_DETECTED:email.
func (m *matcher) matchesCode(code string) bool {
	code = strings.ToUpper(code)
	return m.reason.Match(code) || strings.HasPrefix(code, m.reason.String()+":")
}

// matchesPath takes a path for those below it.
func (m *matcher) matchesPath(path string) bool { return jsontree.Within(path, m.Path) }

// AddTo stores the entries of labels files for one run, and adds to the run's warnings.
// It belongs within a Write, after the run's decisions are in.
func AddTo(s *store.Store, r *run.Run, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	found, disputed, warnings, err := Resolve(s, r, AnySubject, entries)
	if err != nil {
		return err
	}
	r.Warnings = append(r.Warnings, warnings...)
	if disputed > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf(
			"the labels files overrule the review on %s; if the review is right, run `woulddeny label --export`",
			human.Count(disputed, "call")))
	}
	_, err = s.AddLabels(r.Number, found)
	return err
}
