package store

import (
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// AddSample stores a population of calls, of which the first size were drawn at random.
func (s *Store) AddSample(r *run.Run, keys []int64, size int) error {
	return s.Write(func() error {
		sample, err := s.conn.Int(sql("next_batch"))
		rows := s.conn.Appender("sample_rows")
		for i, key := range keys {
			err = errors.Join(err, rows.Int(sample, r.Number, key).Bool(new(i < size)).End())
		}
		return errors.Join(err, rows.Flush())
	})
}

func (s *Store) samples(r *run.Run) ([]decided.Sample, error) {
	var samples []decided.Sample
	var lastNumber int64
	err := s.conn.Each(func(row *duck.Row) error {
		number, key, drawn := row.Int(), row.Int(), row.Int() != 0
		if number != lastNumber {
			samples = append(samples, decided.Sample{})
			lastNumber = number
		}
		sample := &samples[len(samples)-1]
		if drawn {
			sample.Drawn = append(sample.Drawn, key)
		} else {
			sample.Rest = append(sample.Rest, key)
		}
		return nil
	}, sql("read_samples"), r.Number)
	return samples, err
}

// Undo takes back a batch of lasting labels, or with 0 the latest. It reports whether there was one.
func (s *Store) Undo(batch int64) (undone bool, err error) {
	err = s.Write(func() (err error) {
		if batch == 0 {
			batch, err = s.conn.Int(sql("last_batch"))
		}
		return errors.Join(err, s.conn.Exec(sql("undo_batch"), batch))
	})
	return batch != 0, err
}

// Reviewed is a lasting label with the names of its call.
type Reviewed struct {
	Key int64
	// Named says that ID, Session and Tool fit no other call.
	Named             bool
	ID, Session, Tool string
	Label
	Time time.Time
}

// Reviewed reads the lasting labels in traffic order.
func (s *Store) Reviewed(each func(Reviewed) error) error {
	return s.conn.Each(func(row *duck.Row) error {
		return each(Reviewed{
			Key: row.Int(), Named: row.Int() != 0, ID: row.Text(), Session: row.Text(), Tool: row.Text(),
			Label: Label{Label: row.Text(), Source: row.Text()}, Time: row.Time(),
		})
	}, sql("export_labels"))
}

// Matched reads, without their results, the calls in whose arguments a subject's rules found something.
func (s *Store) Matched(r *run.Run, subject int, each func(*record.Record)) error {
	return s.conn.Each(func(row *duck.Row) error {
		each(new(scanRecord(row)))
		return nil
	}, sql("read_denied"), r.Number, subject)
}
