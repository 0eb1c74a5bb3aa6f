package live

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// In format 1, acknowledged calls went straight to the workers' stream and were stored from there. Only this file
// knows that format. Its messages come before all others in that stream, and in each partition's log.
const (
	oldFormat = "1"
	// storedHeader marks calls that were sent from the data folder.
	storedHeader = "Woulddeny-Stored"
)

// migrate stores the calls that wait in format 1, and then removes all messages of that format. It can be cut short
// anywhere. It must end before the stages start, which then find those calls undecided.
func (s *Service) migrate(ctx context.Context) error {
	// The log has only the state and decisions of a run that another has taken over from.
	for partition := range s.streams.Partitions {
		subject := stream.LogSubject + strconv.Itoa(partition)
		last, err := eachOld(ctx, s.streams.Log, subject, func(*jetstream.RawStreamMsg) error { return nil })
		if err != nil {
			return err
		}
		if err := purge(ctx, s.streams.Log, subject, new(uint64), last); err != nil {
			return err
		}
	}
	if waiting, err := awaitsMigration(ctx, s.streams); !waiting {
		return err
	}
	last, err := store.Get(ctx, s.folder.Folder, func(db *store.Store) (uint64, error) { return s.storeOld(ctx, db) })
	if err != nil {
		return err
	}
	return s.streams.Calls.Purge(ctx, jetstream.WithPurgeSequence(last+1))
}

// storeOld commits calls together with their position, and returns that of the last message in format 1.
func (s *Service) storeOld(ctx context.Context, db *store.Store) (uint64, error) {
	const bytesPerCommit = 16 << 20
	name := s.streams.Epoch + "/calls"
	stored, err := db.Position(name)
	if err := errors.Join(err, db.IndexCalls()); err != nil {
		return 0, err
	}
	var batch []byte
	commit := func(position uint64) error {
		records, err := record.Decode(batch)
		if err != nil || len(records) == 0 {
			return err
		}
		batch = nil
		return db.Write(func() error {
			if _, err := (&intake{Service: s, db: db}).addCalls(records); err != nil {
				return err
			}
			return db.SavePosition(name, position)
		})
	}
	last, err := eachOld(ctx, s.streams.Calls, stream.CallsSubject+"*", func(raw *jetstream.RawStreamMsg) error {
		if raw.Sequence <= stored || raw.Header.Get(storedHeader) == "true" {
			return nil
		}
		body, err := s.streams.UnwrapFormat(ctx, oldFormat, raw.Header, raw.Data)
		batch = append(batch, body...)
		if err != nil || len(batch) < bytesPerCommit {
			return err
		}
		return commit(raw.Sequence)
	})
	if err != nil {
		return 0, err
	}
	return last, commit(last)
}

// awaitsMigration reports whether the workers' stream has calls in format 1.
func awaitsMigration(ctx context.Context, streams *stream.Live) (bool, error) {
	first, err := nextOld(ctx, streams.Calls, stream.CallsSubject+"*", 0)
	return first != nil, err
}

// eachOld visits a subject's messages in format 1, and returns the position of the last.
func eachOld(
	ctx context.Context, source jetstream.Stream, subject string, visit func(*jetstream.RawStreamMsg) error,
) (last uint64, _ error) {
	for {
		raw, err := nextOld(ctx, source, subject, last)
		if raw == nil {
			return last, err
		}
		if err := visit(raw); err != nil {
			return 0, err
		}
		last = raw.Sequence
	}
}

// nextOld gives nil unless the subject's next message is in format 1.
func nextOld(
	ctx context.Context, source jetstream.Stream, subject string, after uint64,
) (*jetstream.RawStreamMsg, error) {
	raw, err := source.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil || raw.Header.Get(stream.FormatHeader) != oldFormat {
		return nil, err
	}
	return raw, nil
}
