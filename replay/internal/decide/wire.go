package decide

import (
	"encoding/json"
	"math"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A batch of decisions is the number of outcomes that it uses, each one's id and JSON, and then its rows.

type encoder struct {
	outcomes    map[int64]*engine.Outcome
	rows, batch []byte
}

func (e *encoder) reset() {
	e.outcomes = map[int64]*engine.Outcome{engine.Allowed.ID: engine.Allowed}
	e.rows = e.rows[:0]
}

func (e *encoder) add(r *record.Record, subject int, a policy.Answer) {
	if a.Monitor.Outcome != engine.Allowed || a.Enforce.Outcome != engine.Allowed {
		e.outcomes[a.Monitor.ID] = a.Monitor.Outcome
		e.outcomes[a.Enforce.ID] = a.Enforce.Outcome
	}
	e.rows = record.AppendInts(e.rows,
		int64(subject), r.Seq, r.Digest,
		a.Monitor.ID, a.Enforce.ID,
		int64(a.Took), int64(a.Enforce.Wait),
		int64(math.Float64bits(a.Monitor.Cost)), int64(math.Float64bits(a.Enforce.Cost)))
}

func (e *encoder) finish() []byte {
	e.batch = record.AppendInts(e.batch[:0], int64(len(e.outcomes)))
	for id, outcome := range e.outcomes {
		body, _ := json.Marshal(outcome) // plain strings and numbers
		e.batch = record.AppendText(record.AppendInts(e.batch, id), string(body))
	}
	e.batch = append(e.batch, e.rows...)
	return e.batch
}

// Store hands a batch of decisions to a writer.
func Store(batch []byte, to Taker) error {
	in := record.NewCursor(batch)
	for range in.Int() {
		id, body := in.Int(), in.Text()
		if in.Err() != nil {
			return in.Err()
		}
		if err := to.AddOutcome(id, body); err != nil {
			return err
		}
	}
	for in.More() {
		row := run.DecisionRow{
			Subject: in.Int(), Seq: in.Int(), Record: in.Int(),
			Monitor: in.Int(), Enforce: in.Int(),
			Nanos: in.Int(), WaitNanos: in.Int(),
			MonitorCost: math.Float64frombits(uint64(in.Int())),
			EnforceCost: math.Float64frombits(uint64(in.Int())),
		}
		if in.Err() != nil {
			break
		}
		if err := to.Add(row); err != nil {
			return err
		}
	}
	return in.Err()
}

// Taker is handed one run's decisions.
type Taker interface {
	// AddOutcome gives the JSON of an outcome that decisions name by its id.
	AddOutcome(id int64, body string) error
	Add(d run.DecisionRow) error
}
