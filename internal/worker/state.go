package worker

import (
	"bytes"
	"encoding/gob"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/shadow"
)

// A checkpoint is what one batch changed of a partition's state or, as a snapshot, all of it.
type checkpoint struct {
	Run string
	// Calls is the sequence number of the last batch of calls that is decided.
	Calls    uint64
	Snapshot bool
	Sessions shadow.Sessions
	// Used is when each session last had a call, in Unix seconds.
	Used map[int64]int64
	// Keys are of calls decided lately, and Older of those before them.
	Keys, Older []int64
}

// state is a partition as of one message of its log.
type state struct {
	run      string
	calls    uint64
	sessions shadow.Sessions
	used     map[int64]int64
	// recent lets a sender's retry be recognised. When the newer set is full, the older goes.
	recent [2]map[int64]bool
}

const recentKeys = 1 << 15

func newState(run string, calls uint64) *state {
	return &state{run, calls, shadow.Sessions{}, map[int64]int64{}, [2]map[int64]bool{{}, {}}}
}

func (s *state) apply(c *checkpoint) {
	if c.Snapshot {
		*s = *newState(c.Run, c.Calls)
	}
	s.calls = c.Calls
	maps.Copy(s.sessions, c.Sessions)
	maps.Copy(s.used, c.Used)
	for _, key := range c.Older {
		s.recent[1][key] = true
	}
	for _, key := range c.Keys {
		s.remember(key)
	}
}

func (s *state) remember(key int64) {
	if len(s.recent[0]) >= recentKeys {
		s.recent = [2]map[int64]bool{{}, s.recent[0]}
	}
	s.recent[0][key] = true
}

// admit drops the records of calls that are already decided, and notes the others in c.
func (s *state) admit(records []record.Record, c *checkpoint) []record.Record {
	now := time.Now().Unix()
	return slices.DeleteFunc(records, func(r record.Record) bool {
		known := func(key int64) bool { return s.recent[0][key] || s.recent[1][key] }
		if known(r.Key) || r.Arguments == "" && known(r.Slot) {
			return true
		}
		s.remember(r.Key)
		s.remember(r.Slot)
		if c.Keys = append(c.Keys, r.Key, r.Slot); r.Session != "" {
			c.Used[r.Group()], s.used[r.Group()] = now, now
		}
		return false
	})
}

// complete adds the memories of the sessions that c used.
func (s *state) complete(c *checkpoint) {
	for group := range c.Used {
		c.Sessions[group] = s.sessions[group]
	}
	if global, ok := s.sessions[shadow.GlobalGroup]; ok {
		c.Sessions[shadow.GlobalGroup] = global
	}
}

// snapshot forgets idle sessions and returns the rest.
func (s *state) snapshot(idle time.Duration) *checkpoint {
	for group, used := range s.used {
		if idle > 0 && time.Since(time.Unix(used, 0)) > idle {
			delete(s.used, group)
			delete(s.sessions, group)
		}
	}
	return &checkpoint{s.run, s.calls, true, s.sessions, s.used, slices.Collect(maps.Keys(s.recent[0])), slices.Collect(maps.Keys(s.recent[1]))}
}

// A message of the log is a checkpoint, then a batch of decisions.

func encode(c *checkpoint, decisions []byte) ([]byte, error) {
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(c)
	return append(record.AppendText(nil, body.String()), decisions...), err
}

func decodeCheckpoint(message []byte) (*checkpoint, error) {
	c := new(checkpoint)
	return c, gob.NewDecoder(strings.NewReader(record.NewCursor(message).Text())).Decode(c)
}

// Decisions is the batch of decisions in a message of the log.
func Decisions(message []byte) []byte {
	in := record.NewCursor(message)
	in.Text()
	return in.Rest()
}
