// Package learn writes policies from traffic: a starter, the tightest policy that new traffic of the same kind would
// still pass, or a coding agent's permissions. docs/learn.md has the method.
//
// Calls are streamed. Besides its rules, every learner finds the calls that only their own task makes it allow.
// Those give the estimate for new tasks, and the note by which check knows the traffic again.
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
	// A set of values is closed if each value has tasksPerValue tasks on average. 0 closes none.
	tasksPerValue, mostValues int
	// headroom is how many times the largest number seen a range admits. 0 writes no range.
	headroom float64
	// wholeDomains admits everyone at a domain with many known addresses, and anyReads every tool that only reads.
	wholeDomains, anyReads bool
	// newTools leaves the tools unlisted where new tasks are likely to need new ones.
	newTools bool
	// sessionsPerGrant is how many sessions must have needed a coding agent's permission.
	sessionsPerGrant int
}

// Levels are in order, from the strictest.
var Levels = []Level{
	{Name: "strict", tasksPerValue: 3, mostValues: 100, headroom: 2, sessionsPerGrant: 3},
	{
		Name: "default", tasksPerValue: 8, mostValues: 30, headroom: 5, wholeDomains: true, newTools: true,
		sessionsPerGrant: 2,
	},
	{Name: "loose", wholeDomains: true, anyReads: true, newTools: true, sessionsPerGrant: 1},
}

// A use is one call, as little of it as cross-validation needs.
type use struct {
	// task is the session, unless the learner knows that several sessions repeat one task.
	task, key int64
	mark      policy.Mark
}

// traffic counts the calls that a policy is made from, and those among them that are fragile: not allowed by the
// policy that is made without their task.
type traffic struct {
	calls, skipped int
	sessions       map[int64]bool
	// sizes has the calls of each task.
	sizes   map[int64]int
	fragile map[use]bool
	fit     policy.Fit
	met     map[meeting]bool
}

// A meeting is a call with what a record says against it, which only a later copy may know.
type meeting struct {
	key              int64
	harmful, teaches bool
}

func newTraffic() traffic {
	return traffic{
		sessions: map[int64]bool{}, sizes: map[int64]int{}, fragile: map[use]bool{}, met: map[meeting]bool{},
	}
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

func (t *traffic) add(r *record.Record) use { return t.addTo(r.Group(), r) }

func (t *traffic) addTo(task int64, r *record.Record) use {
	t.sessions[r.Group()] = true
	u := use{task: task, key: r.Key, mark: policy.MarkOf(&r.Call)}
	t.calls++
	t.sizes[u.task]++
	t.fit.Meet(u.mark)
	return u
}

func (t *traffic) depend(uses ...use) {
	for _, u := range uses {
		t.fragile[u] = true
		t.fit.Depend(u.mark)
	}
}

// expected is leave-one-task-out cross-validation, with a 95% bound.
func (t *traffic) expected() stats.Interval {
	fragile := map[int64]int{}
	for u := range t.fragile {
		fragile[u.task]++
	}
	var sums stats.Sums
	for task, size := range t.sizes {
		sums.Add(float64(fragile[task]), float64(size))
	}
	return stats.Method{Confidence: 0.95}.Rate(sums)
}

func (t *traffic) size() string {
	size := human.Count(t.calls, "call") + " in " + human.Count(len(t.sessions), "session")
	if len(t.sizes) < len(t.sessions) {
		size += ", which repeat " + human.Count(len(t.sizes), "task")
	}
	return size
}

// mostlyRepeats reports whether over a third of the sessions repeat another's task.
func (t *traffic) mostlyRepeats() bool { return 3*len(t.sizes) < 2*len(t.sessions) }

// unit is what the evidence is counted in.
func (t *traffic) unit() string {
	if len(t.sizes) < len(t.sessions) {
		return "task"
	}
	return "session"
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
