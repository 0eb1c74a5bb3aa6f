package decide

import (
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A decision that stops nothing is made beside the call, so that a slow policy delays only the record.

var notDecided = engine.Unevaluated("the policy decides more slowly than calls arrive")

// A lane does one policy's chores in order, on a goroutine that lives while there are any.
type lane struct {
	warn func()

	mu     sync.Mutex
	chores []chore
	// idle is nil unless the goroutine runs. It is closed when that ends.
	idle chan struct{}
}

// A chore is told whether it is overdue, and must then be quick. One without a time is never overdue.
type chore struct {
	do  func(overdue bool)
	due time.Time
}

func (l *lane) add(c chore) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chores = append(l.chores, c)
	if l.idle == nil {
		l.idle = make(chan struct{})
		go l.work()
	}
}

func (l *lane) work() {
	for c, ok := l.next(); ok; c, ok = l.next() {
		overdue := !c.due.IsZero() && time.Now().After(c.due)
		if overdue {
			l.warn()
		}
		c.do(overdue)
	}
}

func (l *lane) next() (c chore, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.chores) == 0 {
		close(l.idle)
		l.idle = nil
		return chore{}, false
	}
	c, l.chores[0] = l.chores[0], chore{}
	l.chores = l.chores[1:]
	return c, true
}

// hurry makes the chores that wait due by the deadline.
func (l *lane) hurry(deadline time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.chores {
		if l.chores[i].due.After(deadline) {
			l.chores[i].due = deadline
		}
	}
}

func (l *lane) wait() {
	l.mu.Lock()
	idle := l.idle
	l.mu.Unlock()
	if idle != nil {
		<-idle
	}
}

// later queues work for a policy. The call may change meanwhile, so the work gets a copy of it.
func (c *Case) later(a *applied, do func(copied *Case, overdue bool)) {
	copied := &Case{by: c.by, call: copyOf(c.call), cohort: c.cohort}
	a.lane.add(chore{do: func(overdue bool) { do(copied, overdue) }, due: time.Now().Add(c.by.MostLag)})
}

func copyOf(call *toolcall.Call) *toolcall.Call {
	copied := *call
	if call.Protocol != nil {
		copied.Protocol = new(*call.Protocol)
	}
	return &copied
}

// A lateDecision is made in a lane, and read only there.
type lateDecision struct {
	outcome *engine.Outcome
	took    time.Duration
}

// decideLater leaves the decision to the lane of the policy in force.
func (c *Case) decideLater() {
	a, late := c.inForce, &lateDecision{outcome: notDecided}
	c.late, c.wait = late, 0
	c.later(a, func(copied *Case, overdue bool) {
		if !overdue {
			a.before(copied)
			late.outcome, late.took = copied.outcome, copied.took
		}
	})
}

// catchUp waits for the chores that are there now. Other sessions may keep adding more.
func (l *lane) catchUp() {
	l.mu.Lock()
	if l.idle == nil {
		l.mu.Unlock()
		return
	}
	done := make(chan struct{})
	l.chores = append(l.chores, chore{do: func(bool) { close(done) }})
	l.mu.Unlock()
	<-done
}
