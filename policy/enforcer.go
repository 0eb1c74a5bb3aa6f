package policy

import (
	"fmt"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Enforcer decides calls in order and remembers each session's budget and rate limits.
// It is safe for concurrent use.
type Enforcer struct {
	mode  toolcall.Mode
	state *enforcerState
}

// enforcerState is what an Enforcer shares with its views in other modes.
type enforcerState struct {
	policy  *Policy
	ordered bool

	mu        sync.Mutex
	workspace engine.Workspace
	decider   engine.Decider
	sessions  Sessions
	// used is when each session last had a call.
	used map[int64]time.Time
	// saved, if set, takes the place of sessions.
	saved *savedState
}

// NewEnforcer starts with no calls made. It takes the calls' times as recorded, and adds the waits that it orders.
func (p *Policy) NewEnforcer(mode toolcall.Mode) *Enforcer {
	s := &enforcerState{policy: p, ordered: p.Needs().Order, sessions: Sessions{width: 1}, used: map[int64]time.Time{}}
	s.decider = p.engine.Start(&s.workspace)
	return &Enforcer{mode: mode, state: s}
}

// NewLiveEnforcer is for calls as they happen. Its caller makes a call wait when a decision says so.
func (p *Policy) NewLiveEnforcer(mode toolcall.Mode) *Enforcer {
	e := p.NewEnforcer(mode)
	e.state.workspace.RealTime = true
	return e
}

// CheckEnforceable fails if the policy reads what only a recording has. A live enforcer would refuse every call.
func (p *Policy) CheckEnforceable() error {
	if p.Needs().Costs {
		return fmt.Errorf("%s cannot be enforced: its budget has counts: recorded, and the proxy does not see what "+
			"calls and turns cost; remove that setting, and the budget spends cost_per_call", p.Name())
	}
	return nil
}

// In returns an enforcer in another mode that shares this one's sessions, so that a change of mode resets no budget.
func (e *Enforcer) In(mode toolcall.Mode) *Enforcer { return &Enforcer{mode: mode, state: e.state} }

// Policy is the policy that is applied.
func (e *Enforcer) Policy() *Policy { return e.state.policy }

// Mode is the mode in which it is applied.
func (e *Enforcer) Mode() toolcall.Mode { return e.mode }

// Decide decides a recorded call and its result. It fails on a call that is not a valid record.
func (e *Enforcer) Decide(call toolcall.Call) (toolcall.Decision, error) {
	record, err := call.MarshalJSON()
	if err != nil {
		return toolcall.Decision{}, err
	}
	call, err = toolcall.Parse(string(record))
	if err != nil {
		return toolcall.Decision{}, err
	}
	return e.decide(&call), nil
}

func (e *Enforcer) decide(call *toolcall.Call) toolcall.Decision {
	s := e.state
	s.mu.Lock()
	defer s.mu.Unlock()
	var decision engine.Decision
	var took time.Duration
	usable := e.withState(call, func(state engine.State) {
		decision, took = s.deciderOf(call).Before(e.mode, state)
		decision.Outcome, _ = s.deciderOf(call).After(e.mode, state, decision.Outcome)
	})
	if !usable {
		decision = engine.Decision{Outcome: stateUnusable}
	}
	row := decision.Row(call, e.mode, max(took, 0))
	row.Policy, row.PolicyDigest = s.policy.Name(), s.policy.Digest()
	return row
}

// Before decides a call that is about to run, books it unless it is blocked, and says how long deciding took.
// The call must be a valid record, as [toolcall.Parse] gives.
func (e *Enforcer) Before(call *toolcall.Call) (engine.Decision, time.Duration) {
	s := e.state
	s.mu.Lock()
	defer s.mu.Unlock()
	var decision engine.Decision
	var took time.Duration
	if !e.withState(call, func(state engine.State) { decision, took = s.deciderOf(call).Before(e.mode, state) }) {
		return engine.Decision{Outcome: stateUnusable}, took
	}
	return decision, took
}

// After folds the call's result into the outcome that Before gave. The redaction is nil if the result stays as it is.
func (e *Enforcer) After(call *toolcall.Call, before *engine.Outcome) (*engine.Outcome, engine.Redaction) {
	s := e.state
	s.mu.Lock()
	defer s.mu.Unlock()
	if needs := s.policy.Needs(); s.saved != nil && !needs.Result && !needs.History {
		return before, nil // nothing to read in the result, so nothing to save
	}
	var outcome *engine.Outcome
	var redaction engine.Redaction
	after := func(state engine.State) { outcome, redaction = s.deciderOf(call).After(e.mode, state, before) }
	if !e.withState(call, after) {
		if before.Denied() {
			return before, nil
		}
		return stateUnusable, nil
	}
	return outcome, redaction
}

// withState makes call the one to decide, and runs use on its session's state.
// It reports false if that state is in a folder that cannot be used.
func (e *Enforcer) withState(call *toolcall.Call, use func(engine.State)) bool {
	s := e.state
	s.workspace.Put(call)
	if s.saved != nil {
		return s.saved.update(call, e.mode, use)
	}
	use(s.inMemory(call))
	return true
}

func (s *enforcerState) deciderOf(call *toolcall.Call) engine.Decider {
	return deciderOf(call, s.policy.engine, s.decider)
}

// inMemory finds or starts the state of the call's session.
func (s *enforcerState) inMemory(call *toolcall.Call) engine.State {
	var state engine.State
	if call.Session == "" {
		state.Own = new(engine.Memory)
	} else {
		key := SessionKey(call.Session)
		state.Own = &s.sessions.of(key)[0]
		s.used[key] = time.Now()
	}
	state.Shared = state.Own
	if s.ordered {
		state.Shared = &s.sessions.of(sharedKey)[0]
	}
	return state
}

// Forget drops the sessions that have had no call for that long. What all sessions share stays.
func (e *Enforcer) Forget(idle time.Duration) {
	s := e.state
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, used := range s.used {
		if time.Since(used) >= idle {
			s.sessions.Forget(key)
			delete(s.used, key)
		}
	}
}

// ForgetSession drops one session, so that its next call is its first.
func (e *Enforcer) ForgetSession(session string) {
	s, key := e.state, SessionKey(session)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions.Forget(key)
	delete(s.used, key)
}

// Close stops the program of an external policy. Other enforcers need no closing.
func (e *Enforcer) Close() {
	s := e.state
	s.mu.Lock()
	defer s.mu.Unlock()
	if closer, ok := s.decider.(engine.Closer); ok {
		closer.Close()
	}
}
