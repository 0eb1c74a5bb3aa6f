// Package run describes one replay: what was judged, on which traffic, against which limits.
// It is stored with the decisions, so that the report can be made again.
package run

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Run is one replay, as it is stored: what was asked, what the replay found beside its decisions, and for a live run
// how far serve had got. Its parts share one JSON object.
type Run struct {
	// Number is the run's key in the database.
	Number  int64     `json:"-"`
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Command string    `json:"command"`
	// Mirror says that the calls are a new server's answers, with the old one's as the control group.
	Mirror bool `json:"mirror,omitempty"`
	// Unlisted keeps the run's calls out of the stored traffic, as the demo's must be.
	Unlisted bool `json:"-"`

	Question
	Replayed
	LiveState
}

// Question is what a run asks: which policies are judged, on which calls, against which limits.
type Question struct {
	// Mode is MONITOR, with ENFORCE projected beside it, or ENFORCE alone.
	Mode       toolcall.Mode          `json:"mode"`
	Filter     Filter                 `json:"filter"`
	Thresholds *thresholds.Thresholds `json:"thresholds"`
	// Subjects starts with the baseline.
	Subjects []*Subject `json:"subjects"`
	Evidence []Evidence `json:"evidence,omitempty"`
	PriceList
	// Drills says that they were asked for.
	Drills bool `json:"drills,omitempty"`
	// WithoutPayloads keeps arguments and results out of all that the run stores and reports.
	WithoutPayloads bool `json:"without_payloads,omitempty"`
}

// Replayed is what a replay learns beside its decisions.
type Replayed struct {
	Sources []record.Source `json:"sources"`
	// Read is the number of calls that were put on the stream.
	Read     int64    `json:"read"`
	Warnings []string `json:"warnings"`
	// Blockers rule out go, whatever the metrics are.
	Blockers []string `json:"blockers,omitempty"`
	// Inspections has an entry for each candidate, by its place in Subjects.
	Inspections map[int]*Inspection `json:"inspections,omitempty"`
}

// New starts a run with a fresh id.
func New() *Run {
	now := time.Now().UTC()
	id := now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	return &Run{ID: id, Created: now, Question: Question{Mode: toolcall.Monitor}}
}

// Restore parses the policies and prices of a run that was stored.
func (r *Run) Restore() error {
	if err := r.RestorePrices(); err != nil {
		return fmt.Errorf("run %s: %w", r.ID, err)
	}
	for _, s := range r.Subjects {
		if err := s.restore(); err != nil {
			return fmt.Errorf("run %s: %w", r.ID, err)
		}
	}
	return nil
}

// Add appends a subject, renaming a candidate whose name another one has.
func (q *Question) Add(s *Subject) {
	name := s.Name
	namesake := func(other *Subject) bool { return other.Name == s.Name && other.Role == s.Role }
	for n := 2; slices.ContainsFunc(q.Subjects, namesake); n++ {
		s.Name = fmt.Sprintf("%s#%d", name, n)
	}
	q.Subjects = append(q.Subjects, s)
}

// Judges reports whether the policy with this digest is a candidate.
func (q *Question) Judges(digest string) bool {
	return slices.ContainsFunc(q.Subjects, func(s *Subject) bool { return s.Role == Candidate && s.Digest == digest })
}

// Policies lists the subjects' policies, in the subjects' order.
func (q *Question) Policies() []*policy.Policy {
	all := make([]*policy.Policy, len(q.Subjects))
	for i, s := range q.Subjects {
		all[i] = s.Policy
	}
	return all
}

// PolicyFiles lists the files that the subjects were read from.
func (q *Question) PolicyFiles() (files []string) {
	for _, s := range q.Subjects {
		for _, source := range s.Policy.Sources() {
			files = append(files, source.File)
		}
	}
	return files
}

// Needs is what the subjects need of the traffic together.
func (q *Question) Needs() engine.Needs {
	var needs engine.Needs
	for _, s := range q.Subjects {
		needs = needs.Union(s.Policy.Needs())
	}
	return needs
}

// Ordered reports whether a subject needs all calls in one ordered pass.
func (q *Question) Ordered() bool { return q.Needs().Order }

// Masker hides personal data and secrets, those that the run's own detectors find too.
func (*Question) Masker(reveal bool) *mask.Masker { return mask.Unless(reveal) }

// HasEngine reports whether a subject is an external engine.
func (q *Question) HasEngine() bool {
	return slices.ContainsFunc(q.Subjects, func(s *Subject) bool { return s.Clock == ExternalClock })
}

// IsCoding reports whether every candidate is a coding agent's permission file.
func (q *Question) IsCoding() bool {
	isOther := func(s *Subject) bool { return s.Role == Candidate && (s.Policy == nil || !s.IsCoding()) }
	return len(q.Subjects) > 1 && !slices.ContainsFunc(q.Subjects, isOther)
}
