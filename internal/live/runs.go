package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/store"
	"github.com/woulddeny/woulddeny/internal/worker"
)

// plan loads the policy and thresholds files as they are now. It gives nil if there are no candidates.
func (s *Service) plan() (*run.Run, error) {
	if len(s.Plan.Candidates) == 0 {
		return nil, nil
	}
	r, err := s.Plan.Run()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.Subjects, func(subject *run.Subject) bool { return subject.Command != "" }) {
		return nil, errors.New("serve does not run external engines; judge the stored traffic with `woulddeny check --candidate exec:…`")
	}
	r.Live, r.SessionIdle, r.Sources = true, s.SessionIdle, nil
	return r, nil
}

// question is equal for two runs that ask the same.
func question(r *run.Run) string {
	parts := []any{r.Mode, r.Thresholds}
	for _, subject := range r.Subjects {
		parts = append(parts, subject.Role, subject.Name, subject.Digest)
	}
	text, _ := json.Marshal(parts) // plain strings and finite numbers
	return string(text)
}

// followPlan starts a new run if the files have changed. At the start it takes up the last run, if they have not.
func (s *Service) followPlan(ctx context.Context) error {
	wanted, err := s.plan()
	if current := s.current.Load(); err != nil || wanted == nil || current != nil && question(current) == question(wanted) {
		return err
	}
	// The change takes its turn among the shipments, so that every call belongs to one run.
	done := make(chan error, 1)
	select {
	case s.switches <- func() { done <- s.Folder.With(ctx, func(db *store.Store) error { return s.switchTo(ctx, db, wanted) }) }:
		return <-done
	case <-ctx.Done():
		return ctx.Err()
	}
}

// retireRuns ends the live runs when serve only records: they will miss its calls.
func retireRuns(db *store.Store) error {
	runs, err := db.Runs()
	for _, old := range runs {
		if old.Live && old.Stale == "" {
			old.Stale = "serve has since recorded calls without a candidate"
			err = errors.Join(err, db.UpdateRun(old.Run))
		}
	}
	return err
}

func (s *Service) switchTo(ctx context.Context, db *store.Store, r *run.Run) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.current.Store(nil) // should this fail, calls are only recorded, and the next try replays them
	runs, err := db.Runs()
	if err != nil {
		return err
	}
	for _, old := range runs {
		if !old.Live || old.Stale != "" {
			continue
		}
		if old.Epoch == s.streams.Epoch && question(old.Run) == question(r) {
			s.Log.Info("resuming", "run", old.ID)
			err := old.Restore()
			if err == nil {
				s.current.Store(old.Run)
			}
			return err
		}
		if old.Stale = "the policies or thresholds have changed since; run " + r.ID + " has taken over"; err == nil {
			err = db.UpdateRun(old.Run)
		}
	}
	s.latest.Store(nil)
	if err = errors.Join(err, s.begin(ctx, db, r)); err == nil {
		s.Log.Info("started", "run", r.ID)
		s.current.Store(r)
	}
	return err
}

// begin replays the window's stored sessions first, so that those under way are judged whole.
// Only then does the run get its epoch: one that was cut short in this is never taken up again.
func (s *Service) begin(ctx context.Context, db *store.Store, r *run.Run) error {
	for s.stored.Load() < s.shipped.Load() && ctx.Err() == nil {
		Sleep(ctx, 50*time.Millisecond)
	}
	r.Blockers = []string{"the run is still replaying earlier traffic"}
	description, err := json.Marshal(r)
	if err == nil {
		_, err = s.streams.Store.Put(ctx, worker.RunKey(r.ID), description)
	}
	if err == nil {
		err = db.Write(func() error { return errors.Join(db.NumberRun(r), db.AddRun(r)) })
	}
	if err != nil {
		return err
	}
	out := s.newBatches(r, true)
	err = db.LiveCalls(s.windowStart(), func(call *record.Record) error {
		if out.add(call); out.size < 4<<20 {
			return nil
		}
		// Unlike a sender, this can wait for room in the stream.
		for ctx.Err() == nil && s.backlog(ctx) > s.MaxBacklog/2 {
			Sleep(ctx, 200*time.Millisecond)
		}
		return out.flush(ctx)
	})
	if err = cmp.Or(err, out.flush(ctx)); err != nil {
		return err
	}
	r.Epoch, r.Backfilled = s.streams.Epoch, s.shipped.Load()
	return db.UpdateRun(r)
}

func (s *Service) backlog(ctx context.Context) int64 {
	calls, err := s.Bus.JS.Stream(ctx, s.streams.Calls.CachedInfo().Config.Name)
	if err != nil {
		return 0 // the publish that follows reports it
	}
	return int64(calls.CachedInfo().State.Bytes)
}

// windowStart moves in steps of a quarter of the window. Between steps the
// sample only grows, which is what the sequential bounds assume.
func (s *Service) windowStart() time.Time {
	return time.Now().Add(-s.Window).Truncate(s.Window / 4).UTC()
}
