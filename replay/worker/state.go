package worker

import (
	"bytes"
	"encoding/gob"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A checkpoint is what one batch changed of a partition's state or, as a snapshot, all of it.
type checkpoint struct {
	Run string
	// Work is the sequence number of the last message of work that is done.
	Work uint64
	// Epoch names the stream in which Work counts.
	Epoch    string
	Snapshot bool
	// Forgotten sessions go before the Saved ones are taken in.
	Forgotten []int64
	Saved     []byte
	// Used is when each session last had a call, in Unix seconds.
	Used map[int64]int64
}

// state is a partition as of one message of its log.
type state struct {
	run      string
	work     uint64
	epoch    string
	sessions policy.Sessions
	used     map[int64]int64
}

func newState(run string) *state { return &state{run: run, used: map[int64]int64{}} }

func (s *state) apply(c *checkpoint) error {
	if c.Snapshot {
		*s = *newState(c.Run)
	}
	s.work, s.epoch = c.Work, c.Epoch
	s.forget(c.Forgotten...)
	maps.Copy(s.used, c.Used)
	if len(c.Saved) == 0 {
		return nil
	}
	return s.sessions.Restore(c.Saved)
}

// lastDone is the last work that is done in the stream of that epoch.
func (s *state) lastDone(epoch string) uint64 {
	if epoch != s.epoch {
		return 0
	}
	return s.work
}

func (s *state) forget(groups ...int64) {
	for _, group := range groups {
		s.sessions.Forget(group)
		delete(s.used, group)
	}
}

// touch notes that the records' sessions are in use, and lists them.
func (s *state) touch(records []record.Record) map[int64]int64 {
	now, touched := time.Now().Unix(), map[int64]int64{}
	for i := range records {
		if records[i].Session != "" {
			touched[records[i].Group()] = now
		}
	}
	maps.Copy(s.used, touched)
	return touched
}

// change is the checkpoint after a batch that forgot some sessions and touched others.
func (s *state) change(forgotten []int64, touched map[int64]int64) (*checkpoint, error) {
	saved, err := s.sessions.Save(slices.Collect(maps.Keys(touched)))
	return &checkpoint{
		Run: s.run, Work: s.work, Epoch: s.epoch, Forgotten: forgotten, Saved: saved, Used: touched,
	}, err
}

// snapshot forgets idle sessions and returns the rest.
func (s *state) snapshot(idle time.Duration) (*checkpoint, error) {
	for group, used := range s.used {
		if idle > 0 && time.Since(time.Unix(used, 0)) > idle {
			s.forget(group)
		}
	}
	saved, err := s.sessions.SaveAll()
	return &checkpoint{Run: s.run, Work: s.work, Epoch: s.epoch, Snapshot: true, Saved: saved, Used: s.used}, err
}

// A message of the log is a checkpoint, then a batch of decisions.

func encodeEntry(c *checkpoint, decisions []byte) ([]byte, error) {
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(c)
	return append(record.AppendText(nil, body.String()), decisions...), err
}

func decodeCheckpoint(entry []byte) (*checkpoint, error) {
	c := new(checkpoint)
	return c, gob.NewDecoder(strings.NewReader(record.NewCursor(entry).Text())).Decode(c)
}

// Decisions is the batch of decisions in a message of the log.
func Decisions(entry []byte) []byte {
	in := record.NewCursor(entry)
	in.Text()
	return in.Rest()
}
