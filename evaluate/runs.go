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

// A Moment is a time in a live session, which is given by its key. The zero time is the session's end.
type Moment struct {
	Session int64
	Time    time.Time
}

// CallsBefore shows, masked, the last few live calls that were made before each moment.
func (f *Folder) CallsBefore(ctx context.Context, moments []Moment, most int) ([]report.Lead, error) {
	if len(moments) == 0 {
		return nil, nil
	}
	var sessions []int64
	for _, m := range moments {
		sessions = append(sessions, m.Session)
	}
	leads, latest := make([]report.Lead, len(moments)), make([][]record.Record, len(moments))
	err := f.With(ctx, func(s *store.Store) error {
		return s.LiveSessions(sessions, func(r *record.Record) error {
			for i, m := range moments {
				// Times are stored to the microsecond, and the moment's own call must not pass for an earlier one.
				if r.Group() != m.Session || !m.Time.IsZero() && !r.Time.Before(m.Time.Truncate(time.Microsecond)) {
					continue
				}
				if latest[i] = append(latest[i], *r); len(latest[i]) > most {
					latest[i] = latest[i][1:]
					leads[i].Earlier++
				}
			}
			return nil
		})
	})
	for i, records := range latest {
		for _, r := range records {
			call := report.LeadCall{Example: metrics.ExampleOf(&r, nil, mask.Default()), Status: r.Status}
			leads[i].Calls = append(leads[i].Calls, call)
		}
	}
	return leads, err
}

// LiveAgents names the agents of the live calls, as far as they can be read in a moment.
func (f *Folder) LiveAgents(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	agents, _ := store.Get(ctx, f.Folder, func(s *store.Store) ([]string, error) {
		return s.AgentsHeard(time.Unix(0, 0))
	})
	return agents
}
