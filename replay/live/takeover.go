package live

import (
	"context"
	"errors"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// takeOver finds the calls that an earlier process acknowledged and left waiting.
func (s *Service) takeOver(ctx context.Context) error {
	if err := s.takeOverSpans(ctx); err != nil {
		return err
	}
	state, err := s.streams.State(ctx, s.streams.Arrivals)
	if state.Msgs > 0 {
		s.waitingAtStart = state.LastSeq
	}
	return err
}

// Waiting reports whether the streams of a serve that has stopped hold anything that the data folder lacks.
func Waiting(ctx context.Context, streams *stream.Live, db *store.Store) (bool, error) {
	stored, storedErr := db.Position(arrivalsPosition(streams))
	arrivals, arrivalsErr := streams.State(ctx, streams.Arrivals)
	inbox, inboxErr := streams.State(ctx, streams.Inbox)
	spans, spansErr := rememberedSpans(ctx, streams)
	waiting := arrivals.Msgs > 0 && arrivals.LastSeq > stored || inbox.Msgs > 0 || spans != nil && spans.Waiting()
	unmigrated, oldErr := awaitsMigration(ctx, streams)
	return waiting || unmigrated, errors.Join(storedErr, arrivalsErr, inboxErr, spansErr, oldErr)
}
