package proxy

import (
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// A decision that stops nothing is made beside the call, so that a slow policy delays only the record.

// mostLag is how long such a decision may wait for its turn. It bounds the memory of those that wait.
const mostLag = 5 * time.Second

var notDecided = engine.Unevaluated("the policy decides more slowly than calls arrive")

// A lane does one policy's chores in order, on a goroutine that lives while there are any.
type lane struct {
	warn func()

	mu     sync.Mutex
	chores []chore
	// idle is nil unless the goroutine runs. It is closed when that ends.
	idle chan struct{}
}

// A chore is told whether it is overdue, and must then be quick.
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
		overdue := time.Now().After(c.due)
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

// later queues work for a policy. The work runs without Proxy.mu, so it gets a copy of its call.
func (p *Proxy) later(d *decider, c *call, do func(copied *call, overdue bool)) {
	of := d.enforcer.Policy()
	if p.lanes[of.Digest()] == nil {
		p.lanes[of.Digest()] = &lane{warn: sync.OnceFunc(func() {
			p.Warn("%s decides more slowly than calls arrive, so some are recorded as UNKNOWN; "+
				"look for a pattern that backtracks", of.Name())
		})}
	}
	copied := &call{Request: &mcpcall.Request{Call: c.Call}, place: c.place, cohort: c.cohort}
	copied.Call.Protocol = new(*c.Call.Protocol)
	p.lanes[of.Digest()].add(chore{
		do: func(overdue bool) { do(copied, overdue) }, due: time.Now().Add(p.mostLag),
	})
}

// catchUp waits until a policy that counts calls has been told of the earlier ones.
func (p *Proxy) catchUp(d *decider) {
	of := d.enforcer.Policy()
	if l := p.lanes[of.Digest()]; l != nil && of.Needs().Session {
		l.wait()
	}
}

// finishChores gives the decisions that still wait a last moment.
func (p *Proxy) finishChores() {
	deadline := time.Now().Add(p.patience)
	for _, l := range p.lanes {
		l.hurry(deadline)
	}
	for _, l := range p.lanes {
		l.wait()
	}
}

// A lateDecision is made in a lane, and read only there.
type lateDecision struct {
	outcome *engine.Outcome
	took    time.Duration
}

// decide puts a call to its policy: at once if the call's fate may hang on it, and otherwise later.
func (p *Proxy) decide(c *call, o rollout.Orders) {
	d := c.decider
	if d.enforces() || o.Suspended != nil {
		c.late = nil
		p.catchUp(d)
		d.before(c)
		return
	}
	late := &lateDecision{outcome: notDecided}
	c.late, c.wait = late, 0
	p.later(d, c, func(copied *call, overdue bool) {
		if !overdue {
			d.before(copied)
			late.outcome, late.took = copied.outcome, copied.took
		}
	})
}

// conclude completes the decision on a call that has ended, and records it.
func (p *Proxy) conclude(c *call) {
	p.noteEnd(c.standby, c)
	d, late := c.decider, c.late
	if d == nil || late == nil {
		if d != nil {
			c.deferToSuspended()
			c.decider.after(c)
		}
		p.record(c)
		return
	}
	p.later(d, c, func(copied *call, overdue bool) {
		of := d.enforcer.Policy()
		if late.outcome == notDecided || overdue && scansResults(of) {
			copied.decided(notDecided.Live(d.mode), of.Digest())
		} else {
			copied.outcome, copied.took = late.outcome, late.took
			d.after(copied)
		}
		p.record(copied)
	})
}

// noteEnd tells a policy that keeps a session's calls how one ended, though its decision is not the recorded one.
func (p *Proxy) noteEnd(d *decider, c *call) {
	if d != nil && d.enforcer.Policy().Needs().History {
		p.later(d, c, func(copied *call, _ bool) { d.inMode().After(&copied.Call, engine.Allowed) })
	}
}

// rebook charges a call to the conversation that its result has opened.
func (p *Proxy) rebook(d *decider, c *call) {
	switch {
	case d == nil:
	case d.enforces():
		d.rebook(c)
	default:
		p.later(d, c, func(copied *call, overdue bool) {
			if !overdue {
				d.rebook(copied)
			}
		})
	}
}

// chargeStandby books a call that runs with the policy that did not decide it, so that a change of stage resets no
// budget.
func (p *Proxy) chargeStandby(c *call, o rollout.Orders) {
	if o.Standby == nil || !o.Standby.Needs().Session || o.Standby.Digest() == o.Policy.Digest() {
		return
	}
	standby := p.deciderFor(o.Standby, toolcall.Monitor)
	c.standby = standby
	p.later(standby, c, func(copied *call, overdue bool) {
		if !overdue {
			standby.before(copied)
		}
	})
}
