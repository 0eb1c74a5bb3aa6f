package live

import (
	"context"
	"sync/atomic"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// storedSessions tells a new session from one that may have stored calls, without asking a database that may be busy.
// It is safe for concurrent use.
type storedSessions struct {
	// bits has one set for each session. They take 8 MiB, and sessions that share one cost only a query.
	bits []atomic.Uint64
	// covers is the last arrival that is stored, and whose sessions are in bits. It is nil until those are filled.
	covers atomic.Pointer[uint64]
}

func newStoredSessions() *storedSessions { return &storedSessions{bits: make([]atomic.Uint64, 1<<20)} }

func (s *storedSessions) bitOf(group int64) (word *atomic.Uint64, mask uint64) {
	return &s.bits[uint64(group)/64%uint64(len(s.bits))], 1 << (uint64(group) % 64)
}

func (s *storedSessions) add(group int64) {
	word, mask := s.bitOf(group)
	word.Or(mask)
}

func (s *storedSessions) mayHave(group int64) bool {
	word, mask := s.bitOf(group)
	return word.Load()&mask != 0
}

// note takes the records of the arrivals up to a position, once they are committed.
func (s *storedSessions) note(records []record.Record, position uint64) {
	for i := range records {
		if records[i].Session != "" {
			s.add(records[i].Group())
		}
	}
	s.covers.Store(&position)
}

func (s *storedSessions) await(ctx context.Context, position uint64) error {
	for ctx.Err() == nil {
		if covered := s.covers.Load(); covered != nil && *covered >= position {
			return nil
		}
		stream.Sleep(ctx, pollInterval)
	}
	return ctx.Err()
}

// Session reads the live calls of a session, in order. They include all that an earlier process acknowledged, and if
// fresh, all that this one has.
func (s *Service) Session(ctx context.Context, name string, fresh bool) (calls []toolcall.Call, err error) {
	position, group := s.waitingAtStart, record.SessionGroup(name)
	if fresh {
		position = max(position, s.lastAcknowledged.Load())
	}
	if err := s.sessions.await(ctx, position); err != nil || !s.sessions.mayHave(group) {
		return nil, err
	}
	err = s.folder.With(ctx, func(db *store.Store) error {
		return db.LiveSessions([]int64{group}, func(r *record.Record) error {
			calls = append(calls, r.Call)
			return nil
		})
	})
	return calls, err
}
