package live

import (
	"context"
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// watchStreams returns the step that has serve start again when a stream is gone.
func (s *Service) watchStreams() func(context.Context) error {
	var counted bool
	return func(ctx context.Context) error {
		asking, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		err := s.streams.Verify(asking)
		var deleted *stream.DeletedError
		if !errors.As(err, &deleted) {
			return err
		}
		if deleted.LostArrivals() && !counted {
			if err := s.folder.With(ctx, s.countLostArrivals); err != nil {
				return err
			}
			counted = true
		}
		s.StartAgain(deleted.Error())
		return deleted
	}
}

// countLostArrivals keeps later verdicts from passing over what was acknowledged and will never be stored.
func (s *Service) countLostArrivals(db *store.Store) error {
	return db.Write(func() error {
		stored, err := db.Position(arrivalsPosition(s.streams))
		acknowledged := max(s.lastAcknowledged.Load(), s.waitingAtStart)
		if err != nil || acknowledged <= stored {
			return err
		}
		// Each message held a call or more.
		return db.AddLoss(record.Source{Name: record.LiveSource, Dropped: int64(acknowledged - stored)})
	})
}
