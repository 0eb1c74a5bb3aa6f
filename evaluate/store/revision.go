package store

import (
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Revision counts the changes to a data folder, by any process. Whatever was worked out at one revision holds for as
// long as that lasts, so nothing needs to know what else could make it stale.
type Revision struct {
	// Writes counts them all. Amendments leaves out those made with [Store.Append].
	Writes, Amendments int64
}

// Of is the count that a run's verdict goes by. The macro revision_of says the same in SQL.
func (v Revision) Of(r *run.Run) int64 {
	if r.Live && r.Stale == "" {
		return v.Writes
	}
	return v.Amendments
}

// Revision is the present one.
func (s *Store) Revision() (v Revision, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		v = Revision{Writes: row.Int(), Amendments: row.Int()}
		return nil
	}, sql("read_revision"))
	return v, err
}

// Write makes all of do's changes or none, while nothing else writes, and raises the revision.
func (s *Store) Write(do func() error) error { return s.write(true, do) }

// Append is Write for changes that only add calls, decisions or a run. A finished run has the records that it judged,
// so its verdict need not be worked out again after each check or import.
func (s *Store) Append(do func() error) error { return s.write(false, do) }

// write tells the folder's watchers before it returns. It does so after a failure too, when a second look merely
// finds nothing.
func (s *Store) write(amends bool, do func() error) error {
	s.amends = amends
	err := s.conn.Write(func() error {
		if err := do(); err != nil {
			return err
		}
		var amendments int64
		if s.amends {
			amendments = 1
		}
		return s.conn.Exec(sql("raise_revision"), amendments)
	})
	s.feed.publish(s.written)
	s.written = written{}
	return err
}
