package run

import "github.com/woulddeny/woulddeny/thresholds"

// Evidence is the outcome of a contract or a mirror, which counts for every candidate.
type Evidence struct {
	Kind    string             `json:"kind"`
	File    string             `json:"file"`
	Digest  string             `json:"digest"`
	Subject string             `json:"subject"`
	Verdict thresholds.Verdict `json:"verdict"`
	Summary string             `json:"summary"`
}

// Status is the verdict as a check's.
func (e Evidence) Status() thresholds.Status {
	switch e.Verdict {
	case thresholds.Go:
		return thresholds.Pass
	case thresholds.NoGo:
		return thresholds.Fail
	}
	return thresholds.Undecided
}

func (e Evidence) String() string {
	return e.Kind + " of " + e.Subject + " (" + e.File + "): " + e.Summary
}
