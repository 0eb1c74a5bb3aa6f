package decide

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// State is the folder in which a proxy keeps budgets, rate limits and history, for the proxies beside and after it.
type State struct {
	dir  *policy.StateDir
	warn func(string, ...any)
	// toldOfSessions keeps the warning in noteSession to one.
	toldOfSessions sync.Once
}

// OpenState makes the folder if there is none, and clears idle sessions from it until ctx is done.
func OpenState(ctx context.Context, path string, warn func(string, ...any)) (*State, error) {
	dir, err := policy.OpenStateDir(path, func(err error) { warn("--state: calls cannot be evaluated: %v", err) })
	if err != nil {
		return nil, fmt.Errorf("--state: %w; name a folder that the proxy may write to", err)
	}
	s := &State{dir: dir, warn: warn}
	go s.keepForgetting(ctx)
	return s, nil
}

// keepForgetting begins at once, since a proxy may live for only one call.
func (s *State) keepForgetting(ctx context.Context) {
	for {
		if err := s.dir.Forget(ctx, ForgetAfter); err != nil && ctx.Err() == nil {
			s.warn("--state: idle sessions are not cleared: %v", err)
		}
		select {
		case <-time.After(time.Hour):
		case <-ctx.Done():
			return
		}
	}
}

// newEnforcer keeps the policy's state in memory if s is nil.
func (s *State) newEnforcer(p *policy.Policy, mode toolcall.Mode) *policy.Enforcer {
	if s == nil {
		return p.NewLiveEnforcer(mode)
	}
	return s.dir.NewLiveEnforcer(p, mode)
}

// noteSession warns if the folder cannot help: the limits are a session's, and the session ends with this process.
func (s *State) noteSession(p *policy.Policy, call *toolcall.Call) {
	if s == nil || p == nil || !p.Needs().Session || p.Needs().Order {
		return
	}
	if via := call.Protocol; via != nil && via.Transport == "stdio" && via.SessionFrom == "mcp-session" {
		s.toldOfSessions.Do(func() {
			s.warn("--state: the limits of %s are per session, and this session ends with its connection; "+
				"name it with --session or --session-key, or set scope: global", p.Name())
		})
	}
}
