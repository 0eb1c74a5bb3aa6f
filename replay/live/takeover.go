package live

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// takeOver finds the calls that an earlier process acknowledged and left waiting.
func (s *Service) takeOver(ctx context.Context) error {
	if err := s.folder.With(ctx, func(db *store.Store) error { return s.adoptFirstFormat(ctx, db) }); err != nil {
		return err
	}
	if err := s.takeOverSpans(ctx); err != nil {
		return err
	}
	state, err := s.streams.State(ctx, s.streams.Arrivals)
	if state.Msgs > 0 {
		s.waitingAtStart = state.LastSeq
	}
	return err
}

// adoptFirstFormat turns into arrivals the calls that wait in format 1, in which they went straight to their
// partitions and were stored from there. If it is cut short, it starts again: a repeated record makes no second call.
func (s *Service) adoptFirstFormat(ctx context.Context, db *store.Store) error {
	name := s.streams.Epoch + "/calls"
	start, err := db.Position(name)
	if err != nil {
		return err
	}
	position := start
	for {
		raw, err := s.streams.Calls.GetMsg(ctx, position+1, jetstream.WithGetMsgSubject(stream.CallsSubject+"*"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
		if err != nil {
			return err
		}
		if !stream.InFirstFormat(raw.Header) {
			break
		}
		if err := s.adopt(ctx, raw); err != nil {
			return err
		}
		position = raw.Sequence
	}
	if position == start {
		return nil
	}
	return db.Write(func() error { return db.SavePosition(name, position) })
}

func (s *Service) adopt(ctx context.Context, raw *jetstream.RawStreamMsg) error {
	if raw.Header.Get(stream.StoredHeader) == "true" {
		return nil
	}
	batch, err := s.streams.Unwrap(ctx, raw.Header, raw.Data)
	if err != nil {
		return err
	}
	// The stream of arrivals empties as these are decided.
	return stream.Retry(ctx, func(err error) { s.trouble("taking over the waiting calls", err) }, func() error {
		return s.publishArrival(ctx, callsArrival, batch)
	})
}

// Waiting reports whether the streams of a serve that has stopped hold anything that the data folder lacks.
func Waiting(ctx context.Context, streams *stream.Live, db *store.Store) (bool, error) {
	stored, storedErr := db.Position(arrivalsPosition(streams))
	arrivals, arrivalsErr := streams.State(ctx, streams.Arrivals)
	inbox, inboxErr := streams.State(ctx, streams.Inbox)
	spans, spansErr := rememberedSpans(ctx, streams)
	waiting := arrivals.Msgs > 0 && arrivals.LastSeq > stored || inbox.Msgs > 0 || spans != nil && spans.Waiting()
	return waiting, errors.Join(storedErr, arrivalsErr, inboxErr, spansErr)
}
