package live

import (
	"context"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

const stoppedEarly = "serve was stopped while acknowledged calls were waiting to be judged; " +
	"start it again to judge them"

// saveVerdicts returns the step that keeps the data folder's copy of the verdict current. It is apart from the
// looks, since it waits while another command writes.
func (s *Service) saveVerdicts() func(context.Context) error {
	var saved *look
	return func(ctx context.Context) error {
		s.saving.Lock()
		defer s.saving.Unlock()
		v := s.lastLook()
		if v == nil || v == saved {
			return nil
		}
		if err := s.save(ctx, v.run, v); err != nil {
			return err
		}
		saved = v
		return nil
	}
}

// closeRun saves the last verdict as final, once the stages have stopped. If it does not get that far, the run stays
// open, and whoever next takes the data folder finds it interrupted.
func (s *Service) closeRun(ctx context.Context) error {
	v := s.lastLook()
	if v == nil {
		return nil
	}
	v = s.unlessTroubled(v)
	state := run.Closed
	if !s.coversAll(ctx, v) {
		v, state = v.blocked(stoppedEarly), run.Interrupted
	}
	r := *v.run
	r.State = state
	ctx, cancel := context.WithTimeout(ctx, coverTimeout)
	defer cancel()
	return s.save(ctx, &r, v)
}

// coversAll waits only for NATS to answer, since nothing moves any more.
func (s *Service) coversAll(ctx context.Context, v *look) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	position, err := s.acknowledged(ctx)
	return err == nil && v.run.Position >= position
}

func (s *Service) save(ctx context.Context, r *run.Run, v *look) error {
	return s.folder.With(ctx, func(db *store.Store) error { return db.SaveLook(r, v.result, v.revision) })
}
