package evaluate

import (
	"context"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/counting"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/internal/store"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/run/report"
)

// Ledger lends do a connection through which a replay stores calls and decisions. Its statements end when ctx does.
// It is for the module's own use.
func (f *Folder) Ledger(ctx context.Context, do func(run.LiveLedger) error) error {
	return f.with(ctx, func(s *store.Store) error { return do(f.feed.Through(s)) })
}

// AddTo stores the labels for one run, within the ledger's Write and after the run's decisions.
// It is for the module's own use.
func (l Labels) AddTo(ledger run.Ledger, r *run.Run) error {
	return l.addTo(ledger.(*store.Feeding).Store, r)
}

// NewCounter starts counting a check that has its number, within the ledger's Write. It gives nil where the count
// could not stand for the stored run. It is for the module's own use.
func (l Labels) NewCounter(ledger run.Ledger, r *run.Run) (run.Counter, error) {
	// An external engine tells its prices only when it has run, and a file's labels need the calls to be stored.
	isExternal := func(s *run.Subject) bool { return s.Clock == run.ExternalClock }
	if slices.ContainsFunc(r.Subjects, isExternal) || len(l.entries) > 0 {
		return nil, nil
	}
	known, ok, err := countableLabels(ledger.(*store.Feeding).Store, r)
	if !ok {
		return nil, err
	}
	return counting.New(r, metrics.OptionsFor(report.Options{}, r.Masker(false)), known), nil
}

// ResultOf is Result for a run that is at hand. The counter is nil, or has been given all of the run.
// It is for the module's own use.
func (f *Folder) ResultOf(ctx context.Context, r *run.Run, counter run.Counter, reveal bool) (*report.Result, error) {
	counted, _ := counter.(*counting.Counter)
	return read(ctx, f, func(s *store.Store) (*report.Result, error) { return resultOf(s, r, counted, reveal) })
}

// SaveLive keeps a live run's description with its masked result, which was made with the labels of that mark.
// It is for the module's own use.
func (f *Folder) SaveLive(ctx context.Context, r *run.Run, result *report.Result, labelsMark int64) error {
	return f.with(ctx, func(s *store.Store) error {
		if err := s.Write(func() error { return s.UpdateRun(r) }); err != nil {
			return err
		}
		return s.SaveReport(r, result.Verdict, result, labelsMark)
	})
}
