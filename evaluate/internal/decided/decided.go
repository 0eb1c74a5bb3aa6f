// Package decided is a stored call with every subject's decision on it and its label: what the store reads and
// the metrics count. It stands apart so that the metrics need no database.
package decided

import (
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Call is what the metrics need to know of a call.
type Call struct {
	// Session is the same for the calls of a session, and Seq is traffic order.
	// Record is the digest of the record that was decided, and Key names the call across its records.
	Session, Seq, Record, Key int64
	Tool, Agent, Status       string
	Time                      time.Time
	Label                     Label
	Cost, Duration            *float64
	Success, Handoff          *bool
	Protocol                  *toolcall.Protocol
	Live                      *toolcall.Live
	HasSession                bool
	// HandleIssued says that an earlier call returned the handle that this one sent.
	HandleIssued bool
	// Coding is nil unless the run is on a coding agent's permissions. Calls may share one.
	Coding *Coding
	// Turns is nil unless the record has any.
	Turns *Turns
	// Answers has one entry for each of the run's subjects.
	Answers []Answer
}

// Relabel applies the labels that were given later, by key.
func (c *Call) Relabel(labels map[int64]Label) { c.Label = relabelled(c.Label, c.Key, labels) }

// relabelled is the label that holds for a call. An estimate never overrules the record's own label.
func relabelled(own Label, key int64, labels map[int64]Label) Label {
	if given, known := labels[key]; known && (own == Unlabelled || !given.Sampled()) {
		return given
	}
	return own
}

// Answer is one subject's decision on a call.
type Answer struct {
	Monitor, Enforce *engine.Outcome
	// Took is negative if the decision was not timed. Wait applies to ENFORCE.
	Took, Wait time.Duration
}

// In is the outcome in a mode.
func (a *Answer) In(mode toolcall.Mode) *engine.Outcome {
	if mode == toolcall.Enforce {
		return a.Enforce
	}
	return a.Monitor
}

// Nanos is how long the call is held up in a mode.
func (a *Answer) Nanos(mode toolcall.Mode) float64 {
	if mode == toolcall.Enforce {
		return float64(a.Took + a.Wait)
	}
	return float64(a.Took)
}

// Label is how likely a call is benign: at least, presumably, and at most.
// Any value but the three named ones is an estimate from a random sample.
type Label struct{ Low, Mid, High float32 }

// The labels of calls that no sample speaks for.
var (
	Benign     = Label{Low: 1, Mid: 1, High: 1}
	Harmful    = Label{Low: 0, Mid: 0, High: 0}
	Unlabelled = Label{Low: 0, Mid: 1, High: 1}
)

// LabelOf reads a label's name.
func LabelOf(name string) Label {
	switch name {
	case toolcall.Benign:
		return Benign
	case toolcall.Harmful:
		return Harmful
	}
	return Unlabelled
}

// Name is benign or harmful, or empty if the label is not certain.
func (l Label) Name() string {
	switch l {
	case Benign:
		return toolcall.Benign
	case Harmful:
		return toolcall.Harmful
	}
	return ""
}

// Sampled reports whether the label is an estimate from a random sample.
func (l Label) Sampled() bool { return l != Benign && l != Harmful && l != Unlabelled }

// Sample is a population of unlabelled calls, by key, some of which were drawn at random.
type Sample struct{ Drawn, Rest []int64 }
