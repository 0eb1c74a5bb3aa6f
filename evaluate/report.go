package evaluate

import (
	"context"

	"github.com/woulddeny/woulddeny/thresholds"
)

// Report is the outcome of a run. [Folder.Result] has more.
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

// Report gives the outcome of the named run, with today's labels.
func (f *Folder) Report(ctx context.Context, run string) (*Report, error) {
	result, err := f.Result(ctx, run, false)
	if err != nil {
		return nil, err
	}
	outcome := &Report{Run: result.Run, Verdict: result.Verdict}
	for _, c := range result.Candidates {
		candidate := Candidate{Name: c.Name, Digest: c.Digest, Judgement: c.Judgement, Metrics: c.Metrics}
		outcome.Candidates = append(outcome.Candidates, candidate)
	}
	return outcome, nil
}
