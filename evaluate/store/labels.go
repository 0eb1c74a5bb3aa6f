package store

import (
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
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

// Labels is the label that a run sees on each call that has been given one, by key, and the run's random samples.
func (s *Store) Labels(r *run.Run) (map[int64]decided.Label, []decided.Sample, error) {
	labels, err := s.LabelsIn(r.Number)
	if err != nil {
		return nil, nil, err
	}
	samples, err := s.samples(r)
	return labels, samples, err
}

// LabelsIn gives the labels of one run, which include the lasting ones, or those of EveryRun.
func (s *Store) LabelsIn(scope int64) (map[int64]decided.Label, error) {
	labels := map[int64]decided.Label{}
	err := s.conn.Each(func(row *duck.Row) error {
		key := row.Int()
		labels[key] = decided.LabelOf(row.Text())
		return nil
	}, sql("read_labels"), scope)
	return labels, err
}

// Suspect reads, without their results, the records ever stored of calls that were stopped or denied
// live, or that any run sees as harmful. The last come with that label.
func (s *Store) Suspect(each func(*record.Record)) error {
	return s.conn.Each(func(row *duck.Row) error {
		each(new(scanRecord(row)))
		return nil
	}, sql("read_suspect"))
}
