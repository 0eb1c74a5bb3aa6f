// Package review turns a run's unlabelled denials into a few groups to label.
package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/hint"
)

// Review is one candidate of a run, held in memory so that a label changes the verdict at once.
type Review struct {
	folder  *store.Folder
	run     *run.Run
	subject int
	masker  *mask.Masker
	// calls are in session order.
	calls  []decided.Packed
	groups []*group
	// outcomes is how many sessions' outcomes had been reported when the calls were read.
	outcomes int64

	filter Filter
	// searched is the latest search, and examples are the calls that have stood for a step, by key.
	searched searchResult
	examples map[int64]example
	// once says that OpenOnce made it, and ordered that the groups have their lasting order.
	once, ordered bool

	// The rest follows the labels, as they stood at the revision. awaited has the keys of drawn calls without one,
	// and drawn those of all calls that were drawn with them.
	revision       store.Revision
	awaited, drawn map[int64]bool
	remarks        run.Remarks
	lazy           lazyTally
}

// Open loads a run for the named candidate, or for the first.
func Open(ctx context.Context, folder *store.Folder, r *run.Run, candidate string) (*Review, error) {
	v, err := open(ctx, folder, r, candidate, false)
	if err == nil {
		v.orderGroups()
	}
	return v, err
}

// OpenOnce is [Open] for a caller that labels at most once, and then asks for the verdict.
// It is quicker, since it does not prepare for the verdict to follow further labels.
func OpenOnce(ctx context.Context, folder *store.Folder, r *run.Run, candidate string) (*Review, error) {
	return open(ctx, folder, r, candidate, true)
}

func open(ctx context.Context, folder *store.Folder, r *run.Run, candidate string, once bool) (*Review, error) {
	subject, err := findCandidate(r, candidate)
	if err != nil {
		return nil, err
	}
	v := &Review{
		folder: folder, run: r, subject: subject, masker: r.Masker(false), examples: map[int64]example{}, once: once,
	}
	if err := v.Refresh(ctx); err != nil {
		return nil, err
	}
	return v, nil
}

func findCandidate(r *run.Run, name string) (int, error) {
	var names []string
	for i, subject := range r.Subjects {
		if subject.Role != run.Candidate {
			continue
		}
		if name == "" || name == subject.Name {
			return i, nil
		}
		names = append(names, subject.Name)
	}
	return 0, fmt.Errorf("run %s has no candidate %q; %s", r.ID, name, hint.Nearest(name, names))
}

// loadIfChanged reads the calls the first time, and again if a session's outcome has been reported since.
// A live run's review keeps its calls, since its verdict comes from elsewhere.
func (v *Review) loadIfChanged(s *store.Store) error {
	outcomes, err := s.CountOutcomes()
	if err != nil || v.calls != nil && (outcomes == v.outcomes || v.run.Live) {
		return err
	}
	first := v.calls == nil
	v.outcomes, v.lazy = outcomes, lazyTally{}
	return s.Read(func() error {
		if err := v.loadCalls(s); err != nil || !first {
			return err // the same calls in the same order, so the groups hold
		}
		return v.makeGroups(s)
	})
}

func (v *Review) loadCalls(s *store.Store) error {
	var packer decided.Packer
	v.calls = make([]decided.Packed, 0, v.run.Read)
	return s.DecidedCalls(v.run, func(c *decided.Call) { v.calls = append(v.calls, packer.Pack(c)) })
}

// change runs do, and then takes in the labels as they stand.
func (v *Review) change(ctx context.Context, do func(*store.Store) error) error {
	return v.folder.With(ctx, func(s *store.Store) error {
		if err := do(s); err != nil {
			return err
		}
		return v.refresh(s)
	})
}

// Refresh takes in labels, whoever gave them, if they have changed.
func (v *Review) Refresh(ctx context.Context) error { return v.folder.With(ctx, v.refresh) }

func (v *Review) refresh(s *store.Store) error {
	revision, err := s.Revision()
	if err != nil {
		return err
	}
	if v.awaited != nil && revision.Amendments == v.revision.Amendments {
		return nil
	}
	if err := v.loadIfChanged(s); err != nil {
		return err
	}
	known, samples, err := s.Labels(v.run)
	if err != nil {
		return err
	}
	if v.remarks, err = s.Remarks(); err != nil {
		return err
	}
	v.revision, v.awaited = revision, metrics.Estimate(known, samples, v.run.Thresholds.Confidence)
	v.drawn = drawnWith(v.awaited, samples)
	for i := range v.calls {
		v.calls[i].Relabel(known)
	}
	v.lazy.brief, v.lazy.full = nil, nil
	v.countGroups()
	return v.takeSavedResult(s)
}

func drawnWith(awaited map[int64]bool, samples []decided.Sample) map[int64]bool {
	drawn := map[int64]bool{}
	for _, sample := range samples {
		if slices.ContainsFunc(sample.Drawn, func(key int64) bool { return awaited[key] }) {
			for _, key := range sample.Drawn {
				drawn[key] = true
			}
		}
	}
	return drawn
}

// Run is the run under review.
func (v *Review) Run() *run.Run { return v.run }
