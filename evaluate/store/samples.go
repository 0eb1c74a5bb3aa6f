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
func (s *Store) AddSample(r *run.Run, source string, keys []int64, size int) error {
	return s.Write(func() error {
		sample, err := s.conn.Int(sql("next_batch"))
		rows := s.conn.Appender("sample_rows")
		for i, key := range keys {
			err = errors.Join(err, rows.Int(sample, r.Number, key).Bool(new(i < size)).End())
		}
		if err := errors.Join(err, rows.Flush()); err != nil {
			return err
		}
		return s.conn.Exec(sql("add_step"), sample, r.Number, true, time.Now(), source)
	})
}

// samples has an empty one for each draw that was cancelled.
func (s *Store) samples(r *run.Run) ([]decided.Sample, error) {
	var samples []decided.Sample
	var lastNumber int64
	err := s.conn.Each(func(row *duck.Row) error {
		if number := row.Int(); number != lastNumber {
			samples = append(samples, decided.Sample{})
			lastNumber = number
		}
		if row.IsNull() {
			return nil
		}
		sample, key, drawn := &samples[len(samples)-1], row.Int(), row.Int() != 0
		if drawn {
			sample.Drawn = append(sample.Drawn, key)
		} else {
			sample.Rest = append(sample.Rest, key)
		}
		return nil
	}, sql("read_samples"), r.Number)
	return samples, err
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
