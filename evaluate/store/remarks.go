package store

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Remarks lists the accepted findings and the rollbacks, oldest first.
func (s *Store) Remarks() (all run.Remarks, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		a := run.Acceptance{ID: row.Text(), Time: row.Time(), Who: row.Text(), Why: row.Text()}
		all.Acceptances = append(all.Acceptances, a)
		return nil
	}, sql("read_acceptances"))
	if err != nil {
		return all, err
	}
	all.Rollbacks, err = s.rollbacks()
	return all, err
}

func (s *Store) rollbacks() (all []run.Rollback, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		r := run.Rollback{Digest: row.Text(), Time: row.Time(), Reason: row.Text(), Lifted: *row.MaybeBool()}
		agents, except := []byte(row.Text()), []byte(row.Text())
		err := errors.Join(json.Unmarshal(agents, &r.Agents), json.Unmarshal(except, &r.Except))
		all = append(all, r)
		return err
	}, sql("read_rollbacks"))
	return all, err
}

// SaveRollbacks stores those that are new or have changed, and writes nothing if there are none.
func (s *Store) SaveRollbacks(all []run.Rollback) error {
	stored, err := s.rollbacks()
	for _, r := range all {
		r.Time = r.Time.Truncate(time.Microsecond)
		isStored := func(old run.Rollback) bool {
			return old.Digest == r.Digest && old.Time.Equal(r.Time) && old.Equal(r.Scope) &&
				(old.Lifted || !r.Lifted)
		}
		if err == nil && !slices.ContainsFunc(stored, isStored) {
			agents, _ := json.Marshal(r.Agents) // plain strings
			except, _ := json.Marshal(r.Except)
			err = s.Write(func() error {
				return s.conn.Exec(sql("save_rollback"), r.Digest, r.Time, string(agents), string(except),
					r.Reason, r.Lifted)
			})
		}
	}
	return err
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
