package store

import (
	"errors"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// DecisionWriter adds a run's decisions within one Write.
type DecisionWriter struct {
	conn           *duck.Conn
	run            int64
	rows, outcomes *duck.Appender
	knownOutcomes  map[int64]bool
	// near has the calls that were decided.
	near near
	// news lists them for the watchers of a live run.
	news *[]int64
}

// NewDecisions starts adding a run's decisions.
func (s *Store) NewDecisions(r *run.Run) *DecisionWriter {
	w := &DecisionWriter{
		conn:          s.conn,
		run:           r.Number,
		rows:          s.conn.Appender("decision_rows"),
		outcomes:      s.conn.Appender("outcomes"),
		knownOutcomes: map[int64]bool{},
		near:          nearSeqs(nil),
	}
	if r.Live {
		w.news = s.written.decided(r.Number)
	}
	return w
}

// AddOutcome gives the JSON of an outcome that decisions name by its id.
func (w *DecisionWriter) AddOutcome(id int64, body string) error {
	if w.knownOutcomes[id] {
		return nil
	}
	w.knownOutcomes[id] = true
	return w.outcomes.Int(id).Text(body).End()
}

// Add appends a decision.
func (w *DecisionWriter) Add(d run.DecisionRow) error {
	w.near.add(d.Seq)
	if w.news != nil {
		*w.news = append(*w.news, d.Seq)
	}
	w.rows.Int(w.run, d.Subject, d.Seq, d.Record, d.Monitor, d.Enforce, d.Nanos, d.WaitNanos)
	return w.rows.Float(&d.MonitorCost).Float(&d.EnforceCost).End()
}

// Finish writes what was added.
func (w *DecisionWriter) Finish() error {
	if err := errors.Join(w.rows.Flush(), w.outcomes.Flush()); err != nil {
		return err
	}
	return w.conn.Exec(sql("drop_repeated_outcomes"))
}

// Settle is Finish for a live run, which decides a call again if it or its session changes.
// The latest decision on the call as it is now replaces the others.
func (w *DecisionWriter) Settle() error {
	if err := w.Finish(); err != nil {
		return err
	}
	replaced, err := w.conn.Int(w.near.in(sql("count_replaced_decisions")), w.run)
	if err != nil || replaced == 0 {
		return err
	}
	return w.conn.Exec(w.near.in(sql("drop_replaced_decisions")), w.run)
}
