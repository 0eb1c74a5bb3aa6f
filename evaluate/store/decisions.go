package store

import (
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// DropDecisions removes a run's decisions.
func (s *Store) DropDecisions(r *run.Run) error { return s.conn.Exec(sql("drop_decisions"), r.Number) }

type outcomes map[int64]*engine.Outcome

func (s *Store) outcomes(r *run.Run) (outcomes, error) {
	all := outcomes{}
	return all, s.addOutcomes(all, r, everySeq)
}

// addOutcomes adds the outcomes of a run's decisions on some calls. Those already there keep their address.
func (s *Store) addOutcomes(all outcomes, r *run.Run, calls seqRange) error {
	return s.conn.Each(func(row *duck.Row) error {
		id := row.Int()
		if all[id] != nil {
			return nil
		}
		all[id] = new(engine.Outcome)
		return json.Unmarshal([]byte(row.Text()), all[id])
	}, sql("read_outcomes"), r.Number, calls.first, calls.last)
}

var lostOutcome = engine.Unevaluated("the stored decision is damaged")

func (all outcomes) get(id int64) *engine.Outcome {
	if id == engine.Allowed.ID {
		return engine.Allowed
	} else if o := all[id]; o != nil {
		return o
	}
	return lostOutcome
}

// Decided is one subject's answer on a call, of which only the names, time, status and label are filled in.
type Decided struct {
	record.Record
	policy.Answer
	Subject int
}

// Decisions reads a run's decisions in traffic order. The value is reused.
func (s *Store) Decisions(r *run.Run, each func(*Decided) error) error {
	known, err := s.outcomes(r)
	if err != nil {
		return err
	}
	var d Decided
	return s.conn.Each(func(row *duck.Row) error {
		d.Subject, d.Key = int(row.Int()), row.Int()
		d.ID, d.Session, d.Tool, d.Agent = row.Text(), row.Text(), row.Text(), row.Text()
		d.Time, d.Status, d.Label = row.Time(), row.Text(), row.Text()
		d.Monitor.Outcome, d.Enforce.Outcome = known.get(row.Int()), known.get(row.Int())
		d.Took, d.Enforce.Wait = time.Duration(row.Int()), time.Duration(row.Int())
		d.Monitor.Cost, d.Enforce.Cost = row.Float(), row.Float()
		return each(&d)
	}, sql("read_decisions"), r.Number)
}

// Row is the decision in one mode as users see it. Its id is the one in the decisions view.
func (d *Decided) Row(r *run.Run, mode toolcall.Mode) toolcall.Decision {
	decision := d.Monitor
	if mode == toolcall.Enforce {
		decision = d.Enforce
	}
	row := decision.Row(&d.Call, mode, max(d.Took, 0))
	row.Policy, row.PolicyDigest = r.Subjects[d.Subject].Name, r.Subjects[d.Subject].Digest
	name := r.ID + "/" + strconv.Itoa(d.Subject) + "/" + string(mode) + "/" + strconv.FormatInt(d.Key, 10)
	sum := md5.Sum([]byte(name))
	row.DecisionID = hex.EncodeToString(sum[:])
	return row
}
