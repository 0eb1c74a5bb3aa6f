package shadow

import (
	"encoding/json"
	"math"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/rules"
)

// Row is a decision on the stream and in the database, with its outcomes named by id.
// Seq and Subject identify it within its run, and the receipt follows from its outcomes.
type Row struct {
	Subject, Seq, Record     int64
	Monitor, Enforce         int64
	Nanos, WaitNanos         int64
	MonitorCost, EnforceCost float64
}

// Encoder builds a batch of decisions: the outcomes that it uses as JSON, then its rows.
type Encoder struct {
	outcomes    map[int64]*rules.Outcome
	rows, batch []byte
}

// Reset starts a new batch.
func (e *Encoder) Reset() {
	e.outcomes, e.rows = map[int64]*rules.Outcome{rules.Allowed.ID: rules.Allowed}, e.rows[:0]
}

// Add appends a subject's answer on a call.
func (e *Encoder) Add(r *record.Record, subject int, a Answer) {
	if a.Monitor.Outcome != rules.Allowed || a.Enforce.Outcome != rules.Allowed {
		e.outcomes[a.Monitor.ID], e.outcomes[a.Enforce.ID] = a.Monitor.Outcome, a.Enforce.Outcome
	}
	e.rows = record.AppendInts(e.rows, int64(subject), r.Seq, r.Digest, a.Monitor.ID, a.Enforce.ID, int64(a.Took), int64(a.Enforce.Wait),
		int64(math.Float64bits(a.Monitor.Cost)), int64(math.Float64bits(a.Enforce.Cost)))
}

// Batch returns what was added.
func (e *Encoder) Batch() []byte {
	e.batch = record.AppendInts(e.batch[:0], int64(len(e.outcomes)))
	for id, outcome := range e.outcomes {
		body, _ := json.Marshal(outcome) // plain strings and numbers
		e.batch = record.AppendText(record.AppendInts(e.batch, id), string(body))
	}
	e.batch = append(e.batch, e.rows...)
	return e.batch
}

// Decode reads a batch of decisions.
func Decode(batch []byte, outcome func(id int64, body string) error, row func(Row) error) error {
	in := record.NewCursor(batch)
	for n := in.Int(); n > 0 && in.More(); n-- {
		if err := outcome(in.Int(), in.Text()); err != nil {
			return err
		}
	}
	for in.More() {
		r := Row{in.Int(), in.Int(), in.Int(), in.Int(), in.Int(), in.Int(), in.Int(), math.Float64frombits(uint64(in.Int())), math.Float64frombits(uint64(in.Int()))}
		if err := row(r); err != nil {
			return err
		}
	}
	return in.Err()
}
