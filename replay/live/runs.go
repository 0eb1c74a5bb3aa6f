package live

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/replay/worker"
)

const stillReplaying = "the run is still replaying earlier traffic"

// Current is the run that new calls are for, or nil.
func (s *Service) Current() *run.Run { return s.current.Load() }

// idOf is empty for no run.
func idOf(r *run.Run) string {
	if r == nil {
		return ""
	}
	return r.ID
}

// plan loads the policy and thresholds files as they are now. It gives nil if there are no candidates.
func (s *Service) plan() (*run.Run, error) {
	if !s.Judges() {
		return nil, nil
	}
	r, err := s.options.Plan.Run()
	if err != nil {
		return nil, err
	}
	r.Live, r.SessionIdle = true, s.options.SessionIdle
	return r, refuseKeptHistory(r)
}

// question is equal for two runs that ask the same. Prices are no part of it, since they change no decision.
func question(r *run.Run) string {
	parts := []any{r.Mode, r.Thresholds, r.Drills, r.WithoutPayloads}
	for _, subject := range r.Subjects {
		parts = append(parts, subject.Role, subject.Name, subject.Digest)
	}
	text, _ := json.Marshal(parts) // plain strings and finite numbers
	return string(text)
}

// followPlan starts a new run if the files have changed. At the start it takes up the last run, if they have not.
func (s *Service) followPlan(ctx context.Context) error {
	wanted, err := s.plan()
	if err != nil || wanted == nil {
		return err
	}
	var renewal *worker.Renewal
	if current := s.current.Load(); current != nil && question(current) == question(wanted) {
		if !current.SamePrices(wanted.PriceList) {
			return s.reprice(ctx, *current, wanted.PriceList)
		}
		if renewal, err = worker.AskedRenewal(ctx, s.streams, current); renewal == nil || err != nil {
			return err
		}
		for _, subject := range wanted.Subjects {
			subject.Terms = renewal.Terms[subject.Digest]
		}
	}

	s.saving.Lock()
	defer s.saving.Unlock()
	return s.folder.With(ctx, func(db *store.Store) error {
		r, err := s.resumeOrBegin(ctx, db, wanted, renewal)
		if err != nil {
			return err
		}
		s.current.Store(r)
		s.wakeIntake()
		return nil
	})
}

// reprice goes on with the same run, since a new one would lack the samples that people have labelled.
func (s *Service) reprice(ctx context.Context, r run.Run, prices run.PriceList) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	r.PriceList = prices
	return s.folder.With(ctx, func(db *store.Store) error {
		if err := db.Write(func() error { return db.UpdateRun(&r) }); err != nil {
			return err
		}
		s.current.Store(&r)
		return nil
	})
}

func (s *Service) resumeOrBegin(
	ctx context.Context, db *store.Store, wanted *run.Run, renewal *worker.Renewal,
) (*run.Run, error) {
	wanted.Epoch = s.streams.Epoch + "+" + s.streams.ArrivalsEpoch
	earlier, err := db.LiveRuns()
	if err != nil {
		return nil, err
	}
	reason := "the policies or thresholds have changed since"
	for _, old := range earlier {
		if question(old) != question(wanted) {
			continue
		}
		if wanted.HasEngine() {
			reason = "serve has started again, and an external engine cannot take up where it was"
			continue
		}
		if old.Epoch == wanted.Epoch {
			s.log.Info("resuming", "run", old.ID)
			old.PriceList, old.Command = wanted.PriceList, wanted.Command
			return old, reopen(db, old)
		}
		reason = "serve has been upgraded or given new streams since"
	}
	if renewal != nil {
		reason = renewal.Reason
	}

	wanted.State, wanted.Blockers = run.Serving, []string{stillReplaying}
	if err := worker.Announce(ctx, s.streams, wanted); err != nil {
		return nil, err
	}
	if err := retireRuns(db, reason+"; run "+wanted.ID+" has taken over"); err != nil {
		return nil, err
	}
	err = db.Write(func() error {
		if err := db.NumberRun(wanted); err != nil {
			return err
		}
		return db.AddRun(wanted)
	})
	if err != nil {
		return nil, err
	}
	s.log.Info("started", "run", wanted.ID)
	return wanted, nil
}

// reopen must succeed before a call is acknowledged, or a kill would leave a verdict that looks final.
func reopen(db *store.Store, r *run.Run) error {
	if err := r.Restore(); err != nil {
		return err
	}
	r.State, r.Blockers = run.Serving, []string{stillReplaying}
	return db.Write(func() error { return db.UpdateRun(r) })
}

// retireRuns ends the live runs, which will miss the calls to come.
func retireRuns(db *store.Store, reason string) error {
	return db.Write(func() error {
		runs, err := db.LiveRuns()
		for _, old := range runs {
			old.Stale = reason
			err = errors.Join(err, db.UpdateRun(old))
		}
		return err
	})
}

// windowStart moves in steps of a quarter of the window. Between steps the
// sample only grows, which is what the sequential bounds assume.
func (s *Service) windowStart() time.Time {
	return time.Now().Add(-s.options.Window).Truncate(s.options.Window / 4).UTC()
}
