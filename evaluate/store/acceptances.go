package store

import (
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Acceptances lists the findings that people have accepted, oldest first.
func (s *Store) Acceptances() (all []run.Acceptance, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		all = append(all, run.Acceptance{ID: row.Text(), Time: row.Time(), Who: row.Text(), Why: row.Text()})
		return nil
	}, sql("read_acceptances"))
	return all, err
}

// Accept replaces any earlier acceptance of the same finding.
func (s *Store) Accept(a run.Acceptance) error {
	return s.Write(func() error {
		if err := s.conn.Exec(sql("withdraw_acceptance"), a.ID); err != nil {
			return err
		}
		return s.conn.Exec(sql("add_acceptance"), a.ID, a.Time, a.Who, a.Why)
	})
}

// Withdraw takes an acceptance back.
func (s *Store) Withdraw(id string) error {
	return s.Write(func() error { return s.conn.Exec(sql("withdraw_acceptance"), id) })
}
