package evaluate

import (
	"context"
	"encoding/json"

	"github.com/woulddeny/woulddeny/evaluate/internal/counting"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/internal/store"
	"github.com/woulddeny/woulddeny/evaluate/internal/store/decided"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/run/report"
)

// Result is all that the report of the named run can say, with today's labels. It is for the module's own use.
func (f *Folder) Result(ctx context.Context, name string, reveal bool) (*report.Result, error) {
	return read(ctx, f, func(s *store.Store) (*report.Result, error) {
		r, err := s.Run(name)
		if err != nil {
			return nil, err
		}
		if r.BeingServed() {
			return f.servedResult(ctx, s, r, reveal)
		}
		return resultOf(s, r, nil, reveal)
	})
}

// Evaluate makes a run's result afresh, and does not save it. The run may differ from the stored one in its thresholds
// and its window, as when a rollout is watched. It is for the module's own use.
func (f *Folder) Evaluate(ctx context.Context, r *run.Run, options report.Options) (*report.Result, error) {
	return read(ctx, f, func(s *store.Store) (*report.Result, error) { return evaluateSnapshot(s, r, options) })
}

// read is Folder.with for a function that returns a value.
func read[T any](ctx context.Context, f *Folder, do func(*store.Store) (T, error)) (value T, err error) {
	err = f.with(ctx, func(s *store.Store) error {
		value, err = do(s)
		return err
	})
	return value, err
}

// resultOf brings a run's saved result up to date with the labels. An unmasked result is never saved.
// The counter may be nil.
func resultOf(s *store.Store, r *run.Run, counter *counting.Counter, reveal bool) (*report.Result, error) {
	masked, err := savedResult(s, r, counter)
	if err != nil || !reveal {
		return masked, err
	}
	return evaluateSnapshot(s, r, report.Options{Reveal: true})
}

func savedResult(s *store.Store, r *run.Run, counter *counting.Counter) (*report.Result, error) {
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
	result, err := countedResult(s, r, counter)
	if result == nil && err == nil {
		result, err = evaluateSnapshot(s, r, report.Options{})
	}
	if err != nil {
		return nil, err
	}
	return result, s.SaveReport(r, result.Verdict, result, mark)
}

// countedResult is the masked result from a counter's sums, or nil if they do not stand for what is stored.
func countedResult(s *store.Store, r *run.Run, counter *counting.Counter) (result *report.Result, err error) {
	if counter == nil || counter.GaveUp() {
		return nil, nil
	}
	err = s.Read(func() error {
		known, ok, err := countableLabels(s, r)
		if !ok {
			return err
		}
		stored, err := s.CountDecisions(r)
		if tally := counter.Finish(stored, known); tally != nil && err == nil {
			result, err = conclude(s, tally, r.Masker(false))
		}
		return err
	})
	return result, err
}

// countableLabels gives a run's labels, unless a sample or a session's reported outcome bears on its calls too.
func countableLabels(s *store.Store, r *run.Run) (known map[int64]decided.Label, ok bool, _ error) {
	known, samples, err := s.Labels(r)
	if err != nil || len(samples) > 0 {
		return nil, false, err
	}
	outcomes, err := s.CountSessionOutcomes()
	return known, err == nil && outcomes == 0, err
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
	return conclude(s, tally, masker)
}

// conclude makes the result of a tally that has all its calls.
func conclude(s *store.Store, tally *metrics.Tally, masker *mask.Masker) (_ *report.Result, err error) {
	if tally.Acceptances, err = s.Acceptances(); err != nil {
		return nil, err
	}
	result := tally.Result()
	return result, metrics.FillExamples(result, masker, s.Records)
}
