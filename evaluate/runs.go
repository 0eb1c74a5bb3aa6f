package evaluate

import (
	"context"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Summary is a run in a list. Its verdict is the one that stands now.
type Summary struct {
	Run        string             `json:"run"`
	Created    time.Time          `json:"created"`
	Verdict    thresholds.Verdict `json:"verdict,omitempty"`
	Calls      int64              `json:"calls"`
	Live       bool               `json:"live,omitempty"`
	Mirror     bool               `json:"mirror,omitempty"`
	Baseline   string             `json:"baseline"`
	Candidates []string           `json:"candidates"`
}

// Runs lists the stored runs, latest first.
func (f *Folder) Runs(ctx context.Context) ([]Summary, error) {
	whyNoGo := f.CatchUp(ctx)
	runs, err := store.Get(ctx, f.Folder, (*store.Store).Runs)
	if err != nil {
		return nil, err
	}
	all := []Summary{}
	for _, r := range runs {
		summary := Summary{
			Run: r.ID, Created: r.Created, Verdict: r.Verdict, Calls: r.Calls, Live: r.Live,
			Baseline: r.Subjects[0].Name, Mirror: r.Mirror,
		}
		if r.Verdict == "" || r.BeingServed() || whyNoGo != nil {
			result, err := f.Result(ctx, r.ID, false)
			if err != nil {
				return nil, err
			}
			summary.Verdict, summary.Calls = result.Verdict, result.Traffic.Calls
		}
		for _, subject := range r.Subjects {
			if subject.Role == run.Candidate {
				summary.Candidates = append(summary.Candidates, subject.Name)
			}
		}
		all = append(all, summary)
	}
	return all, nil
}

// PolicyRun finds the named run for work on a policy's denials, of which a mirror has none.
func (f *Folder) PolicyRun(ctx context.Context, name string) (*run.Run, error) {
	return store.Get(ctx, f.Folder, func(s *store.Store) (*run.Run, error) { return s.PolicyRun(name) })
}

// RunsWithCandidate lists, latest first, the runs in which the policy with this digest is a candidate.
// Their policies are not parsed.
func (f *Folder) RunsWithCandidate(ctx context.Context, digest string) ([]*run.Run, error) {
	runs, err := store.Get(ctx, f.Folder, (*store.Store).Runs)
	var found []*run.Run
	for _, r := range runs {
		if r.Judges(digest) {
			found = append(found, r.Run)
		}
	}
	return found, err
}

// PruneOptions say what to delete.
type PruneOptions struct {
	// Before is the time before which a run or a session is old.
	Before time.Time
	// KeepRuns is how many of the latest runs stay, whatever their age.
	KeepRuns int
	// DryRun only counts.
	DryRun bool
}

// Pruned counts what was deleted.
type Pruned struct {
	Runs, Calls int64
}

// Prune deletes old runs, and old sessions whole. Calls that a remaining run judged stay, and so do labels.
func (f *Folder) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	return store.Get(ctx, f.Folder, func(s *store.Store) (Pruned, error) {
		runs, calls, err := s.Prune(options.Before, options.KeepRuns, options.DryRun)
		return Pruned{Runs: runs, Calls: calls}, err
	})
}

// LatestCalls shows, masked, the last few live calls of some sessions.
func (f *Folder) LatestCalls(ctx context.Context, sessions []int64, most int) (map[int64]report.Lead, error) {
	if len(sessions) == 0 {
		return nil, nil
	}
	latest, total := map[int64][]record.Record{}, map[int64]int{}
	err := f.With(ctx, func(s *store.Store) error {
		return s.LiveSessions(sessions, func(r *record.Record) error {
			kept := latest[r.Group()]
			latest[r.Group()] = append(kept[max(0, len(kept)+1-most):], *r)
			total[r.Group()]++
			return nil
		})
	})
	leads, masker := map[int64]report.Lead{}, mask.Default()
	for session, records := range latest {
		lead := report.Lead{Earlier: total[session] - len(records)}
		for i := range records {
			lead.Calls = append(lead.Calls, metrics.ExampleOf(&records[i], nil, masker))
		}
		leads[session] = lead
	}
	return leads, err
}
