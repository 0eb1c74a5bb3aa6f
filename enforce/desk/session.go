package desk

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mostEntries is how many of a session's calls are remembered.
const mostEntries = 128

// A session is what later events need to know of a session's earlier ones.
type session struct {
	name string

	// sessions.mu guards these.
	takers, size int
	used         time.Time
	idle         *list.Element

	// mu guards the rest, and keeps the session's decisions and records in one order.
	mu      sync.Mutex
	entries []*entry
	// request is what the person has written since the last call.
	request string
	// latest is the place of the last record.
	latest *recorder.Place
	// memories are by digest, for the policies that know the session's calls so far.
	memories map[string]*memory
	// told is about how many bytes those policies keep.
	told int
}

// An entry is one of a session's calls.
type entry struct {
	call    toolcall.Call
	content uint64
	// decision is nil if the call was not decided here.
	decision *decide.Case
	orders   rollout.Orders
	// unrepeatable is for the record's live decision.
	unrepeatable string
	answer       Answer
	state        state
	// prompted says that the call was put to the agent's user, and waiting that its answer is not settled.
	prompted, waiting bool
	// recalled says that a policy has been told of the call without its end.
	recalled bool
	// mayEnd says that word of its end is expected, and overdue that its turn is over without that.
	mayEnd, overdue bool
}

type state int

const (
	running state = iota
	// abandoned is a call whose end is no longer expected.
	abandoned
	ended
)

// contentOf tells calls apart where their events have no id.
func contentOf(call *toolcall.Call) uint64 {
	return xxh3.HashString(call.Tool + "\x00" + gjson.Get(string(call.Arguments), "@ugly").Raw)
}

// add takes a new call, which gets the person's request.
func (s *session) add(call toolcall.Call) *entry {
	call.UserRequest, s.request = cmp.Or(call.UserRequest, s.request), ""
	return s.remember(call)
}

// remember makes room by dropping the oldest call that is over, or else the oldest.
func (s *session) remember(call toolcall.Call) *entry {
	if len(s.entries) >= mostEntries {
		oldest := max(0, slices.IndexFunc(s.entries, func(e *entry) bool { return e.state != running }))
		s.entries[oldest].abandon()
		s.entries = slices.Delete(s.entries, oldest, oldest+1)
	}
	e := &entry{call: call, content: contentOf(&call)}
	e.call.ID = strings.Clone(call.ID)
	if call.ID == "" {
		e.call.ID = decide.NewID()
	}
	s.entries = append(s.entries, e)
	return e
}

// repeated finds the running call that a question asks about again, as where two hooks are set up.
func (s *session) repeated(call *toolcall.Call) *entry {
	if call.ID == "" {
		return nil
	}
	e := s.find(call)
	if e == nil || e.state != running || e.waiting || e.content != contentOf(call) {
		return nil
	}
	return e
}

// find is the latest call with that id. Without one, it is the latest like it, by preference one that has not ended.
func (s *session) find(call *toolcall.Call) (found *entry) {
	var content uint64
	if call.ID == "" {
		content = contentOf(call)
	}
	for _, e := range slices.Backward(s.entries) {
		alike := call.ID == "" && e.content == content
		if e.call.ID == call.ID || alike && e.state != ended {
			return e
		}
		if alike && found == nil {
			found = e
		}
	}
	return found
}

func (s *session) measure() int {
	size := overhead + len(s.name) + len(s.request) + s.told
	for _, e := range s.entries {
		c := &e.call
		size += overhead + len(c.ID) + len(c.Tool) + len(c.Agent) + len(c.Server) + len(c.Extra)
	}
	return size
}

func (e *entry) abandon() {
	if e.state == running && !e.waiting {
		e.decision.Abandon()
		e.state = abandoned
	}
}

// shed lets go of what is recorded already, but for Extra, which a later record replaces whole.
// The texts are cloned, since they are parts of the whole record.
func (e *entry) shed() {
	c := &e.call
	*c = toolcall.Call{
		ID: c.ID, Time: c.Time, Session: strings.Clone(c.Session), Tool: strings.Clone(c.Tool),
		Agent: strings.Clone(c.Agent), Server: strings.Clone(c.Server), Live: c.Live,
		Extra: toolcall.JSON(strings.Clone(string(c.Extra))),
	}
}
