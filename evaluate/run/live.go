package run

import (
	"slices"
	"time"
)

// LiveState is how far serve has got with a run. It is empty for a check.
type LiveState struct {
	// Live says that the run is judged again and again as traffic arrives.
	Live bool `json:"live"`
	// Only calls stored since Arrived count.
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
	// Stale says why the run has been replaced.
	Stale string `json:"stale,omitempty"`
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

// WhyNoGo lists what the run's own state says against a go.
func (r *Run) WhyNoGo() []string {
	if r.Stale == "" {
		return r.Blockers
	}
	return append(slices.Clone(r.Blockers), "the verdict is stale: "+r.Stale)
}
