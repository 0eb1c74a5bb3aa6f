package store

import (
	"encoding/json"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Rollouts lists every rollout that was saved, the earliest first.
func (s *Store) Rollouts() (all []report.Rollout, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		var r report.Rollout
		err := json.Unmarshal([]byte(row.Text()), &r)
		all = append(all, r)
		return err
	}, sql("read_rollouts"))
	return all, err
}

// SaveRollout replaces what was saved of the same start.
func (s *Store) SaveRollout(r report.Rollout) error {
	return s.Write(func() error { return s.conn.Exec(sql("save_rollout"), r.Name, r.Started, toJSON(r)) })
}
