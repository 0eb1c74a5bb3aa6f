package evaluate

import (
	"context"
	"encoding/json"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Result is all that the report of the named run can say, with its verdict as it stands now.
// Reveal leaves personal data and secrets unmasked, and changes nothing else.
func (f *Folder) Result(ctx context.Context, name string, reveal bool) (*report.Result, error) {
	whyNoGo := f.CatchUp(ctx)
	result, err := store.Get(ctx, f.Folder, func(s *store.Store) (*report.Result, error) {
		// The revision comes first: a write after it then outdates whatever is made of the run.
		revision, err := s.Revision()
		if err != nil {
			return nil, err
		}
		r, err := s.Run(name)
		switch {
		case err != nil:
			return nil, err
		case r.BeingServed():
			return f.servedResult(ctx, s, r, reveal)
		case reveal:
			return storedResult(s, r, report.Options{Reveal: true}) // which is never saved
		}
		return savedResult(s, r, revision)
	})
	if err != nil {
		return nil, err
	}
	if whyNoGo != nil {
		result = report.Standing(result, whyNoGo, nil)
	}
	return f.WithRollouts(ctx, result)
}

// WithRollouts is a copy of a result in which each candidate has its rollouts, as the folder knows them now.
func (f *Folder) WithRollouts(ctx context.Context, result *report.Result) (*report.Result, error) {
	all, err := store.Get(ctx, f.Folder, (*store.Store).Rollouts)
	if err != nil {
		return nil, err
	}
	for _, rollout := range all {
		for i := range rollout.History {
			// Who stays as it is, since a report is signed off by name.
			if step := &rollout.History[i]; !result.Revealed {
				step.Why, step.Evidence = mask.Default().Text(step.Why), mask.Default().Text(step.Evidence)
			}
		}
	}
	return result.WithRollouts(all), nil
}

// ResultUnder judges a run's decisions again, by other thresholds. While serve is judging the run, it is narrowed to
// the scope. Nothing is saved.
func (f *Folder) ResultUnder(
	ctx context.Context, id string, scope run.Scope, limits *thresholds.Thresholds,
) (*report.Result, error) {
	return store.Get(ctx, f.Folder, func(s *store.Store) (*report.Result, error) {
		r, err := s.Run(id)
		if err != nil {
			return nil, err
		}
		if !r.BeingServed() {
			r.Thresholds = limits
			return storedResult(s, r, report.Options{})
		}
		answer, err := f.servedOn(ctx, id, scope)
		if err != nil {
			return nil, err
		}
		if r, err = answer.completing(r); err != nil {
			return nil, err
		}
		r.Thresholds = limits
		return evaluateRun(s, r, report.Options{})
	})
}

// savedResult works a run's result out once for each revision.
func savedResult(s *store.Store, r *run.Run, revision store.Revision) (*report.Result, error) {
	saved, err := s.Report(r, revision)
	if err != nil {
		return nil, err
	}
	if saved != "" {
		result := new(report.Result)
		return result, json.Unmarshal([]byte(saved), result)
	}
	result, err := storedResult(s, r, report.Options{})
	if err != nil {
		return nil, err
	}
	return result, s.SaveReport(r, result, revision)
}

// storedResult is the result of a run that nobody is judging now.
func storedResult(s *store.Store, r *run.Run, options report.Options) (*report.Result, error) {
	if r.Live && r.Stale == "" {
		changed, err := s.CountChanged(r)
		if err != nil {
			return nil, err
		}
		if changed > 0 {
			r.Blockers = append(r.Blockers, "an import has added to "+human.Count(changed, "call")+
				" since serve stopped; start it again to judge them")
		}
	}
	return evaluateRun(s, r, options)
}

// evaluateRun computes a run's metrics from its stored decisions and today's labels, on one unchanging state of the
// store, and applies its thresholds.
func evaluateRun(s *store.Store, r *run.Run, options report.Options) (result *report.Result, err error) {
	err = s.Read(func() error {
		known, samples, err := s.Labels(r)
		if err != nil {
			return err
		}
		remarks, err := s.Remarks()
		if err != nil {
			return err
		}
		metrics.Estimate(known, samples, r.Thresholds.Confidence)
		masker := r.Masker(options.Reveal)
		tally := metrics.NewTally(r, metrics.OptionsFor(options, masker))
		err = s.DecidedCalls(r, func(c *decided.Call) {
			c.Relabel(known)
			tally.Add(c)
		})
		if err != nil {
			return err
		}
		result = tally.Result(remarks)
		return metrics.FillExamples(result, masker, s.Records)
	})
	return result, err
}
