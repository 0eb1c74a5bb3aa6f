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
	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Run is one replay.
type Run struct {
	// Number is the run's key in the database.
	Number  int64     `json:"-"`
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Command string    `json:"command"`
	// Mode is MONITOR, with ENFORCE projected beside it, or ENFORCE alone.
	Mode       toolcall.Mode          `json:"mode"`
	Filter     Filter                 `json:"filter"`
	Thresholds *thresholds.Thresholds `json:"thresholds"`
	// Subjects starts with the baseline.
	Subjects []*Subject      `json:"subjects"`
	Sources  []record.Source `json:"sources"`
	// Read is the number of calls that were put on the stream.
	Read     int64      `json:"read"`
	Warnings []string   `json:"warnings"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Drills says that they were asked for. Inspections has an entry for each candidate, by its place in Subjects.
	Drills      bool                `json:"drills,omitempty"`
	Inspections map[int]*Inspection `json:"inspections,omitempty"`
	// Mirror says that the calls are a new server's answers, with the old one's as the control group.
	Mirror bool `json:"mirror,omitempty"`
	// WithoutPayloads keeps arguments and results out of all that the run stores and reports.
	WithoutPayloads bool `json:"without_payloads,omitempty"`
	// Unlisted keeps the run's calls out of the stored traffic, as the demo's must be.
	Unlisted bool `json:"-"`
	// Live says that the run is judged again and again as traffic arrives.
	Live bool `json:"live"`
	// The rest is for live runs. Only calls stored since Arrived count.
	Arrived     time.Time     `json:"arrived,omitzero"`
	SessionIdle time.Duration `json:"session_idle,omitempty"`
	// Looked is when serve last judged the run. New labels change its verdict, but make it no more recent.
	Looked time.Time `json:"looked,omitzero"`
	// Position is the last arrival up to which that look covered everything.
	Position uint64 `json:"position,omitempty"`
	// State is empty in a run that was last served by a release that did not record it.
	State State `json:"state,omitempty"`
	// Undecided counts the stored calls that should have their decisions by now, and lack one.
	Undecided int64 `json:"undecided,omitempty"`
	// Epoch names the streams that hold the run's state.
	Epoch string `json:"epoch,omitempty"`
	// Stale says why the run has been replaced, and Blockers what else rules out go.
	Stale    string   `json:"stale,omitempty"`
	Blockers []string `json:"blockers,omitempty"`
}

// State says whether a live run's stored verdict is final.
type State string

// The states of a live run.
const (
	// Serving is stored before serve acknowledges a call. Only serve knows the run's verdict.
	Serving State = "serving"
	// Closed says that serve stopped with every acknowledged call judged.
	Closed State = "closed"
	// Interrupted says that serve died, or stopped with calls waiting. The run is no go.
	Interrupted State = "interrupted"
)

// BeingServed reports whether serve is judging the run now.
func (r *Run) BeingServed() bool { return r.State == Serving && r.Stale == "" }

// New starts a run with a fresh id.
func New() *Run {
	now := time.Now().UTC()
	id := now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	return &Run{ID: id, Created: now, Mode: toolcall.Monitor}
}

// Restore parses the policies of a run that was stored.
func (r *Run) Restore() error {
	for _, s := range r.Subjects {
		if err := s.restore(); err != nil {
			return fmt.Errorf("run %s: %w", r.ID, err)
		}
	}
	return nil
}

// Add appends a subject, renaming a candidate whose name another one has.
func (r *Run) Add(s *Subject) {
	name := s.Name
	namesake := func(other *Subject) bool { return other.Name == s.Name && other.Role == s.Role }
	for n := 2; slices.ContainsFunc(r.Subjects, namesake); n++ {
		s.Name = fmt.Sprintf("%s#%d", name, n)
	}
	r.Subjects = append(r.Subjects, s)
}

// Judges reports whether the policy with this digest is a candidate.
func (r *Run) Judges(digest string) bool {
	return slices.ContainsFunc(r.Subjects, func(s *Subject) bool { return s.Role == Candidate && s.Digest == digest })
}

// Policies lists the subjects' policies, in the subjects' order.
func (r *Run) Policies() []*policy.Policy {
	all := make([]*policy.Policy, len(r.Subjects))
	for i, s := range r.Subjects {
		all[i] = s.Policy
	}
	return all
}

// PolicyFiles lists the files that the subjects were read from.
func (r *Run) PolicyFiles() (files []string) {
	for _, s := range r.Subjects {
		for _, source := range s.Policy.Sources() {
			files = append(files, source.File)
		}
	}
	return files
}

// Needs is what the subjects need of the traffic together.
func (r *Run) Needs() policy.Needs {
	var needs policy.Needs
	for _, s := range r.Subjects {
		needs = needs.Union(s.Policy.Needs())
	}
	return needs
}

// Ordered reports whether a subject needs all calls in one ordered pass.
func (r *Run) Ordered() bool { return r.Needs().Order }

// Masker hides personal data and secrets, those that the run's own detectors find too.
func (r *Run) Masker(reveal bool) *mask.Masker {
	if reveal {
		return nil
	}
	var tables []detect.Tables
	for _, s := range r.Subjects {
		if s.HasSource() {
			tables = append(tables, s.Policy.Detectors())
		}
	}
	return mask.New(tables...)
}
