package live

import (
	"context"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Session reads the live calls of a session, in order. They include all that an earlier process acknowledged, and if
// fresh, all that this one has.
func (s *Service) Session(ctx context.Context, name string, fresh bool) (calls []toolcall.Call, err error) {
	position := s.waitingAtStart
	if fresh {
		position = max(position, s.lastAcknowledged.Load())
	}
	err = s.folder.With(ctx, func(db *store.Store) error {
		if err := s.awaitStored(ctx, db, position); err != nil {
			return err
		}
		return db.LiveSessions([]int64{record.SessionGroup(name)}, func(r *record.Record) error {
			calls = append(calls, r.Call)
			return nil
		})
	})
	return calls, err
}

func (s *Service) awaitStored(ctx context.Context, db *store.Store, position uint64) error {
	for s.Decided() < position {
		stored, err := db.Position(arrivalsPosition(s.streams))
		if err != nil || stored >= position {
			return err
		}
		stream.Sleep(ctx, pollInterval)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
