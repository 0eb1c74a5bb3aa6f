package store

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// losses keeps the sums that LiveLoss last gave, so that a look reads only the losses that are new.
type losses struct {
	mu sync.Mutex
	// since has a sum for each start, in Unix microseconds: the window's, and that of a rollout's stage.
	since map[int64]lossSum
}

// mostLossSums is how many starts are remembered. The window's keeps moving on.
const mostLossSums = 8

type lossSum struct {
	total record.Source
	// rows is how many were added up, and oldest is when the first was stored. Pruning changes that.
	rows   int64
	oldest time.Time
}

func (sum *lossSum) add(loss record.Source) {
	const enoughExamples = 20
	sum.rows++
	sum.total.Rejected += loss.Rejected
	sum.total.Dropped += loss.Dropped
	for _, doubt := range loss.Doubts {
		sum.total.Doubt(doubt)
	}
	if len(sum.total.Rejects) < enoughExamples {
		sum.total.Rejects = append(sum.total.Rejects, loss.Rejects...)
	}
}

// AddLoss notes live records that were rejected or dropped, within a Write.
func (s *Store) AddLoss(source record.Source) error {
	const noFirstSlot = -1 // so that no reading of a file replaces it
	rows := s.conn.Appender("sources")
	rows.Text(record.LiveSource).Int(noFirstSlot).Time(time.Now()).Time(time.Time{}).Text(toJSON(source))
	return errors.Join(rows.End(), rows.Flush())
}

// LiveLoss adds up what was lost of the live traffic since a time. It makes a Read of its own.
func (s *Store) LiveLoss(since time.Time) (record.Source, error) {
	s.losses.mu.Lock()
	defer s.losses.mu.Unlock()
	sum := s.losses.since[since.UnixMicro()]
	if err := s.Read(func() error { return s.addNewLosses(&sum, since) }); err != nil {
		return record.Source{}, err
	}
	if s.losses.since == nil || len(s.losses.since) >= mostLossSums {
		s.losses.since = map[int64]lossSum{}
	}
	s.losses.since[since.UnixMicro()] = sum

	total := sum.total
	total.Name, total.Doubts, total.Rejects = record.LiveSource, slices.Clone(total.Doubts), slices.Clone(total.Rejects)
	return total, nil
}

func (s *Store) addNewLosses(sum *lossSum, since time.Time) error {
	var stored lossSum
	err := s.conn.Each(func(row *duck.Row) error {
		stored.rows, stored.oldest = row.Int(), row.Time()
		return nil
	}, sql("count_live_sources"), since, record.LiveSource)
	if err != nil {
		return err
	}
	if !stored.oldest.Equal(sum.oldest) || stored.rows < sum.rows {
		*sum = lossSum{oldest: stored.oldest}
	}
	if stored.rows == sum.rows {
		return nil
	}
	news, err := s.readSources(sql("read_live_sources"), since, record.LiveSource, sum.rows)
	for _, loss := range news {
		sum.add(loss)
	}
	return err
}
