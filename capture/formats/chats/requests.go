package chats

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// passRequests gives each call of a history the words since the call before it, and returns those after the last.
// It sees the whole history, so a call that was read before takes its words away with it.
func passRequests(events []message.Event, words string) string {
	for i := range events {
		switch e := &events[i]; e.Kind {
		case message.Said:
			words = reader.JoinRequests(words, e.Words)
		case message.Called:
			e.Words, words = words, ""
		}
	}
	return words
}

// applyHistory takes the messages that were sent to a model. Unless they follow on from what was just read, it finds
// their conversation first.
func (c *conversations) applyHistory(events []message.Event, session string, followsOn, isRequest bool) {
	if !followsOn {
		c.request, c.round = "", nil
	}
	request := passRequests(events, c.request)
	if !followsOn {
		events = c.resume(events, session, isRequest)
	}
	c.apply(events, fromHistory)
	c.request = request
}

// takeRequest is what the person wrote before a call.
func (c *conversations) takeRequest(call message.Event, from origin) (words string) {
	if from != fromHistory {
		call.Words, c.request = c.request, ""
	}
	return strings.Clone(call.Words)
}

// endResponse notes how the conversation stood after a response, which a later request may name as its previous one.
func (c *conversations) endResponse(id string) {
	c.ends[xxh3.HashString(id)] = c.now
	c.afterResponse.Hear(id, "", c.request)
}
