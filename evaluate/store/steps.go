package store

import (
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Step is one thing that was done in the review of a run: some calls were labelled, or a sample was drawn.
type Step struct {
	Number int64
	IsDraw bool
	// Time and Source are empty for a draw by an earlier release.
	Time   time.Time
	Source string
	// Label is empty for a draw, and where the calls got different ones.
	Label string
	// Calls is how many were labelled or drawn, and Key is that of one of them.
	Calls int
	Key   int64
}

// WhichSteps picks the latest Most of a run's steps. Number and Source narrow them, if they are set.
type WhichSteps struct {
	Most   int
	Number int64
	Source string
}

// Steps lists those that have not been undone, latest first.
func (s *Store) Steps(r *run.Run, which WhichSteps) (all []Step, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		all = append(all, Step{
			Number: row.Int(), IsDraw: row.Int() != 0, Time: row.Time(), Source: row.Text(),
			Label: row.Text(), Calls: int(row.Int()), Key: row.Int(),
		})
		return nil
	}, sql("read_steps"), r.Number, int64(which.Most), which.Number, which.Source)
	return all, err
}

// GiveLabels stores labels for every run, as a step in the review of one.
func (s *Store) GiveLabels(r *run.Run, source string, labels map[int64]Label) (step int64, err error) {
	err = s.Write(func() error {
		if step, err = s.AddLabels(EveryRun, labels); err != nil {
			return err
		}
		return s.conn.Exec(sql("add_step"), step, r.Number, false, time.Now(), source)
	})
	return step, err
}

// Undo takes a step back. Its calls then have the labels that they had without it.
func (s *Store) Undo(step Step) error {
	statement := sql("undo_step")
	if step.IsDraw {
		statement = sql("cancel_draw")
	}
	return s.Write(func() error { return s.conn.Exec(statement, step.Number) })
}
