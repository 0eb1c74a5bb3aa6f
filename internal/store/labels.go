package store

import (
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/internal/run"
)

// EveryRun is the scope of labels that outlive the run in which they were given.
const EveryRun = 0

// Label is a call's label, and who or what gave it.
type Label struct{ Label, Source string }

// AddLabels stores labels by call key, for one run or for EveryRun, within a Write.
func (s *Store) AddLabels(scope int64, labels map[int64]Label) (batch int64, err error) {
	if batch, err = s.conn.Int(sql("next_batch")); err != nil {
		return 0, err
	}
	rows, now := s.conn.Appender("label_rows"), time.Now()
	for key, label := range labels {
		err = errors.Join(err, rows.Int(batch, scope, key).Time(now).Text(label.Label, label.Source).End())
	}
	return batch, errors.Join(err, rows.Flush())
}

// LabelsMark changes whenever the labels that a run can see do.
func (s *Store) LabelsMark(r *run.Run) (int64, error) {
	return s.conn.Int(sql("labels_mark"), r.Number)
}
