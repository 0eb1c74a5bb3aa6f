package chats

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A conversation is how one stood at some point. A large log leaves millions, so it is small and has no pointers.
type conversation struct {
	hash uint64
	// began names the session if the log does not. It is set at the first call.
	began         uint64
	number, calls int32
	// named is the place in sessionNames of the session that the log gives.
	named int32
	// established says that more than lone responses were read. Until then, its calls have no session.
	established bool
}

// conversations are those of one file.
type conversations struct {
	out   *reader.Sink
	queue *reader.Queue
	now   conversation
	// ends has each conversation as it stood at the end of a document, by its hash or by that of a response's id.
	ends    map[uint64]conversation
	started int32
	names   sessionNames
	// sameStart counts the conversations that have begun in the same way, by their hash at the first call.
	sameStart map[uint64]int32
	// seen has each call by its fingerprint, and latest each conversation at its last call, by its number.
	seen   sightings
	latest []conversation
	// opened counts the requests without calls whose conversations have made none since, by their hash.
	opened map[uint64]int
	// hasContinued says that the file has several requests of one conversation.
	hasContinued bool
	// hasOpenings says that the file has the first requests of its conversations.
	hasOpenings     bool
	hasGatewayCalls bool
	// hasBareCalls says that a call was seen without its arguments.
	hasBareCalls bool
	// readCall says that something about a call was understood in the current document.
	readCall bool
	// line and at are those of the current document.
	line   int64
	at     time.Time
	stream stream
	turns  turns
	// round takes the next call. It is nil once anything else has happened.
	round *round
	// request is what the person has written since the current conversation's last call.
	// afterResponse has the same for the end of each response, by its id.
	request       string
	afterResponse reader.Requests
}

// An origin is the part of a document that events come from.
type origin int

const (
	// fromHistory events were sent to the model, so the document's time is not theirs.
	fromHistory origin = iota
	fromReply
	// fromLoneReply events came without their request, and a later request may repeat them.
	fromLoneReply
)

func newConversations(out *reader.Sink) *conversations {
	return &conversations{
		out:       out,
		queue:     reader.NewQueue(out),
		names:     newSessionNames(),
		ends:      map[uint64]conversation{},
		sameStart: map[uint64]int32{},
		latest:    make([]conversation, 1),
		opened:    map[uint64]int{},
		turns:     turns{parked: map[uint64][]*reader.Turn{}},
	}
}

// extend adds an event to a conversation's hash. It leaves out what clients rewrite between requests.
func extend(hash uint64, e message.Event) uint64 {
	seed := hash + uint64(e.Kind)
	switch {
	case e.Kind == message.Said:
		return xxh3.HashStringSeed(e.Value.Str, seed)
	case e.Kind == message.Called && e.ID == "":
		return xxh3.HashStringSeed("\x00"+e.Tool+e.Value.Raw, seed)
	}
	return xxh3.HashStringSeed(e.ID+"\x00"+e.Tool, seed)
}

func (c *conversations) start(session string) {
	c.started++
	c.request = ""
	c.latest = append(c.latest, conversation{})
	c.now = conversation{
		number: c.started, named: c.names.placeOf(session), hash: xxh3.HashString(session), established: true,
	}
}

// startAlone starts the conversation of a response that came without any request.
func (c *conversations) startAlone() {
	c.start("")
	c.now.established = false
}

// aloneKey names the last call of a conversation that is not established. Each knows the one before it.
func (c *conversations) aloneKey() string { return fmt.Sprint("sessionless/", c.now.number) }

// establish gives the current conversation's calls their session, once something shows that they belong together.
func (c *conversations) establish() {
	if c.now.established {
		return
	}
	c.now.established = true
	for call := c.queue.Find(c.aloneKey()); call != nil; call = stateOf(call).before {
		call.Session = c.names.of(c.now)
	}
}

// resume finds the conversation that events continue, or starts one, and returns the events that are new.
// The very same events again are a retry if they are a request, and otherwise another conversation.
func (c *conversations) resume(events []message.Event, session string, isRequest bool) []message.Event {
	c.start(session)
	hash, known := c.now.hash, 0
	for i, e := range events {
		hash = extend(hash, e)
		if earlier := c.ends[hash]; earlier.calls > 0 && earlier.established && (i < len(events)-1 || isRequest) {
			c.now = earlier
			known = i + 1
		}
	}
	c.hasContinued = c.hasContinued || known > 0
	if known == 0 && !slices.ContainsFunc(events, isAboutTool) {
		c.opened[hash]++
		return events
	}
	// Saved conversations that repeat each other's calls are runs of one task, unless they are plainly cut.
	if isRequest || session != "" || events[0].Kind != message.Said {
		return c.rejoin(events[known:])
	}
	return events[known:]
}

