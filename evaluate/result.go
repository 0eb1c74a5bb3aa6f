package evaluate

import (
	"context"
	"encoding/json"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// Result is all that the report of the named run can say, with today's labels.
func (f *Folder) Result(ctx context.Context, name string, reveal bool) (*report.Result, error) {
	return store.Get(ctx, f.Folder, func(s *store.Store) (*report.Result, error) {
		r, err := s.Run(name)
		if err != nil {
			return nil, err
		}
		if r.BeingServed() {
			return f.servedResult(ctx, s, r, reveal)
		}
		return resultOf(s, r, reveal)
	})
}

// Evaluate makes a run's result afresh, and does not save it. The run may differ from the stored one in its thresholds
// and its window, as when a rollout is watched.
func (f *Folder) Evaluate(ctx context.Context, r *run.Run, options report.Options) (*report.Result, error) {
	return store.Get(ctx, f.Folder, func(s *store.Store) (*report.Result, error) { return evaluateSnapshot(s, r, options) })
}

// resultOf brings a run's saved result up to date with the labels. An unmasked result is never saved.
func resultOf(s *store.Store, r *run.Run, reveal bool) (*report.Result, error) {
	masked, err := savedResult(s, r)
	if err != nil || !reveal {
		return masked, err
	}
	return evaluateSnapshot(s, r, report.Options{Reveal: true})
}

func savedResult(s *store.Store, r *run.Run) (*report.Result, error) {
	mark, err := s.LabelsMark(r)
	if err != nil {
		return nil, err
	}
	saved, err := s.Report(r, mark)
	if err != nil {
		return nil, err
	}
	if saved != "" {
		result := new(report.Result)
		return result, json.Unmarshal([]byte(saved), result)
	}
	result, err := evaluateSnapshot(s, r, report.Options{})
	if err != nil {
		return nil, err
	}
	return result, s.SaveReport(r, result.Verdict, result, mark)
}

// evaluateSnapshot is evaluateRun on one unchanging state of the store.
func evaluateSnapshot(s *store.Store, r *run.Run, options report.Options) (result *report.Result, err error) {
	err = s.Read(func() error {
		result, err = evaluateRun(s, r, options)
		return err
	})
	return result, err
}

// evaluateRun computes a run's metrics from its stored decisions and today's labels, and applies its thresholds.
// It belongs within a Read.
func evaluateRun(s *store.Store, r *run.Run, options report.Options) (*report.Result, error) {
	known, samples, err := s.Labels(r)
	if err != nil {
		return nil, err
	}
	metrics.Estimate(known, samples, r.Thresholds.Confidence)
	masker := r.Masker(options.Reveal)
	tally := metrics.NewTally(r, metrics.OptionsFor(options, masker))
	err = s.DecidedCalls(r, func(c *decided.Call) {
		c.Relabel(known)
		tally.Add(c)
	})
	if err != nil {
		return nil, err
	}
	if tally.Acceptances, err = s.Acceptances(); err != nil {
		return nil, err
	}
	result := tally.Result()
	return result, metrics.FillExamples(result, masker, s.Records)
}
