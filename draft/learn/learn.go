// Package learn writes policies from traffic: a starter, the tightest policy that new traffic of the same kind would
// still pass, or a coding agent's permissions. docs/learn.md has the method.
//
// Calls are streamed. Besides its rules, every learner finds the calls that only their own session makes it allow.
// Those give the estimate for new sessions, and the note by which check knows the traffic again.
package learn

import (
	"errors"
	"fmt"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Learner makes one policy.
type Learner interface {
	// Add takes the next call.
	Add(*record.Record) error
	Finish() (*Result, error)
}

// Result is a policy's file, and what to tell its user.
type Result struct {
	Text  string
	Notes []string
	// Expected is the share of calls in new sessions that the policy will not allow, for want of having seen them.
	Expected stats.Interval
	// Baseline is the file without rules that a coding agent's permissions were measured against, and ApprovalPolicy
	// the setting that they were measured under.
	Baseline       engine.Source
	ApprovalPolicy string
}

// Options say what to learn.
type Options struct {
	Level Level
	// Ask has the rules ask a person where they would deny.
	Ask      bool
	Settings engine.Settings
}

// Level says how readily something counts as known.
type Level struct {
	Name string
	// A set of values is closed if each value has sessionsPerValue sessions on average. 0 closes none.
	sessionsPerValue, mostValues int
	// headroom is how many times the largest number seen a range admits. 0 writes no range.
	headroom float64
	// wholeDomains admits everyone at a domain with many known addresses, and anyReads every tool that only reads.
	wholeDomains, anyReads bool
	// sessionsPerGrant is how many sessions must have needed a coding agent's permission.
	sessionsPerGrant int
}

// Levels are in order, from the strictest.
var Levels = []Level{
	{Name: "strict", sessionsPerValue: 3, mostValues: 100, headroom: 2, sessionsPerGrant: 3},
	{Name: "default", sessionsPerValue: 8, mostValues: 30, headroom: 5, wholeDomains: true, sessionsPerGrant: 2},
	{Name: "loose", wholeDomains: true, anyReads: true, sessionsPerGrant: 1},
}

// A use is one call, as little of it as cross-validation needs.
type use struct {
	session, key int64
	mark         policy.Mark
}

// traffic counts the calls that a policy is made from, and those among them that are fragile: not allowed by the
// policy that is made without their session.
type traffic struct {
	calls, skipped int
	sizes          map[int64]int
	fragile        map[use]bool
	fit            policy.Fit
	met            map[meeting]bool
}

// A meeting is a call with what a record says against it, which only a later copy may know.
type meeting struct {
	key              int64
	harmful, teaches bool
}

func newTraffic() traffic {
	return traffic{sizes: map[int64]int{}, fragile: map[use]bool{}, met: map[meeting]bool{}}
}

// isCopy reports whether the call has come before, as when a session is resumed or forked into another file.
func (t *traffic) isCopy(r *record.Record) bool {
	m := meeting{key: r.Key, harmful: r.Label == toolcall.Harmful, teaches: teaches(r)}
	before := t.met[m]
	t.met[m] = true
	return before
}

func teaches(r *record.Record) bool {
	return r.Label != toolcall.Harmful && r.Status != toolcall.StatusBlocked && !isRefused(r)
}

func isRefused(r *record.Record) bool { return toolcall.CodingOf(r.Extra).Approval == toolcall.Refused }

func (t *traffic) add(r *record.Record) use {
	u := use{session: r.Group(), key: r.Key, mark: policy.MarkOf(&r.Call)}
	t.calls++
	t.sizes[u.session]++
	t.fit.Meet(u.mark)
	return u
}

func (t *traffic) depend(uses ...use) {
	for _, u := range uses {
		t.fragile[u] = true
		t.fit.Depend(u.mark)
	}
}

// expected is leave-one-session-out cross-validation, with a 95% bound.
func (t *traffic) expected() stats.Interval {
	fragile := map[int64]int{}
	for u := range t.fragile {
		fragile[u.session]++
	}
	var sums stats.Sums
	for session, size := range t.sizes {
		sums.Add(float64(fragile[session]), float64(size))
	}
	return stats.Method{Confidence: 0.95}.Rate(sums)
}

func (t *traffic) size() string {
	return human.Count(t.calls, "call") + " in " + human.Count(len(t.sizes), "session")
}

func (t *traffic) source() string {
	text := "Learned from " + t.size() + "."
	if t.skipped > 0 {
		text += fmt.Sprintf(
			" %s labelled harmful or recorded as blocked taught nothing.",
			human.Count(t.skipped, "call"),
		)
	}
	return text
}

// empty is an error if no call has taught anything.
func (t *traffic) empty() error {
	if t.calls > 0 {
		return nil
	}
	return errors.New("every call is labelled harmful or recorded as blocked, so there is nothing to learn from")
}

// noteComment ends a file that has comments.
func (t *traffic) noteComment(otherwise toolcall.Action) string {
	return "\n# " + noteHelp + "\n# " + t.fit.Note(otherwise) + "\n"
}

const noteHelp = "By this note, woulddeny check knows the traffic that this file was made from."
