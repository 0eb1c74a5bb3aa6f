package reader

import (
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A Turn is an answer of the model, as far as a log has told of it. A reader may fill it in until its call leaves
// the queue. One without tokens is not recorded.
type Turn struct {
	toolcall.Turn
	called bool
}

// TurnID names a turn that the log gives no id. In hex, a hash would often be masked as a card number.
func TurnID(hash uint64) string { return "turn-" + strconv.FormatUint(hash, 36) }

// A speaker is one agent of one session. A sub-agent's calls may be logged twice, so they carry no turns but its own.
type speaker struct{ session, agent string }

// speakerTurns finds a call for each turn that made none: the speaker's next, or else its last.
type speakerTurns struct {
	speaker speaker
	waiting []*Turn
	last    *Entry
}

func (q *Queue) speaker(session, agent string) *speakerTurns {
	s := q.speakers[speaker{session, agent}]
	if s == nil {
		s = &speakerTurns{speaker: speaker{strings.Clone(session), strings.Clone(agent)}}
		q.speakers[s.speaker] = s
	}
	return s
}

// NewTurn starts a turn of an agent. Its id must be the same on every read.
func (q *Queue) NewTurn(session, agent, id string) *Turn {
	turn := &Turn{Turn: toolcall.Turn{ID: strings.Clone(id)}}
	q.PlaceTurn(session, agent, turn)
	return turn
}

// PlaceTurn is [Queue.NewTurn] for a turn that was made before its session was known.
func (q *Queue) PlaceTurn(session, agent string, turn *Turn) {
	s := q.speaker(session, agent)
	s.waiting = append(s.waiting, turn)
}

// Lasted makes the turn at least as long as from one time to another, if both are known.
func (t *Turn) Lasted(from, to time.Time) {
	if took := MillisBetween(from, to); took != nil {
		t.DurationMS = max(t.DurationMS, *took)
	}
}

// AskedBy says which turn asked for the call, unless that is known already. The turn may be nil.
func (e *Entry) AskedBy(turn *Turn) {
	if turn != nil && e.turn == nil {
		e.turn, turn.called = turn, true
	}
}

// giveTurns hands a new entry the turns since its speaker's previous call.
func (q *Queue) giveTurns(e *Entry) {
	e.speaker = q.speaker(e.Session, e.Agent)
	e.nearby = e.speaker.waiting
	e.speaker.waiting, e.speaker.last = nil, e
}

// takeTurns gives the turns of an entry that leaves the queue.
func (q *Queue) takeTurns(e *Entry) (turns toolcall.Turns) {
	if e.speaker.last == e {
		e.nearby = append(e.nearby, e.speaker.waiting...)
		delete(q.speakers, e.speaker.speaker)
	}
	if e.turn != nil && e.turn.Tokens() > 0 {
		turns.Own = new(e.turn.Turn)
	}
	for _, turn := range e.nearby {
		if !turn.called && turn.Tokens() > 0 {
			turns.Others = append(turns.Others, turn.Turn)
		}
	}
	return turns
}
