package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Rollout is the record of a policy's way into enforcement for some agents, from one start to the next.
type Rollout struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	run.Scope
	// Stage is the last one reached, at Since.
	Stage   string    `json:"stage"`
	Since   time.Time `json:"since"`
	Started time.Time `json:"started"`
	// Replaced is when another start took its place, if one has.
	Replaced time.Time `json:"replaced,omitzero"`

	CanaryTools        []string `json:"canary_tools"`
	CanaryShare        float64  `json:"canary_share"`
	RollbackThresholds string   `json:"rollback_thresholds"`

	Approvers []Approver `json:"approvers"`
	History   []Step     `json:"history"`
}

// Signature says who did something, and when.
type Signature struct {
	At  time.Time `json:"at"`
	Who string    `json:"who"`
	// Verified says that Who is serve itself, or was vouched for by a sign-in. Otherwise it is a name that was typed.
	Verified bool `json:"verified"`
}

// Approver is who let the policy into a stage.
type Approver struct {
	Stage string `json:"stage"`
	Signature
	// Forced says that they went on without the evidence that the stage asks for.
	Forced bool `json:"forced"`
}

// Step is one entry of a rollout's history.
type Step struct {
	Signature
	What     string `json:"what"`
	Why      string `json:"why,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Caveat says what the evidence does not show.
	Caveat string `json:"caveat,omitempty"`
}

// WithRollouts is a copy in which each candidate has those of its rollouts that bear on the result's agents.
// It takes all that there have been, the earliest first.
func (r *Result) WithRollouts(all []Rollout) *Result {
	with := *r
	with.Candidates = slices.Clone(r.Candidates)
	for i := range with.Candidates {
		c := &with.Candidates[i]
		c.Rollouts = nil
		for at, rollout := range all {
			later := all[at+1:]
			if next := slices.IndexFunc(later, func(n Rollout) bool { return n.Name == rollout.Name }); next >= 0 {
				rollout.Replaced = later[next].Started
			}
			if rollout.Digest == c.Digest && rollout.Overlaps(r.Filter.Scope()) {
				c.Rollouts = append(c.Rollouts, rollout)
			}
		}
	}
	return &with
}

func inUTC(t time.Time) string { return t.UTC().Format(time.DateTime) }

// Title names the rollout and its stage.
func (r Rollout) Title() string {
	if r.Replaced.IsZero() {
		return "Rollout " + r.Name + ": " + r.Stage
	}
	return "Rollout " + r.Name + ": replaced in " + r.Stage
}

// Summary gives the terms, and how long the stage has lasted.
func (r Rollout) Summary() string {
	period := "since " + inUTC(r.Since)
	if !r.Replaced.IsZero() {
		period = "from " + inUTC(r.Since) + " to " + inUTC(r.Replaced)
	}
	return fmt.Sprintf("For %s, %s UTC. Canary: %s of sessions, on %s. Rollback thresholds: %s.",
		r.Words(), period, human.Percent(r.CanaryShare), strings.Join(r.CanaryTools, ", "), r.RollbackThresholds)
}

// Name is Who, marked if nothing vouches for it.
func (s Signature) Name() string {
	if s.Verified {
		return s.Who
	}
	return s.Who + " (unverified)"
}

// When is in UTC.
func (s Signature) When() string { return inUTC(s.At) }

func (a Approver) String() string {
	if a.Forced {
		return a.Name() + ", by force"
	}
	return a.Name()
}
