package store

import (
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// AddComparison stores a mirror's run and its servers' answers, whole or not at all. It sets each record's Seq.
// A run holds its calls through its decision rows, so each call gets a row that says that it went through.
func (s *Store) AddComparison(r *run.Run, records []record.Record) error {
	return s.Append(func() error {
		if err := s.NumberRun(r); err != nil {
			return err
		}
		calls, err := s.Import()
		if err != nil {
			return err
		}
		rows := s.conn.Appender("decision_rows")
		price, spent := *r.Subjects[0].Policy.Terms().CostPerCall, map[int64]float64{}
		for i := range records {
			call := &records[i]
			call.Seq = calls.First + int64(i)
			if err := calls.Add(call); err != nil {
				return err
			}
			spent[call.Group()] += price
			cost := spent[call.Group()]
			for subject := range int64(len(r.Subjects)) {
				rows.Int(r.Number, subject, call.Seq, call.Digest, engine.Allowed.ID, engine.Allowed.ID, 0, 0)
				if err := rows.Float(&cost).Float(&cost).End(); err != nil {
					return err
				}
			}
		}
		if err := rows.Flush(); err != nil {
			return err
		}
		if err := calls.Finish(nil); err != nil {
			return err
		}
		return s.AddRun(r)
	})
}
