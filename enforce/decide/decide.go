// Package decide decides a call as it happens, under a rollout's stage or under one policy in one mode.
//
// Every way in uses it: the MCP proxy directly, and hooks and gateways through package desk. A [Decider] has the
// policies' memory of sessions, and a [Case] follows one call from its decision to its record. A policy that is not
// enforced never delays a call (lanes.go).
package decide

import (
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// ForgetAfter is how long the state of an idle session is kept.
const ForgetAfter = 24 * time.Hour

// Options say who decides.
type Options struct {
	// Policy, if set, decides each call in Mode.
	Policy *policy.Policy
	Mode   toolcall.Mode
	// Rollout, if set, gives the policy and the mode instead.
	Rollout *rollout.Follower
	// State, if set, keeps what the policies remember outside this process.
	State *State
	// Warn may be called by any goroutine.
	Warn func(format string, args ...any)
}

// A Decider is safe for concurrent use. Its caller keeps the calls of one session in order.
type Decider struct {
	Options
	// MostLag is how long a decision that stops nothing may wait for its turn. It bounds the memory of those that wait.
	MostLag time.Duration

	mu sync.Mutex
	// policies are by digest, so that a policy has one state whatever the stage.
	policies map[string]*running
}

// running is a policy with the state of its sessions, and its work that no call waits for.
type running struct {
	enforcer *policy.Enforcer
	lane     *lane
}

// New starts with no calls made.
func New(o Options) *Decider {
	return &Decider{Options: o, MostLag: 5 * time.Second, policies: map[string]*running{}}
}

// Orders are those for a call now.
func (d *Decider) Orders(call *toolcall.Call) rollout.Orders {
	orders := rollout.Orders{Policy: d.Policy, Mode: d.Mode}
	if d.Rollout != nil {
		orders = d.Rollout.Plan().For(call)
	}
	d.State.noteSession(orders.Policy, call)
	return orders
}

// applied gives nil for no policy.
func (d *Decider) applied(of *policy.Policy, mode toolcall.Mode) *applied {
	if of == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.policies[of.Digest()] == nil {
		warn := sync.OnceFunc(func() {
			d.Warn("%s decides more slowly than calls arrive, so some are recorded as UNKNOWN; "+
				"look for a pattern that backtracks", of.Name())
		})
		d.policies[of.Digest()] = &running{enforcer: d.State.newEnforcer(of, mode), lane: &lane{warn: warn}}
	}
	return &applied{running: d.policies[of.Digest()], mode: mode}
}

func (d *Decider) all() []*running {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.policies))
}

// ForgetIdle drops the sessions that have had no call for ForgetAfter.
func (d *Decider) ForgetIdle() {
	for _, p := range d.all() {
		go p.enforcer.Forget(ForgetAfter) // it waits for the decision under way, which calls must not
	}
}

// Forget drops one session, once its earlier calls are decided.
func (d *Decider) Forget(session string) {
	for _, p := range d.all() {
		if p.enforcer.Policy().Needs().Session {
			p.lane.add(chore{do: func(bool) { p.enforcer.ForgetSession(session) }})
		}
	}
}

// Recall makes a policy's memory of a session what a replay of the earlier calls in that mode leaves.
// The session's later decisions come after it.
func (d *Decider) Recall(of *policy.Policy, mode toolcall.Mode, session string, earlier []toolcall.Call) {
	a := d.applied(of, mode)
	a.lane.add(chore{do: func(bool) {
		a.enforcer.ForgetSession(session)
		for i := range earlier {
			decision, _ := a.inMode().Before(&earlier[i])
			if of.Needs().History {
				a.inMode().After(&earlier[i], decision.Outcome)
			}
		}
	}})
}

// Finish gives the decisions that still wait a last moment.
func (d *Decider) Finish(patience time.Duration) {
	deadline := time.Now().Add(patience)
	for _, p := range d.all() {
		p.lane.hurry(deadline)
	}
	for _, p := range d.all() {
		p.lane.wait()
	}
}

// NewID is unique across processes. It has only letters, so that no detector takes it for a number.
func NewID() string {
	id := make([]byte, 24)
	_, _ = rand.Read(id)
	for i := range id {
		id[i] = 'a' + id[i]%26
	}
	return string(id)
}

// Milliseconds is a duration as a record has it.
func Milliseconds(d time.Duration) *float64 { return new(float64(d) / float64(time.Millisecond)) }
