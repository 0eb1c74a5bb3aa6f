package counting

import (
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/store/decided"
	"github.com/woulddeny/woulddeny/internal/stream"
)

const (
	// A session is taken to have ended once half to all of this many calls of others have followed its last.
	quietCalls = 32_768
	// mostWaiting bounds the calls in memory.
	mostWaiting = 4 * quietCalls
)

// sessions holds the calls of the sessions that may still go on.
type sessions struct {
	count func(*decided.Call)
	// Each partition's calls come in batches of their own, so each has its own measure of quiet.
	partitions []partition
	quiet      int
	waiting    int
	// places has each session's place in open, or ended.
	places map[int64]int32
	open   []session
	free   []int32
}

const ended = -1

type partition struct {
	// calls counts those that have come, and so tells the partition's time.
	calls int
	// due lists the open sessions, by when they are next looked at.
	due []appointment
	// latest is the place of the last call's session.
	latest int32
}

type appointment struct {
	place int32
	at    int
}

type session struct {
	group int64
	calls []decided.Call
	// last is the partition's time at the last call.
	last int
}

func newSessions(ordered bool, count func(*decided.Call)) sessions {
	partitions := stream.Partitions
	if ordered {
		partitions = 1
	}
	return sessions{
		count: count, partitions: make([]partition, partitions), quiet: quietCalls / partitions,
		places: map[int64]int32{},
	}
}

// next gives the room for a session's next call, to be filled before another is asked for.
// It is nil if the session has been counted already, or if too many calls wait.
func (s *sessions) next(inPartition int, group int64) *decided.Call {
	p := &s.partitions[inPartition]
	s.endQuiet(p)
	if p.calls == 0 || s.open[p.latest].group != group {
		p.latest = s.placeOf(p, group)
	}
	if p.latest == ended || s.waiting == mostWaiting {
		return nil
	}
	p.calls++
	s.waiting++
	open := &s.open[p.latest]
	open.last = p.calls
	open.calls = slices.Grow(open.calls, 1)[:len(open.calls)+1]
	return &open.calls[len(open.calls)-1]
}

func (s *sessions) placeOf(p *partition, group int64) int32 {
	if place, known := s.places[group]; known {
		return place
	}
	place := int32(len(s.open))
	if last := len(s.free) - 1; last >= 0 {
		place, s.free = s.free[last], s.free[:last]
	} else {
		s.open = append(s.open, session{})
	}
	s.open[place].group, s.places[group] = group, place
	p.due = append(p.due, appointment{place: place, at: p.calls + s.quiet})
	return place
}

func (s *sessions) endQuiet(p *partition) {
	for len(p.due) > 0 && p.due[0].at <= p.calls {
		next := p.due[0]
		p.due = p.due[1:]
		if s.open[next.place].last+s.quiet/2 <= p.calls {
			s.end(next.place)
		} else {
			p.due = append(p.due, appointment{place: next.place, at: p.calls + s.quiet})
		}
	}
}

func (s *sessions) end(place int32) {
	const mostReused = 8 // calls; the room of a long session would mostly lie idle
	open := &s.open[place]
	for i := range open.calls {
		s.count(&open.calls[i])
	}
	s.waiting -= len(open.calls)
	s.places[open.group] = ended
	s.free = append(s.free, place)
	open.calls = open.calls[:0]
	if cap(open.calls) > mostReused {
		open.calls = nil
	}
}

func (s *sessions) endAll() {
	for _, p := range s.partitions {
		for _, open := range p.due {
			s.end(open.place)
		}
	}
}
