package store

import (
	"fmt"
	"runtime"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// TuneForServing leaves half of the cores to taking and deciding calls, and checkpoints
// less often, since each checkpoint writes the last row group of every table again.
func (s *Store) TuneForServing() error {
	count := max(1, min(threads(), runtime.NumCPU()/2))
	return s.conn.Exec(fmt.Sprintf("SET threads = %d; SET checkpoint_threshold = '96MB'", count))
}

// Position is the last message of a stream that is stored.
func (s *Store) Position(stream string) (uint64, error) {
	n, err := s.conn.Int(sql("read_position"), stream)
	return uint64(n), err
}

// SavePosition belongs in the Write that stores the messages.
func (s *Store) SavePosition(stream string, sequence uint64) error {
	return s.conn.Exec(sql("save_position"), stream, int64(sequence))
}

// LiveCallsFrom reads the live calls from a Seq on, in order.
func (s *Store) LiveCallsFrom(seq int64, each func(*record.Record) error) error {
	nearby, err := s.nearSlots(sql("read_slots_from"), seq)
	if err != nil {
		return err
	}
	return s.eachRecord(each, nearby.in(sql("read_live_from")), seq)
}

// LiveSessions reads the live calls of some sessions, in order.
func (s *Store) LiveSessions(groups []int64, each func(*record.Record) error) error {
	nearby, err := s.nearSessions(groups)
	if err != nil {
		return err
	}
	return s.eachRecord(each, nearby.in(sql("read_live_sessions")), toJSON(groups))
}

// EachLiveSession gives the group of every session that has a live call.
func (s *Store) EachLiveSession(each func(group int64)) error {
	return s.conn.Each(func(row *duck.Row) error {
		each(row.Int())
		return nil
	}, sql("list_live_sessions"))
}

// LiveWindow reads, in order, the live sessions that had a call arrive since a time.
func (s *Store) LiveWindow(since time.Time, each func(*record.Record) error) error {
	return s.eachRecord(each, sql("read_live_window"), since)
}

// Arrivals reads, in any order and without results, the live records stored since a time and after a Seq.
func (s *Store) Arrivals(since time.Time, afterSeq int64, each func(*record.Record) error) error {
	return s.eachRecord(each, sql("read_arrivals"), since, afterSeq)
}

// UnsettledSessions is LiveWindow for the sessions with a call that the run has not decided as it is now.
func (s *Store) UnsettledSessions(r *run.Run, since time.Time, each func(*record.Record) error) error {
	return s.eachRecord(each, sql("read_unsettled"), since, r.Number)
}

// LastArrival is when the latest live call was stored, or zero.
func (s *Store) LastArrival() (last time.Time, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		last = row.Time()
		return nil
	}, sql("last_arrival"))
	return last, err
}

// AgentsHeard lists the agents of the live calls that were stored since a time.
func (s *Store) AgentsHeard(since time.Time) (agents []string, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		agents = append(agents, row.Text())
		return nil
	}, sql("agents_heard"), since)
	return agents, err
}

// LiveRun finds a run by its whole id, without its parsed policies.
func (s *Store) LiveRun(id string) (found *run.Run, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		found, err = scanRun(row)
		return err
	}, sql("find_run"), id)
	if err == nil && found == nil {
		return nil, ErrNoRun
	}
	return found, err
}

// LiveRuns lists the live runs that no other has replaced, without their parsed policies.
func (s *Store) LiveRuns() (runs []*run.Run, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		r, err := scanRun(row)
		runs = append(runs, r)
		return err
	}, sql("list_live_runs"))
	return runs, err
}

// UpdateRun saves a change to a live run, within a Write. Its report is made again when next asked for.
func (s *Store) UpdateRun(r *run.Run) error {
	return s.conn.Exec(sql("save_spec"), r.Number, toJSON(r))
}

// AddOutcomes stores outcomes, within a Write. The latest word on a session counts, and outranks its calls'.
func (s *Store) AddOutcomes(outcomes []SessionOutcome) error {
	s.amends = true // a finished run may have these sessions too
	rows := s.conn.Appender("session_outcomes")
	for _, o := range outcomes {
		// The name may be a credential, which the proxy records only as its hash.
		hash := mcpwire.Hash(o.Session)
		for _, name := range []string{o.Session, hash} {
			s.written.sessions = append(s.written.sessions, record.SessionGroup(name))
			rows.Int(record.SessionGroup(name)).Text(hash).Time(time.Now()).Bool(o.TaskSuccess).Bool(o.Handoff)
			if err := rows.End(); err != nil {
				return err
			}
		}
	}
	return rows.Flush()
}

// SessionOutcome is how a session ended, told after its last call.
type SessionOutcome struct {
	Session     string `json:"session"`
	TaskSuccess *bool  `json:"task_success"`
	Handoff     *bool  `json:"handoff"`
}

// CountOutcomes counts the outcomes that were reported apart from calls.
func (s *Store) CountOutcomes() (int64, error) { return s.conn.Int(sql("count_session_outcomes")) }

// CountChanged counts the calls of a live run that a later record has added to since they were decided.
func (s *Store) CountChanged(r *run.Run) (int64, error) {
	return s.conn.Int(sql("count_changed_calls"), r.Number)
}
