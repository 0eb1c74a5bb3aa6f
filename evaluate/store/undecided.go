package store

import (
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/run"
)

// reconciled remembers up to where a live run was last found to have decided every call, so that the next count
// can start there. A window only moves on, and so never takes in a call that was left out.
type reconciled struct {
	mu       sync.Mutex
	run, seq int64
	// recountUntil is the first Seq of the latest commit that may have made an earlier call a live one.
	recountUntil int64
}

func (c *reconciled) upTo(run, lastSeq int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.run != run || c.seq < c.recountUntil || c.seq > lastSeq {
		return 0
	}
	return c.seq
}

func (c *reconciled) note(run, seq int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run, c.seq = run, seq
}

// recount has counts start from the first call, until one has reached this Seq.
func (c *reconciled) recount(until int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seq, c.recountUntil = 0, until
}

// CountUndecided counts the live calls in the run's window, up to a Seq, that lack a subject's decision.
// While there are none, it reads only the calls that are new since it was last asked.
func (s *Store) CountUndecided(r *run.Run, lastSeq int64) (int64, error) {
	after := s.reconciled.upTo(r.Number, lastSeq)
	// Most often every call has its decisions, and then it does not matter which calls are live and in the window.
	count, err := s.conn.Int(sql("count_without_decisions"), after, lastSeq, r.Number, len(r.Subjects))
	if err == nil && count > 0 {
		count, err = s.conn.Int(sql("count_undecided"), after, lastSeq, r.Number, len(r.Subjects), r.Arrived)
	}
	if err == nil && count == 0 {
		s.reconciled.note(r.Number, lastSeq)
	}
	return count, err
}
