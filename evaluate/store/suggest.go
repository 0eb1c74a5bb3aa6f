package store

import (
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// SessionsWithDenials reads, one after the other, the sessions in which a subject's policy objected to a call:
// loosening it changes no others. For a global policy it reads all calls in traffic order. The value is reused.
func (s *Store) SessionsWithDenials(r *run.Run, subject int, each func(*RunCall)) error {
	needs, passes := r.Subjects[subject].Policy.Needs(), r.Counts()
	var c RunCall
	return s.conn.Each(func(row *duck.Row) error {
		c.Group, c.ID, c.Session = row.Int(), row.Text(), row.Text()
		c.Agent, c.Server, c.Tool, c.Time = row.Text(), row.Text(), row.Text(), row.Time()
		c.Arguments, c.Result = toolcall.JSON(row.Text()), toolcall.JSON(row.Text())
		c.Principal, c.Status, c.Label = row.Text(), row.Text(), row.Text()
		c.Cwd, c.Extra, c.CostUSD = row.Text(), toolcall.JSON(row.Text()), row.MaybeFloat()
		c.UserRequest = row.Text()
		c.LiftUserRequest()
		c.Counted = row.Int() != 0 && passes(c.Tool, c.Agent, c.Time)
		each(&c)
		return nil
	}, sql("read_sessions_with_denials"),
		r.Number, int64(subject), engine.Allowed.ID, needs.Order, r.Arrived, needs.Result || needs.History)
}

// RunCall is a call of a stored run, with its current label and what a policy reads of it.
type RunCall struct {
	toolcall.Call
	// Group is the same for the calls of a session.
	Group int64
	// Counted is false for a call that the run replays only for the state that it leaves.
	Counted bool
}
