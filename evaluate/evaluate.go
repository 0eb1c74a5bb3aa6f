// Package evaluate reads the verdict of a stored run.
package evaluate

import (
	"context"
	"errors"

	"github.com/woulddeny/woulddeny/internal/pipeline"
	"github.com/woulddeny/woulddeny/internal/store"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Report is the outcome of a run. `woulddeny report --format json` has more.
type Report struct {
	Run        string
	Verdict    thresholds.Verdict
	Candidates []Candidate
}

// Candidate is the judgement of one policy.
type Candidate struct {
	Name, Digest string
	thresholds.Judgement
	// Metrics leaves out those that have no data.
	Metrics map[string]thresholds.Value
}

// Load reads a run from a data folder, with today's labels. The empty run is the latest.
func Load(ctx context.Context, dataDir, run string) (*Report, error) {
	folder, err := store.OpenExisting(ctx, dataDir, "evaluate")
	if err != nil {
		return nil, err
	}
	var loaded *Report
	err = folder.With(ctx, func(s *store.Store) error {
		r, err := s.Run(run)
		if err != nil {
			return err
		}
		result, err := pipeline.Report(s, r, false)
		if err != nil {
			return err
		}
		loaded = &Report{Run: result.Run, Verdict: result.Verdict}
		for _, c := range result.Candidates {
			loaded.Candidates = append(loaded.Candidates, Candidate{c.Name, c.Digest, c.Judgement, c.Metrics})
		}
		return nil
	})
	return loaded, errors.Join(err, folder.Close())
}
