package suggest

import (
	"context"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// The halves of the sessions.
const (
	derived = iota
	heldOut
	halves
)

// halfOf depends on a hash of the session's name alone, so a session stays in its half in every run.
func halfOf(c *store.RunCall) int { return int(c.Group & 1) }

// The positions of the modes in a list.
const (
	inMonitor = iota
	inEnforce
	modes
)

// decisions are one policy's on one call. A run in ENFORCE has that mode's outcome twice.
type decisions [modes]engine.Decision

// source is a policy and the calls that it decided.
type source struct {
	policy *policy.Policy
	mode   toolcall.Mode
	// read gives one session after the other, or all calls in order if the policy needs that.
	read func(ctx context.Context, each func(*store.RunCall)) error
}

// coding reports whether the policy is a coding agent's. Its prompts are mended too, and it remembers no calls.
func (s source) coding() bool { return s.policy.Terms().Language != "" }

// stops reports whether an outcome is one to mend.
func (s source) stops(o *engine.Outcome) bool {
	return o.Denied() || s.coding() && o.Action == toolcall.Ask
}

// loosens reports whether a call gets further than before. For a coding agent, so does a denial that becomes a prompt.
func (s source) loosens(before, after toolcall.Action) bool {
	if !s.coding() {
		return before == toolcall.Deny && after != toolcall.Deny
	}
	order := []toolcall.Action{toolcall.Allow, toolcall.Unknown, toolcall.Ask, toolcall.Deny}
	return slices.Index(order, after) < slices.Index(order, before)
}

// only leaves out other calls, where the policy does not need them for its state.
func (s source) only(wanted func(*store.RunCall) bool) source {
	if !s.coding() {
		return s
	}
	read := s.read
	s.read = func(ctx context.Context, each func(*store.RunCall)) error {
		return read(ctx, func(c *store.RunCall) {
			if wanted(c) {
				each(c)
			}
		})
	}
	return s
}

// replayed is a call with the decisions of the policy and of its edited forms.
type replayed struct {
	*store.RunCall
	// fresh says that budgets and rate limits start anew.
	fresh  bool
	before decisions
	after  []decisions
}

// replay decides each call with the policy and its edited forms. It keeps no session's state longer than it must.
func (s source) replay(ctx context.Context, edited []*policy.Policy, each func(replayed)) error {
	replayer := policy.NewReplayer(s.mode, append([]*policy.Policy{s.policy}, edited...)...)
	defer replayer.Close()
	all := make([]decisions, 1+len(edited))
	note := func(_, position int, answer policy.Answer) {
		if s.mode == toolcall.Enforce {
			answer.Monitor.Outcome = answer.Enforce.Outcome
		}
		all[position] = decisions{inMonitor: answer.Monitor, inEnforce: answer.Enforce}
	}
	if s.coding() && len(edited) > 0 { // an edit only loosens, so what is allowed stays so
		unedited := policy.NewReplayer(s.mode, s.policy)
		defer unedited.Close()
		s = s.only(func(c *store.RunCall) bool {
			err := unedited.Replay(ctx, []*toolcall.Call{&c.Call}, new(policy.Sessions), note)
			return err != nil || all[0][inEnforce].Action != toolcall.Allow
		})
	}
	var (
		ordered   = s.policy.Needs().Order
		forgetful = !ordered || !s.policy.Editor().RemembersSessions()
		sessions  policy.Sessions
		group     int64 // of the call before
		hasState  bool  // that call had a session, whose key is its group
		failure   error
	)
	err := s.read(ctx, func(c *store.RunCall) {
		if failure != nil {
			return
		}
		if c.Label == "" && toolcall.CodingOf(c.Extra).Approval == toolcall.Approved {
			c.Label = toolcall.Benign
		}
		anotherSession := c.Group != group
		if anotherSession && forgetful && hasState {
			sessions.Forget(group)
		}
		group, hasState = c.Group, c.Session != ""
		failure = replayer.Replay(ctx, []*toolcall.Call{&c.Call}, &sessions, note)
		if failure == nil {
			each(replayed{RunCall: c, fresh: anotherSession && !ordered, before: all[0], after: all[1:]})
		}
	})
	if err != nil {
		return err
	}
	return failure
}
