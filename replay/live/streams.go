package live

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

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
		if err == nil {
			_, err = s.inboxState(asking)
		}
		var deleted *stream.DeletedError
		if !errors.As(err, &deleted) {
			return err
		}
		if !counted {
			if err := s.countLost(ctx, deleted); err != nil {
				return err
			}
			counted = true
		}
		s.StartAgain(deleted.Error())
		return deleted
	}
}

// countLost keeps later verdicts from passing over what was acknowledged and will never be stored.
// It counts messages, each of which held a call or more.
func (s *Service) countLost(ctx context.Context, deleted *stream.DeletedError) error {
	inboxGone, inboxErr := s.isGone(ctx, s.streams.Inbox)
	spansGone, spansErr := s.isGone(ctx, s.streams.Spans)
	if err := errors.Join(inboxErr, spansErr); err != nil {
		return err
	}
	var lost uint64
	if inboxGone {
		lost += s.inboxBacklog.waiting()
	}
	if _, waiting := s.spans.state(); waiting && spansGone {
		lost++
	}
	return s.folder.With(ctx, func(db *store.Store) error {
		return db.Write(func() error {
			stored, err := db.Position(arrivalsPosition(s.streams))
			dropped := lost
			if deleted.LostArrivals() {
				dropped += max(s.lastAcknowledged.Load(), s.waitingAtStart, stored) - stored
			}
			if err != nil || dropped == 0 {
				return err
			}
			return db.AddLoss(record.Source{Name: record.LiveSource, Dropped: int64(dropped)})
		})
	})
}

func (s *Service) isGone(ctx context.Context, of jetstream.Stream) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := s.streams.State(ctx, of)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return true, nil
	}
	return false, err
}
