package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Model conversations have no ids that can be trusted, and each request repeats
// the one before it. So a conversation is known by a running hash of its events,
// and a document continues the earlier one whose events are all at its start.

type conversation struct {
	number  int
	session string
	hash    uint64
	calls   int
}

type conversations struct {
	*queue
	// ends has each conversation as it stood at the end of a document.
	ends     map[uint64]conversation
	now      conversation
	count    int
	named    map[uint64]int
	line     int64
	at       time.Time
	streams  int
	streamAt time.Time
}

func readConversations(in *input, out *sink) error {
	c := &conversations{queue: newQueue(out), ends: map[uint64]conversation{}, named: map[uint64]int{}}
	return in.readInOrder(c.queue, c.read)
}

var sessionPaths = []string{"session", "session_id", "sessionId", "conversation_id", "conversationId", "thread_id", "metadata.session_id", "metadata.conversation_id", "conversation.id", "conversation"}

func (c *conversations) read(d document) {
	c.line, c.at = d.line, time.Time{}
	session, hasHistory := "", d.continued
	walk(d.Result, func(v gjson.Result) bool {
		if session = cmp.Or(text(first(v, sessionPaths...)), session); c.at.IsZero() {
			c.at = timeOf(first(v, "created", "created_at", "timestamp"))
		}
		if c.readStreamEvent(v) {
			return true
		}
		if previous := v.Get("previous_response_id").Str; previous != "" {
			c.now, hasHistory = cmp.Or(c.ends[xxh3.HashString(previous)], c.now), true
		}
		found := false
		if history := historyOf(v); history.Exists() {
			var events []event
			for _, message := range history.Array() {
				events = appendEvents(events, message)
			}
			if v.Get("previous_response_id").Str == "" && !d.continued {
				events = c.resume(events, session, v.Get("model").Exists())
			}
			c.apply(events, false, false)
			hasHistory, found = true, true
		}
		if events := replyEvents(v); len(events) > 0 || v.Get("role").Exists() {
			if !hasHistory && session != "" && session != c.now.session {
				c.start(session)
			}
			c.apply(events, true, !hasHistory && !v.Get("role").Exists() || v.Get("model").Exists())
			if id := v.Get("id").Str; strings.HasPrefix(id, "resp") {
				c.ends[xxh3.HashString(id)] = c.now
			}
			return true
		}
		if found {
			// A wrapper may keep the reply beside the messages.
			c.apply(replyEvents(first(v, "response", "completion")), true, false)
		}
		return found
	})
}

func historyOf(v gjson.Result) gjson.Result {
	for _, key := range []string{"messages", "history", "input", "traj", "conversation", "conversations", "items"} {
		list := v.Get(key)
		if key == "messages" && strings.HasPrefix(list.Str, "[") && checkJSON(list.Str) == nil {
			list = gjson.Parse(list.Str)
		}
		if list.IsArray() && (roleOf(list.Get("0")) != "" || list.Get("0.call_id").Exists() || list.Get("0.type").Str == "reasoning") {
			return list
		} else if key == "input" && list.Type == gjson.String && v.Get("model").Exists() {
			return gjson.Parse(`[{"role":"user","content":` + list.Raw + `}]`)
		}
	}
	return gjson.Result{}
}

func (c *conversations) start(session string) {
	c.count++
	c.now = conversation{number: c.count, session: strings.Clone(session), hash: xxh3.HashString(session)}
}

// resume finds the conversation that events continue, or starts one, and returns the events that are new.
// The very same events again are a retry if they are a request, and otherwise another conversation.
func (c *conversations) resume(events []event, session string, isRequest bool) []event {
	c.start(session)
	hash, known := c.now.hash, 0
	for i, e := range events {
		hash = e.after(hash)
		if earlier, ok := c.ends[hash]; ok && earlier.calls > 0 && (i < len(events)-1 || isRequest) {
			c.now, known = earlier, i+1
		}
	}
	return events[known:]
}

// apply takes new events. Those of a reply are dated, and if they came alone their request may still follow.
func (c *conversations) apply(events []event, isReply, alone bool) {
	for i, e := range events {
		// A request may end in a reminder that the next one leaves out.
		if e.kind == said && c.now.calls > 0 && !slices.ContainsFunc(events[i:], func(e event) bool { return e.kind != said }) {
			c.ends[c.now.hash] = c.now
		}
		if e.kind == called && isReply && c.find(c.streamKey(e.id)) != nil {
			c.complete(c.find(c.streamKey(e.id)), e)
			continue
		}
		c.now.hash = e.after(c.now.hash)
		switch e.kind {
		case called:
			c.called(e, isReply, alone)
		case answered:
			if call := c.waiting(e.id); call != nil {
				c.answer(call, e.value, e.status)
			}
		}
	}
	if len(events) > 0 && c.now.calls > 0 {
		c.ends[c.now.hash] = c.now
	}
}

func (c *conversations) callKey(id string) string { return fmt.Sprint(c.now.number, "/", id) }

func (c *conversations) called(e event, isReply, alone bool) *entry {
	if c.now.calls++; c.now.session == "" {
		// Named for how it began, which stays the same however the file grows.
		c.now.session = fmt.Sprintf("conversation-%016x", c.now.hash+uint64(c.named[c.now.hash]))
		c.named[c.now.hash]++
	}
	identity := "alone/" + e.id + "/" + e.tool
	if earlier := c.find(identity); earlier != nil && !isReply && !earlier.answered {
		earlier.Session = c.now.session
		delete(c.index, identity)
		c.alias(earlier, c.callKey(e.id))
		return earlier
	}
	call := &toolcall.Call{ID: e.id, Session: c.now.session, Agent: e.agent, Server: e.server, Tool: e.tool}
	if isReply {
		call.Time = c.at
	}
	// Calls of one message may share an id; their results then come in the same order.
	key := c.callKey(e.id)
	for other := c.find(key); other != nil && !other.answered && other.line == c.line && len(key) < len(e.id)+99; other = c.find(key) {
		key += "+"
	}
	entry := c.add(c.line, key, call)
	if c.complete(entry, e); alone && e.id != "" {
		c.alias(entry, identity)
	}
	return entry
}

func (c *conversations) complete(entry *entry, e event) {
	if arguments := e.arguments(); arguments != "" {
		entry.Arguments, entry.streamed = arguments, nil
	}
	if c.keep(entry); e.result.Type != gjson.Null {
		c.answer(entry, e.result, e.status)
	}
}

func (c *conversations) waiting(id string) *entry {
	for key := c.callKey(id); c.find(key) != nil; key += "+" {
		if e := c.find(key); !e.answered {
			return e
		}
	}
	return nil
}