// apply takes new events of the current conversation.
func (c *conversations) apply(events []message.Event, from origin) {
	for i, e := range events {
		// A request may end in a reminder that the next one leaves out.
		if c.now.calls > 0 && !slices.ContainsFunc(events[i:], isAboutTool) {
			c.ends[c.now.hash] = c.now
		}
		if from == fromHistory && c.now.calls == 0 {
			c.resumeTurns()
		}
		c.readCall = c.readCall || isAboutTool(e)
		if e.Kind == message.Called && from != fromHistory {
			if streamed := c.streamed(e.ID); streamed != nil {
				c.complete(streamed, e)
				continue
			}
		}
		if e.Kind == message.Called {
			c.closeOpening()
		} else if e.Kind != message.Decided {
			c.round = nil
		}
		c.now.hash = extend(c.now.hash, e)
		switch e.Kind {
		case message.Said:
			if from != fromHistory {
				c.request = reader.JoinRequests(c.request, e.Words)
			}
		case message.Called:
			if e.Tool == "" {
				c.out.Reject(c.line, errUnknownShape)
				continue
			}
			c.addCall(e, from)
		case message.Answered:
			c.answer(e)
		case message.Decided:
			c.decide(e)
		}
	}
	if len(events) > 0 && c.now.calls > 0 {
		c.ends[c.now.hash] = c.now
	}
}

var errUnknownShape = errors.New("it holds a tool call without a name, or in a shape that is not known; " +
	"say where its fields are with --map")

func (c *conversations) answer(e message.Event) {
	if call := c.unanswered(e); call != nil {
		release(call)
		c.queue.Answer(call, e.Value, e.Status)
	}
}

func isAboutTool(e message.Event) bool { return e.Kind != message.Said }

func (c *conversations) addCall(e message.Event, from origin) *reader.Entry {
	if call := c.approved(e); call != nil {
		c.complete(call, e)
		return call
	}
	c.now.calls++
	if c.now.calls == 1 && c.now.named == unnamed {
		// Named for how it began, which stays the same however the file grows.
		c.now.began = c.now.hash + uint64(c.sameStart[c.now.hash])
		c.sameStart[c.now.hash]++
		c.placeLeadingTurns(e.Agent)
	}
	c.remember(e)
	loneKey := "alone/" + e.ID + "/" + e.Tool
	if earlier := c.queue.Find(loneKey); earlier != nil && from == fromHistory && !earlier.Answered {
		earlier.Session, earlier.UserRequest = c.names.of(c.now), c.takeRequest(e, from)
		c.queue.Forget(loneKey)
		c.queue.Alias(earlier, c.callKey(e.ID))
		return earlier
	}
	call := &toolcall.Call{ID: e.ID, Session: c.names.of(c.now), Agent: e.Agent, UserRequest: c.takeRequest(e, from)}
	call.Server, call.Tool = e.Target()
	if from != fromHistory {
		call.Time = c.at
	}
	entry := c.queue.Add(c.line, c.callKey(e.ID), call)
	c.joinRound(entry)
	if from != fromHistory {
		entry.AskedBy(c.turns.now)
	}
	if !c.now.established {
		entry.Session = ""
		stateOf(entry).before = c.queue.Find(c.aloneKey())
		c.queue.Alias(entry, c.aloneKey())
	}
	if e.Status == toolcall.StatusHeld {
		entry.Status = e.Status
		c.queue.Alias(entry, approvalKey(e.Approval))
	}
	c.complete(entry, e)
	if from == fromLoneReply && e.ID != "" {
		c.queue.Alias(entry, loneKey)
	}
	return entry
}

// complete gives a call what an event knows of its arguments and result.
func (c *conversations) complete(call *reader.Entry, e message.Event) {
	if arguments := e.Arguments(); arguments != reader.Unknown {
		call.Arguments = arguments
		call.Streamed = nil
	}
	c.queue.Keep(call)
	if e.Result.Type != gjson.Null {
		c.queue.Answer(call, e.Result, e.Status)
	}
}
