package desk

import (
	"container/list"
	"strings"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/decide"
)

const (
	// sessionsRoom bounds the memory of all sessions, in bytes. Past it, those that have been idle longest are dropped.
	sessionsRoom = 256 << 20
	// overhead is about what a session or an entry takes besides its texts.
	overhead = 1 << 10
)

// sessions are those that have had an event lately.
type sessions struct {
	room int
	// forget is told of a session that is dropped.
	forget func(name string)

	mu     sync.Mutex
	byName map[string]*session
	// idle has those that nobody has taken, the longest idle first.
	idle list.List
	size int
}

// take finds or starts a session, and locks it. A call without a session gets one of its own.
func (all *sessions) take(name string) *session {
	all.mu.Lock()
	s := all.byName[name]
	if s == nil {
		s = &session{name: strings.Clone(name)}
		if name != "" {
			all.byName[s.name] = s
		}
	}
	s.takers++
	if s.idle != nil {
		all.idle.Remove(s.idle)
		s.idle = nil
	}
	all.mu.Unlock()
	s.mu.Lock()
	return s
}

// release undoes take, and drops the sessions that have been idle too long or no longer fit.
func (all *sessions) release(s *session) {
	size := s.measure()
	s.mu.Unlock()
	if s.name == "" {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.size += size - s.size
	s.size, s.used = size, time.Now()
	s.takers--
	if s.takers == 0 {
		s.idle = all.idle.PushBack(s)
	}
	for all.idle.Len() > 0 {
		oldest := all.idle.Front().Value.(*session)
		if all.size <= all.room && s.used.Sub(oldest.used) < decide.ForgetAfter {
			return
		}
		all.idle.Remove(oldest.idle)
		delete(all.byName, oldest.name)
		all.size -= oldest.size
		all.forget(oldest.name)
	}
}
