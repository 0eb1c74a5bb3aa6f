package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/running"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	// lookInterval is the least time between two looks, unless somebody is waiting for one.
	lookInterval = 200 * time.Millisecond
	// longestRest bounds the rest after a look. A look costs what is new, so a long rest only makes the next one slow.
	longestRest = 200 * time.Millisecond
)

// A look is the verdict as it was worked out once. It is not changed once it is published.
type look struct {
	// run is as it was judged: with the look's window, position and blockers.
	run    *run.Run
	result *report.Result
	// revision is the folder's when the look began, and lastSeq the last record that it covers.
	revision store.Revision
	lastSeq  int64
	// inputs is equal for two looks that must come to the same.
	inputs string
}

// Latest is the verdict as last worked out, or nil. It may lack calls that have been acknowledged, so only
// [Service.Covering] may give a go to someone who acts on it.
func (s *Service) Latest() *report.Result {
	v := s.lastLook()
	if v == nil {
		return nil
	}
	return s.unlessTroubled(v).result
}

// lastLook is the last one of the current run at its current prices, or nil.
func (s *Service) lastLook() *look {
	v, current := s.latest.Load(), s.current.Load()
	if v == nil || v.run.ID != current.ID || !v.run.SamePrices(current.PriceList) {
		return nil
	}
	return v
}

// unlessTroubled does not trust a go while something is wrong.
func (s *Service) unlessTroubled(v *look) *look {
	if troubles := s.Troubles(); len(troubles) > 0 {
		return v.blocked(troubles[0])
	}
	return v
}

// blocked is a copy that is no go, for the given reason.
func (v *look) blocked(reason string) *look {
	if slices.Contains(v.run.Blockers, reason) {
		return v
	}
	r := *v.run
	r.Blockers = append([]string{reason}, r.Blockers...)
	blocked := *v
	blocked.run, blocked.result = &r, report.Standing(v.result, []string{reason}, nil)
	return &blocked
}

// JudgeStage judges the current run as a stage of a rollout sees it: r has that stage's thresholds and start.
// Nothing is saved. Each rollout needs a tally of its own.
func (s *Service) JudgeStage(
	ctx context.Context, tally *running.Tally, r *run.Run, options report.Options,
) (*report.Result, error) {
	err := s.folder.With(ctx, func(db *store.Store) error { return addLoss(db, r) })
	if err != nil {
		return nil, err
	}
	return tally.Result(ctx, r, options)
}

// keepVerdict looks again and again, and rests after each look however many are waiting.
// A look only reads, so no other writer of the data folder holds it up.
func (s *Service) keepVerdict(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		err := s.takeLook(ctx)
		if ctx.Err() != nil {
			return
		}
		s.trouble(judging, err)
		if err == nil {
			s.lookBegan.Store(&began)
		}

		took := time.Since(began)
		stream.Sleep(ctx, min(took, longestRest))
		select {
		case <-ctx.Done():
		case <-s.lookWanted:
		case <-time.After(lookInterval):
		}
	}
}

// takeLook judges the current run, if anything has changed since the last look.
func (s *Service) takeLook(ctx context.Context) error {
	current := s.current.Load()
	if current == nil {
		return nil
	}
	r, covered := *current, s.progress.lastCovered()
	if covered.run != r.ID {
		covered = milestone{}
	}
	s.backlog.note(s.lastAcknowledged.Load(), covered.arrival, time.Now())
	r.Arrived, r.Position, r.Blockers = s.windowStart(), covered.arrival, s.blockers(current, covered)

	v := &look{run: &r, lastSeq: covered.lastSeq}
	err := s.folder.With(ctx, func(db *store.Store) (err error) {
		v.revision, err = db.Revision()
		return err
	})
	if err != nil {
		return err
	}
	v.inputs = fmt.Sprint(r.ID, v.revision, r.Position, v.lastSeq, r.Arrived, r.Blockers)
	before := s.lastLook()
	if before != nil && before.inputs == v.inputs {
		return nil
	}
	if v.result, err = s.judge(ctx, &r, covered); err != nil {
		return err
	}
	s.latest.Store(v)
	if before == nil || before.result.Verdict != v.result.Verdict {
		s.log.Info("verdict", "run", r.ID, "verdict", v.result.Verdict, "calls", v.result.Traffic.Calls)
	}
	return nil
}

// blockers lists what rules out go, whatever the metrics are.
func (s *Service) blockers(r *run.Run, covered milestone) []string {
	all := slices.DeleteFunc(s.Troubles(), func(trouble string) bool { return strings.HasPrefix(trouble, judging) })
	if stalled := s.Stalled(); stalled != "" && !slices.Contains(all, stalled) {
		all = append(all, stalled)
	}
	if covered.run != r.ID || covered.arrival < s.waitingAtStart {
		all = append(all, stillReplaying)
	}
	return all
}

func (s *Service) judge(ctx context.Context, r *run.Run, covered milestone) (*report.Result, error) {
	err := s.folder.With(ctx, func(db *store.Store) (err error) {
		// The run reconciles: the stored calls are counted apart from their decisions.
		r.Undecided = 0
		if covered.run == r.ID {
			if r.Undecided, err = db.CountUndecided(r, covered.lastSeq); err != nil {
				return err
			}
		}
		return errors.Join(addLoss(db, r), s.inspection.update(ctx, db, r))
	})
	if err != nil {
		return nil, err
	}
	r.Looked = time.Now().UTC()
	return s.tally.Result(ctx, r, report.Options{})
}

// prepareNextWindow starts counting the next window shortly before the present one moves, so that the move does not
// hold up the verdict.
func (s *Service) prepareNextWindow(ctx context.Context) error {
	const longestLead = 15 * time.Minute
	current, step := s.current.Load(), s.options.Window/4
	next := s.windowStart().Add(step)
	if current == nil || time.Until(next.Add(s.options.Window)) > min(step/4, longestLead) {
		return nil
	}
	r := *current
	r.Arrived = next
	return s.tally.Prepare(ctx, &r, report.Options{})
}

// addLoss gives a run, as its one source, the count of the records that were rejected or dropped in its window.
func addLoss(db *store.Store, r *run.Run) error {
	loss, err := db.LiveLoss(r.Arrived)
	r.Sources = []record.Source{loss}
	return err
}
