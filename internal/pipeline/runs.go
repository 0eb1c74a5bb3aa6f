package pipeline

import (
	"time"

	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/store"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Summary is a run in a list. Its verdict is the one last reported.
type Summary struct {
	Run        string             `json:"run"`
	Created    time.Time          `json:"created"`
	Verdict    thresholds.Verdict `json:"verdict,omitempty"`
	Calls      int64              `json:"calls"`
	Live       bool               `json:"live,omitempty"`
	Baseline   string             `json:"baseline"`
	Candidates []string           `json:"candidates"`
}

// Runs lists the stored runs, latest first.
func Runs(s *store.Store) ([]Summary, error) {
	runs, err := s.Runs()
	all := []Summary{}
	for _, r := range runs {
		summary := Summary{Run: r.ID, Created: r.Created, Verdict: r.Verdict, Calls: r.Calls, Live: r.Live, Baseline: r.Subjects[0].Name}
		for _, subject := range r.Subjects {
			if subject.Role == run.Candidate {
				summary.Candidates = append(summary.Candidates, subject.Name)
			}
		}
		all = append(all, summary)
	}
	return all, err
}
