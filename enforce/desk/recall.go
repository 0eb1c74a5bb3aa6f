package desk

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A policy that counts calls may meet a session in its middle: serve has restarted, a rollout has begun, or events came
// late. It is then told of the session's recorded calls, so that no budget is reset and the replay agrees with it.

// How long a call waits for its session's recorded calls, if it may be stopped and if not.
const (
	guardedPatience = 1500 * time.Millisecond
	shadowPatience  = 100 * time.Millisecond
)

// mostTold is about the most that a policy keeps of one session's calls.
const mostTold = 4 << 20

// A memory says how a policy has come to know a session.
type memory struct {
	// mode is the one in which it has seen every call, or empty if there were several.
	mode toolcall.Mode
	// stale says that it has missed something.
	stale bool
}

// remembers is false of a policy whose sessions share their limits, since one session's calls cannot restore those.
func remembers(p *policy.Policy) bool { return p != nil && p.Needs().Session && !p.Needs().Order }

// recall brings the policies of a call's orders up to date. It fails only if one knows nothing of the session.
func (d *Desk) recall(ctx context.Context, s *session, o rollout.Orders) (known bool) {
	if s.name == "" || !remembers(o.Policy) && !remembers(o.Standby) {
		s.memories = nil
		return true
	}
	read := sync.OnceValues(func() ([]toolcall.Call, error) { return d.stored(ctx, s, decide.Guards(o)) })
	before := s.memories
	s.memories, known = map[string]*memory{}, true
	for _, p := range []*policy.Policy{o.Policy, o.Standby} {
		if !remembers(p) || s.memories[p.Digest()] != nil {
			continue
		}
		mode := toolcall.Monitor
		if p == o.Policy {
			mode = o.Mode
		}
		m := before[p.Digest()]
		if m == nil || m.stale {
			if earlier, err := read(); err == nil {
				d.decider.Recall(p, mode, s.name, earlier)
				s.noteRecalled(earlier)
				m = &memory{mode: mode}
			}
		}
		if m == nil {
			known = known && p != o.Policy && p != o.Suspended
			continue
		}
		if m.mode != mode || p != o.Policy { // a standby is not told of the calls that are stopped
			m.mode = ""
		}
		s.memories[p.Digest()] = m
	}
	return known
}

// stored reads the session's recorded calls, those of this process included.
func (d *Desk) stored(ctx context.Context, s *session, guarded bool) ([]toolcall.Call, error) {
	if d.Stored == nil {
		return nil, nil
	}
	patience := shadowPatience
	if guarded {
		patience = guardedPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.latest != nil {
		if err := d.records.AwaitPlace(ctx, s.latest); err != nil {
			return nil, err
		}
	}
	return d.Stored(ctx, s.name, s.latest != nil)
}

func (s *session) noteRecalled(earlier []toolcall.Call) {
	s.told = 0
	for i := range earlier {
		s.noteTold(&earlier[i])
	}
	for _, e := range s.entries {
		e.recalled = e.decision != nil
	}
}

func (s *session) noteTold(call *toolcall.Call) {
	if s.memories != nil {
		s.told = min(mostTold, s.told+overhead/8+len(call.Arguments)+len(call.Result)+len(call.UserRequest))
	}
}

func (s *session) noteDecided(e *entry, o rollout.Orders) {
	s.noteTold(&e.call)
	if o.Frozen { // no policy sees the call, but a replay will
		s.noteMissed()
	}
}

// noteMissed is for something that is recorded, and that the policies were not told.
func (s *session) noteMissed() {
	for _, m := range s.memories {
		m.stale = true
	}
}

// whyUnrepeatable is empty if a replay will know the session as the policy in force does now.
func (s *session) whyUnrepeatable(e *entry, o rollout.Orders) string {
	if o.Policy == nil || !o.Policy.Needs().Session {
		return ""
	}
	beside := func(other *entry) bool { return other != e && other.state != ended && other.mayEnd }
	switch m := s.memories[o.Policy.Digest()]; {
	case o.Policy.Needs().Order:
		return "its limits count from the start of serve"
	case s.name == "":
		return ""
	case m == nil || m.stale:
		return "the session's earlier calls could not be read in time"
	case m.mode != o.Mode:
		return "the session has run in several modes"
	case o.Policy.Needs().History && slices.ContainsFunc(s.entries, beside):
		return "an earlier call had not ended"
	}
	return ""
}
