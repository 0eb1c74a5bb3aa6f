package store

import (
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// MayContain reads at least those calls of a run whose arguments or id have a word, which is given in lower case.
// It leaves out their results.
func (s *Store) MayContain(r *run.Run, word string, each func(*record.Record) error) error {
	return s.eachRecord(each, sql("search_calls"), r.Number, word)
}

// UnmaskSession finds the session that is shown under a masked name, or gives "".
func (s *Store) UnmaskSession(masked string) (name string, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		if session := row.Text(); mask.StandsFor(masked, session) {
			name = session
		}
		return nil
	}, sql("find_tagged_sessions"), mask.TagIn(masked))
	return name, err
}
