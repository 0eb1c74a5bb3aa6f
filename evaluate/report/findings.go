package report

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Finding is something that no bound can allow for. It keeps a verdict inconclusive until it is mended or accepted.
type Finding struct {
	// ID changes with the thing that it names. It is that of the part, if there is only one.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Remedy says what to do, unless the parts do.
	Remedy string `json:"remedy,omitempty"`
	// Metric names the check through which the finding holds the verdict up, if it does so through one.
	Metric     string        `json:"metric,omitempty"`
	Parts      []FindingPart `json:"parts"`
	AcceptedBy string        `json:"accepted_by,omitempty"`
}

// FindingPart is one rule, tool or file of a finding. It can be accepted by itself.
type FindingPart struct {
	ID string `json:"id"`
	// Rule is the candidate's that is suspect, or the baseline's that is loosened.
	Rule string `json:"rule,omitempty"`
	Text string `json:"text"`
	// AcceptedBy says who or what has accepted it, if anything has.
	AcceptedBy string `json:"accepted_by,omitempty"`
	// Meant is the name that a suspect rule nearly matches, and Witness the made-up call that shows a loosening.
	Meant   string       `json:"meant,omitempty"`
	Witness *run.Witness `json:"witness,omitempty"`
}

// What accepts a finding, besides a person in the console.
const (
	ByOptions = "--accept or the thresholds"
	ByLimits  = "the thresholds, whose checks allow it"
)

// IsOpen reports whether the finding holds the verdict up.
func (f Finding) IsOpen() bool { return f.AcceptedBy == "" }

// Open lists the parts that are not accepted.
func Open(parts []FindingPart) (open []FindingPart) {
	for _, part := range parts {
		if part.AcceptedBy == "" {
			open = append(open, part)
		}
	}
	return open
}

// OpenFirst lists all parts, those that are not accepted first.
func (f Finding) OpenFirst() []FindingPart {
	accepted := slices.DeleteFunc(slices.Clone(f.Parts), func(part FindingPart) bool { return part.AcceptedBy == "" })
	return append(Open(f.Parts), accepted...)
}

// Advice says what to do about the finding, or who has accepted it.
func (f Finding) Advice() string {
	switch {
	case !f.IsOpen():
		return "accepted by " + f.AcceptedBy
	case f.Remedy == "":
		return "to go on regardless, add --accept " + f.ID
	}
	return f.Remedy + "; if it is intended, add --accept " + f.ID
}

// Sentence gives the first open part, and what to do.
func (f Finding) Sentence() string {
	text := f.OpenFirst()[0].Text
	if more := len(Open(f.Parts)) - 1; more > 0 {
		text += fmt.Sprintf(" (and %s more)", human.Int(more))
	}
	return text + "; " + f.Advice()
}

// Undecided is the calls that a policy could not decide for one cause.
type Undecided struct {
	// By names the policy, unless it is the candidate.
	By    string `json:"by,omitempty"`
	Cause string `json:"cause"`
	Calls int    `json:"calls"`
	// Unchanged says that the baseline is known to answer them alike, so that they count in no bound.
	Unchanged bool `json:"unchanged,omitempty"`
}

func (u Undecided) String() string {
	text := human.Count(u.Calls, "call") + " unevaluated"
	if u.By != "" {
		text += " by " + u.By
	}
	text += ": " + u.Cause
	if u.Unchanged {
		text += " (the change cannot affect them)"
	}
	return text
}

// CountUndecided is the number of calls that the candidate itself could not decide.
func CountUndecided(groups []Undecided) (calls int) {
	for _, group := range groups {
		if group.By == "" {
			calls += group.Calls
		}
	}
	return calls
}
