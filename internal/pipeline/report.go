package pipeline

import (
	"cmp"
	"encoding/json"

	"github.com/woulddeny/woulddeny/internal/metrics"
	"github.com/woulddeny/woulddeny/internal/report"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/store"
)

// Report returns a run's result: the saved one, unless labels have changed since.
// An unmasked result is never saved.
func Report(s *store.Store, r *run.Run, reveal bool) (*report.Result, error) {
	mark, err := s.LabelsMark(r)
	if err != nil {
		return nil, err
	}
	saved, err := s.Report(r, mark)
	if err != nil {
		return nil, err
	}
	result := new(report.Result)
	if saved != "" {
		err = json.Unmarshal([]byte(saved), result)
	} else if result, err = Evaluate(s, r, metrics.Options{Masker: r.Masker(false)}); err == nil {
		err = s.SaveReport(r, result.Verdict, result, mark)
	}
	if err == nil && reveal {
		return Evaluate(s, r, metrics.Options{})
	}
	return result, err
}

// Evaluate judges a run on its stored decisions and today's labels.
func Evaluate(s *store.Store, r *run.Run, options metrics.Options) (result *report.Result, err error) {
	err = s.Read(func() error {
		tally := metrics.NewTally(r, options)
		beliefs, _, err := s.Beliefs(r)
		if err = cmp.Or(err, s.Facts(r, beliefs, tally.Add)); err != nil {
			return err
		}
		result = tally.Result()
		return metrics.FillExamples(result, options.Masker, s.Records)
	})
	return result, err
}
