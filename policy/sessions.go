package policy

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"maps"
	"slices"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Sessions is what one list of policies remembers of earlier calls: budgets, rate limits and history.
// The zero value has seen no call. It belongs to one goroutine.
type Sessions struct {
	// width is the number of memories in a session, which the first use sets.
	width int
	// Sessions lie in blocks and are found by number, so that millions of them give the collector little to follow.
	slots  map[int64]int32
	blocks [][]engine.Memory
	free   []int32
	// shelf is nil if all sessions stay in memory.
	shelf *shelf
}

const (
	sessionsPerBlock = 1024
	// sharedKey holds what all sessions share under a policy that needs all calls in one order.
	sharedKey = 0
)

// SessionKey is the number by which [Sessions] knows the session of that name.
func SessionKey(session string) int64 { return record.SessionGroup(session) }

// fit makes sure that the sessions are those of policies that need that many memories.
func (s *Sessions) fit(width int) error {
	if len(s.blocks) > 0 && s.width != width {
		return fmt.Errorf("the sessions belong to other policies: each has %d memories, not %d", s.width, width)
	}
	s.width = width
	return nil
}

// of finds or starts a session.
func (s *Sessions) of(key int64) []engine.Memory {
	slot, known := s.slots[key]
	if !known {
		slot = s.start(key)
	}
	start := int(slot%sessionsPerBlock) * s.width
	return s.blocks[slot/sessionsPerBlock][start : start+s.width]
}

func (s *Sessions) start(key int64) int32 {
	if s.slots == nil {
		s.slots = map[int64]int32{}
	}
	slot := int32(len(s.slots))
	if last := len(s.free) - 1; last >= 0 {
		slot, s.free = s.free[last], s.free[:last]
	}
	if int(slot) == len(s.blocks)*sessionsPerBlock {
		s.blocks = append(s.blocks, make([]engine.Memory, sessionsPerBlock*s.width))
	}
	s.slots[key] = slot
	return slot
}

// Forget drops a session, so that its next call is its first.
func (s *Sessions) Forget(key int64) {
	if slot, known := s.slots[key]; known {
		clear(s.of(key))
		delete(s.slots, key)
		s.free = append(s.free, slot)
	}
}

// Clear forgets every session, and what they share.
func (s *Sessions) Clear() {
	for key := range s.slots {
		s.Forget(key)
	}
}

// savedSessions is a stored format, in gob.
type savedSessions struct {
	Memories map[int64][]engine.SavedMemory
}

// SaveAll returns the state of every session, for [Sessions.Restore].
func (s *Sessions) SaveAll() ([]byte, error) { return s.Save(slices.Collect(maps.Keys(s.slots))) }

// Save returns the state of some sessions, with what all sessions share, for [Sessions.Restore].
func (s *Sessions) Save(keys []int64) ([]byte, error) {
	saved := savedSessions{Memories: make(map[int64][]engine.SavedMemory, len(keys)+1)}
	for _, key := range append(slices.Clip(keys), sharedKey) {
		if _, known := s.slots[key]; !known {
			continue
		}
		memories := make([]engine.SavedMemory, s.width)
		for i, memory := range s.of(key) {
			memories[i] = memory.Save()
		}
		saved.Memories[key] = memories
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(saved)
	return out.Bytes(), err
}

// Restore takes in sessions that were saved for the same policies. It keeps the sessions that were not saved.
func (s *Sessions) Restore(data []byte) error {
	var saved savedSessions
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved); err != nil {
		return fmt.Errorf("the saved sessions are damaged: %w", err)
	}
	for key, memories := range saved.Memories {
		if err := s.fit(len(memories)); err != nil {
			return err
		}
		session := s.of(key)
		for i, memory := range memories {
			session[i] = memory.Memory()
		}
	}
	return nil
}
