package policy

import (
	"context"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/statedir"
	"github.com/woulddeny/woulddeny/toolcall"
)

// StateDir is a folder in which budgets, rate limits and history outlive a process. The enforcers of one policy that
// use it, in any processes on one machine, decide as a single enforcer would. An [External] policy's program keeps its
// own state. A StateDir is safe for concurrent use.
type StateDir struct {
	dir  string
	warn func(error)
}

// OpenStateDir makes the folder if there is none. While it cannot be read or written, calls that need it are UNKNOWN,
// and warn, unless it is nil, is told why.
func OpenStateDir(dir string, warn func(error)) (*StateDir, error) {
	if err := statedir.Prepare(dir); err != nil {
		return nil, err
	}
	if warn == nil {
		warn = func(error) {}
	}
	return &StateDir{dir: dir, warn: warn}, nil
}

// NewLiveEnforcer is like [Policy.NewLiveEnforcer], but goes on from the calls that the folder has seen under a policy
// with the same digest. A call is saved before its decision is returned.
func (d *StateDir) NewLiveEnforcer(p *Policy, mode toolcall.Mode) *Enforcer {
	e := p.NewLiveEnforcer(mode)
	if p.Needs().Session {
		e.state.saved = &savedState{folder: statedir.For(d.dir, p.engine), warn: d.warn}
	}
	return e
}

// Forget deletes the sessions that have had no call for that long. What all sessions share stays.
// It is cheap to call often, since it skips the search if any process has made one lately.
func (d *StateDir) Forget(ctx context.Context, idle time.Duration) error {
	return statedir.Sweep(ctx, d.dir, idle)
}

// How long a call waits for other processes. Giving up blocks the call in ENFORCE, and otherwise only loses a decision.
const (
	enforcePatience = 10 * time.Second
	monitorPatience = time.Second
)

// stateUnusable names no path, since the agent gets to read it.
var stateUnusable = engine.Unevaluated("the saved budgets and limits cannot be read or written")

// savedState is an enforcer's use of a StateDir.
type savedState struct {
	folder *statedir.Folder
	warn   func(error)
	// trouble is the last failure, so that one which lasts is told once.
	trouble string
}

// update reports whether change has run on the saved state, and what it did is saved.
func (s *savedState) update(call *toolcall.Call, mode toolcall.Mode, change func(engine.State)) bool {
	patience := monitorPatience
	if mode == toolcall.Enforce {
		patience = enforcePatience
	}
	err := s.folder.Update(call, patience, change)
	if err == nil {
		s.trouble = ""
		return true
	}
	if err.Error() != s.trouble {
		s.trouble = err.Error()
		s.warn(err)
	}
	return false
}
