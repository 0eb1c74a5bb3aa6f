package record

import (
	"slices"
	"time"
)

// Source is what was found in one file.
type Source struct {
	// Name is as the user gave it, and Path is absolute.
	Name   string `json:"name"`
	Path   string `json:"-"`
	Format string `json:"format,omitempty"`
	// Skipped says what a file in a folder looked like, if it was not traffic.
	Skipped string `json:"skipped,omitempty"`

	// Note is a remark on the file that the report should pass on.
	Note string `json:"note,omitempty"`
	// Doubts say why the file may not be the evidence that it seems, each with the next step. Any rules out go.
	Doubts []string `json:"doubts,omitempty"`

	Calls    int64 `json:"calls"`
	Rejected int64 `json:"rejected"`
	// Dropped counts calls that the producer says it could not record.
	Dropped int64 `json:"dropped,omitempty"`
	// Rejects has the first rejected records.
	Rejects []Reject `json:"rejects,omitempty"`

	Sessions, NoArguments, NoSession, NoTime int64     `json:"-"`
	First, Last                              time.Time `json:"-"`
	// Pages are the pages of an export that the file holds.
	Pages []Page `json:"-"`
	// FirstSlot tells a file that was read again from another one under the same name.
	FirstSlot int64 `json:"-"`
	// Repeats, MaybeRepeats and LookAlikes count the records of each kind of Repeat.
	Repeats, MaybeRepeats, LookAlikes int64 `json:"-"`
}

// Reject is a record that could not be read.
type Reject struct {
	Line   int64  `json:"line"`
	Reason string `json:"reason"`
}

// Count notes a call.
func (s *Source) Count(r *Record) {
	s.Calls++
	if s.Calls == 1 {
		s.FirstSlot = r.Slot
	}
	switch r.Repeat {
	case SameCall:
		s.Repeats++
	case MaybeSameCall:
		s.MaybeRepeats++
	case LookAlike:
		s.LookAlikes++
	}
	if r.Arguments == "" {
		s.NoArguments++
	}
	if r.Session == "" {
		s.NoSession++
	}
	if r.Time.IsZero() {
		s.NoTime++
		return
	}
	if s.First.IsZero() || r.Time.Before(s.First) {
		s.First = r.Time
	}
	if r.Time.After(s.Last) {
		s.Last = r.Time
	}
}

// Add takes in another file's counts and period. A session that lies in both is counted twice.
func (s *Source) Add(other Source) {
	s.Calls += other.Calls
	s.Rejected += other.Rejected
	s.Sessions += other.Sessions
	s.NoArguments += other.NoArguments
	s.NoSession += other.NoSession
	s.NoTime += other.NoTime
	if s.First.IsZero() || !other.First.IsZero() && other.First.Before(s.First) {
		s.First = other.First
	}
	if other.Last.After(s.Last) {
		s.Last = other.Last
	}
}

// Doubt notes a reason why the file cannot support go. A reason is kept once.
func (s *Source) Doubt(reason string) {
	const mostKept = 10
	if len(s.Doubts) < mostKept && !slices.Contains(s.Doubts, reason) {
		s.Doubts = append(s.Doubts, reason)
	}
}

// HasGaps reports whether anything was rejected, dropped or doubted.
func (s *Source) HasGaps() bool { return s.Rejected+s.Dropped > 0 || len(s.Doubts) > 0 }

// Reject notes a bad record.
func (s *Source) Reject(line int64, reason error) {
	const mostKept = 100
	s.Rejected++
	if len(s.Rejects) < mostKept {
		s.Rejects = append(s.Rejects, Reject{Line: line, Reason: reason.Error()})
	}
}
