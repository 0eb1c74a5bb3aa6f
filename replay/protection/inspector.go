// Package protection finds out what a run's candidates fail to stop, where the recorded calls alone do not show it.
//
// A survey follows the traffic and keeps its names and a sample of its calls. From those and the policies' rules come
// suspect rules, witnesses of loosenings, and drills. Made-up calls are decided by the replay's own deciders, each
// from a fresh state, and are never stored. docs/protection.md describes them for users.
package protection

import (
	"cmp"
	"context"
	"errors"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Inspector inspects one run's candidates, again and again if more calls come. It belongs to one goroutine.
type Inspector struct {
	run    *run.Run
	survey *survey
	// surveys are those that candidates make for themselves, by their place among the subjects.
	surveys map[int]engine.Survey
	// last is what Inspect gave when the survey was at seen.
	last map[int]*run.Inspection
	seen revisions
	// undecided says that the last drills lack a call that a live run had stored and not yet decided.
	undecided bool
}

// New starts with no calls seen.
func New(r *run.Run) *Inspector {
	in := &Inspector{run: r, survey: newSurvey(r, r.WantsDrills()), surveys: map[int]engine.Survey{}}
	for i, subject := range r.Subjects {
		if subject.Role == run.Candidate {
			if own := subject.Policy.Survey(); own != nil {
				in.surveys[i] = own
			}
		}
	}
	return in
}

// Add notes a call. The order of calls has no bearing on what is found.
func (in *Inspector) Add(r *record.Record) {
	in.survey.add(r)
	for _, own := range in.surveys {
		own.See(&r.Call)
	}
}

// Inspect gives each candidate's findings, by its place among the subjects. It repeats only the work that new calls
// bear on. The run's decisions must be stored.
func (in *Inspector) Inspect(ctx context.Context, read SessionReader) (map[int]*run.Inspection, error) {
	all, now, first := map[int]*run.Inspection{}, in.survey.revisions, in.last == nil
	drillsDue := in.run.WantsDrills() && (first || in.undecided || now.sample != in.seen.sample)
	in.undecided = false
	for i, candidate := range in.run.Subjects {
		if candidate.Role != run.Candidate {
			continue
		}
		found := new(run.Inspection)
		if !first {
			*found = *in.last[i]
		}
		all[i] = found
		if first || in.surveys[i] != nil || now.names != in.seen.names {
			found.Doubts = doubtsOf(in.run.Subjects[0], candidate, in.surveys[i])
			found.Doubts = append(found.Doubts, in.survey.claims.doubts(candidate.Policy.Rules())...)
		}
		var errLoosenings, errDrills error
		if first || now.names != in.seen.names {
			found.Suspects, found.NoSuspects = in.survey.suspects(candidate)
		}
		if first || now.models != in.seen.models {
			errLoosenings = in.findLoosenings(ctx, candidate, found)
		}
		if drillsDue {
			found.Drills, errDrills = in.tally(ctx, read, candidate.Policy)
		}
		if err := errors.Join(errLoosenings, errDrills); err != nil {
			return nil, err
		}
		if in.run.WithoutPayloads {
			found.DropPayloads()
		}
	}
	in.last, in.seen = all, now
	return all, nil
}

// A SessionReader reads, in order, the calls of some sessions that a run has decided. Without any it reads all.
type SessionReader func(r *run.Run, groups []int64, each func(*record.Record) error) error

func doubtsOf(baseline, candidate *run.Subject, own engine.Survey) (all []run.Doubt) {
	before := baseline.Policy
	if baseline.Implied {
		before = nil
	}
	doubts := policy.Doubts(before, candidate.Policy)
	if own != nil {
		doubts = append(doubts, own.Doubts()...)
	}
	for _, doubt := range doubts {
		id := run.FindingID("m", doubt.Remedy, cmp.Or(doubt.Meaning, doubt.Text))
		all = append(all, run.Doubt{ID: id, Doubt: doubt})
	}
	return all
}
