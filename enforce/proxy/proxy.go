// Package proxy stands between an MCP client and server and records their tool calls.
//
// The transports (stdio.go, http.go) move bytes and know nothing of calls. They show each
// message to messages.go before they forward it. Records are written by another goroutine,
// so a slow disk or an absent receiver never delays a call. Nor does a policy that is not enforced.
//
// Messages are read in place with gjson, and forwarded as the bytes that came. Where a call may be stopped, jsontext
// first refuses what two parsers could read differently (ambiguity.go).
package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// Options says what is recorded, and where.
type Options struct {
	// Sinks each get every record. The proxy closes them.
	Sinks []recorder.Sink
	// Policy, if set, decides each call in Mode.
	Policy *policy.Policy
	Mode   toolcall.Mode
	// Forced says why Policy is enforced without a go.
	Forced string
	// Rollout, if set, gives the policy and the mode instead.
	Rollout *rollout.Follower
	// State, if set, keeps what the policies remember outside this process.
	State *decide.State

	Agent, Server string
	// Session names the session of a call that names none itself.
	Session string
	// SessionKey, in a request's _meta, and SessionHeader name the session of a call without a handle.
	SessionKey, SessionHeader string
	Handles                   mcpcall.Handles

	// Identity says where a request names its principal and claims.
	Identity Identity

	DropResults, MetadataOnly bool
	// Grace is how long the calls in flight may take once the proxy is told to stop.
	Grace time.Duration
	// Warn is told of trouble with recording. Any goroutine may call it.
	Warn func(format string, args ...any)
}

// abandonAfter is how long a call waits for its next round, or for its stream to be resumed.
const abandonAfter = 10 * time.Minute

// Proxy records the calls of one server.
type Proxy struct {
	Options
	records *recorder.Recorder
	decider *decide.Decider
	// patience is stopPatience, except in tests.
	patience time.Duration

	// mu guards these fields, the links, and the calls that have not ended.
	mu sync.Mutex
	// open has the calls that have not ended; inFlight counts the calls and questions that await an answer.
	open     map[*call]struct{}
	inFlight int
	// parked has the calls whose last round ended in input_required, by the key of their next round.
	parked map[string][]*call
	// links has the MCP sessions on HTTP, by the hash of their id.
	links map[string]*party
	// tasks has the tasks that calls began, by session and id.
	tasks map[string]*task
	// serverName is what the server has last called itself in a result. Since 2026-07-28 no handshake tells.
	serverName string
	closed     bool

	stopSweeping context.CancelFunc
}

// New starts recording. Close must follow.
func New(o Options) *Proxy {
	if o.Warn == nil {
		o.Warn = func(string, ...any) {}
	}
	ctx, stopSweeping := context.WithCancel(context.Background())
	p := &Proxy{
		Options: o,
		records: recorder.New(o.Sinks, o.Warn),
		decider: decide.New(decide.Options{
			Policy: o.Policy, Mode: o.Mode, Rollout: o.Rollout, State: o.State, Warn: o.Warn,
		}),
		open:         map[*call]struct{}{},
		patience:     stopPatience,
		parked:       map[string][]*call{},
		links:        map[string]*party{},
		tasks:        map[string]*task{},
		stopSweeping: stopSweeping,
	}
	go p.keepSweeping(ctx)
	return p
}

func (p *Proxy) keepSweeping(ctx context.Context) {
	for {
		select {
		case now := <-time.After(time.Minute):
			p.sweep(now)
		case <-ctx.Done():
			return
		}
	}
}

// sweep keeps memory flat under clients that leave without a word.
func (p *Proxy) sweep(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.open {
		if !c.waitingSince.IsZero() && now.Sub(c.waitingSince) > abandonAfter {
			p.end(c, toolcall.StatusCancelled)
		}
	}
	p.sweepTasks(now)
	for name, l := range p.links {
		if len(l.owed) == 0 && now.Sub(l.used) > decide.ForgetAfter {
			delete(p.links, name)
		}
	}
	p.decider.ForgetIdle()
}

// drain waits until no call is in flight, for Grace at most, or until giveUp is closed.
func (p *Proxy) drain(giveUp <-chan struct{}) {
	for deadline := time.Now().Add(p.Grace); time.Now().Before(deadline); {
		p.mu.Lock()
		idle := p.inFlight == 0
		p.mu.Unlock()
		if idle {
			return
		}
		select {
		case <-giveUp:
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Close records the calls that are still open, and writes everything out.
func (p *Proxy) Close() error {
	p.stopSweeping()
	p.mu.Lock()
	p.closed = true
	for c := range p.open {
		p.abandonCall(c)
	}
	p.decider.Finish(p.patience)
	p.mu.Unlock()
	return p.records.Close()
}
