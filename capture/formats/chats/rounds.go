package chats

import (
	"slices"
	"strconv"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// A round is the calls that a model made at once. They may lack ids or share one, and a result is then looked for
// only among them: an earlier call that never got its own must not take it.
type round struct {
	conversation int32
	calls        []*reader.Entry
}

// mostInRound bounds the calls that a result is compared with.
const mostInRound = 1000

// A callState is the State of a conversation's call.
type callState struct {
	round *round
	// before is the previous call, while the conversation is not established.
	before *reader.Entry
}

func stateOf(call *reader.Entry) *callState { return call.State.(*callState) }

// callKey names the current conversation's latest call with an id, or with the empty id its latest call of all.
func (c *conversations) callKey(id string) string { return strconv.Itoa(int(c.now.number)) + "/" + id }

func (c *conversations) joinRound(call *reader.Entry) {
	if c.round == nil || c.round.conversation != c.now.number || len(c.round.calls) == mostInRound {
		c.round = &round{conversation: c.now.number}
	}
	c.round.calls = append(c.round.calls, call)
	call.State = &callState{round: c.round}
	if call.ID != "" {
		c.queue.Alias(call, c.callKey(""))
	}
}

// unanswered is the call that a result or a decision is for, or nil.
func (c *conversations) unanswered(e message.Event) *reader.Entry {
	latest := c.queue.Find(c.callKey(e.ID))
	if latest != nil && e.ID != "" {
		return c.firstUnanswered(latest, func(call *reader.Entry) bool {
			return call.ID == e.ID && call.Line == latest.Line
		})
	}
	if latest = c.queue.Find(c.callKey("")); latest == nil {
		return nil
	}
	// A message's name is not always a tool's.
	isNamed := func(call *reader.Entry) bool { return call.Tool == e.Pair }
	namesTool := slices.ContainsFunc(stateOf(latest).round.calls, isNamed)
	return c.firstUnanswered(latest, func(call *reader.Entry) bool {
		if namesTool {
			return isNamed(call) && (e.ID == "" || call.ID == "")
		}
		return e.ID == "" && (e.Pair == "" || len(stateOf(latest).round.calls) == 1 && call.ID == "")
	})
}

func (c *conversations) firstUnanswered(inRound *reader.Entry, fits func(*reader.Entry) bool) *reader.Entry {
	for _, call := range stateOf(inRound).round.calls {
		if !call.Answered && !call.HasLeft() && fits(call) {
			return call
		}
	}
	return nil
}
