package chats

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// A stream is the response that is arriving as events. A call first appears in it without its arguments.
type stream struct {
	// number goes up whenever a response starts or ends, since each uses the same indexes again.
	number int
	at     time.Time
}

// streamKey names a call of the current stream by its slot: one of its ids, or its index.
func (c *conversations) streamKey(slot string) string {
	return fmt.Sprint("stream", c.stream.number, "/", slot)
}

func (c *conversations) streamed(slot string) *reader.Entry { return c.queue.Find(c.streamKey(slot)) }

// readStreamEvent reports whether v is an event of a streamed response.
func (c *conversations) readStreamEvent(v gjson.Result) bool {
	kind := v.Get("type").Str
	return c.readResponsesEvent(kind, v) || c.readAnthropicEvent(kind, v) || c.readChunk(v) ||
		kind == "" && c.readBedrockEvent(v)
}

func (c *conversations) readResponsesEvent(kind string, v gjson.Result) bool {
	switch kind {
	case "response.created":
		c.stream = stream{number: c.stream.number + 1, at: reader.Time(v.Get("response.created_at"))}
		if earlier, ok := c.ends[xxh3.HashString(v.Get("response.previous_response_id").Str)]; ok {
			if earlier.number != c.now.number {
				c.request = "" // it was another conversation's
			}
			c.now = earlier
			c.establish()
		} else if !c.now.established {
			c.startAlone()
		}
		c.startTurn(v.Get("response.id").Str, v.Get("response.model").Str, v.Raw)
	case "response.output_item.added", "response.output_item.done":
		c.readStreamedItem(v.Get("item"), v.Get("item.id").Str, kind == "response.output_item.done")
	case "response.function_call_arguments.delta":
		c.addPart(v.Get("item_id").Str, v.Get("delta").Str)
	case "response.function_call_arguments.done":
		if call := c.streamed(v.Get("item_id").Str); call != nil {
			c.complete(call, message.Event{Value: v.Get("arguments")})
		}
	case "response.completed", "response.incomplete":
		c.at = reader.Time(v.Get("response.created_at"))
		if c.turns.now == nil || c.turns.now.Tokens() > 0 { // the log lacks its start
			c.readTurn(v.Get("response"))
		}
		c.countTurn(v.Get("response.usage"))
		c.apply(message.Reply(v.Get("response")), fromLoneReply)
		if id := v.Get("response.id").Str; id != "" {
			c.endResponse(id)
		}
		c.stream.number++
	}
	return strings.HasPrefix(kind, "response.")
}

func (c *conversations) readAnthropicEvent(kind string, v gjson.Result) bool {
	switch kind {
	case "message_start":
		c.stream = stream{number: c.stream.number + 1}
		c.startTurn(v.Get("message.id").Str, v.Get("message.model").Str, v.Raw)
		c.countTurn(v.Get("message.usage"))
	case "message_delta":
		c.countTurn(v.Get("usage"))
	case "content_block_start":
		c.readStreamedItem(v.Get("content_block"), v.Get("index").Raw, false)
	case "content_block_delta":
		c.addPart(v.Get("index").Raw, v.Get("delta.partial_json").Str)
	case "content_block_stop":
		c.endBlock(v.Get("index").Raw)
	case "message_stop":
		c.stream.number++
	default:
		return false
	}
	return true
}

// readBedrockEvent reads an event of ConverseStream, which is an object with one key.
func (c *conversations) readBedrockEvent(v gjson.Result) bool {
	var kind string
	var event gjson.Result
	v.ForEach(func(key, value gjson.Result) bool {
		kind, event = key.Str, value
		return false
	})
	if kind == "metadata" && event.Get("usage.inputTokens").Exists() {
		c.countTurn(event.Get("usage"))
		c.timeTurn(event.Get("metrics.latencyMs"))
	}
	if kind == "messageStart" {
		c.startTurn("", "", strconv.Itoa(c.stream.number)) // nothing in these events tells one response from another
	}
	if !strings.HasPrefix(kind, "contentBlock") && kind != "messageStart" && kind != "messageStop" {
		return false
	}
	c.readCall = true
	slot := event.Get("contentBlockIndex").Raw
	switch kind {
	case "contentBlockStart":
		if use := event.Get("start.toolUse"); use.Exists() {
			id, tool := use.Get("toolUseId").Str, use.Get("name").Str
			c.startStreamed(message.Event{Kind: message.Called, ID: id, Tool: tool}, slot)
		}
	case "contentBlockDelta":
		c.addPart(slot, event.Get("delta.toolUse.input").Str)
	case "contentBlockStop":
		c.endBlock(slot)
	default:
		c.stream = stream{number: c.stream.number + 1, at: c.at}
	}
	return true
}

func (c *conversations) endBlock(slot string) {
	if call := c.streamed(slot); call != nil && len(call.Streamed) == 0 {
		call.Streamed = []byte("{}") // a tool without parameters streams no parts
	}
}

// readChunk reads an event of Chat Completions.
func (c *conversations) readChunk(v gjson.Result) bool {
	isLast := v.Get("object").Str == "chat.completion.chunk" && v.Get("choices").Raw == "[]"
	if !isLast && !v.Get("choices.0.delta").Exists() {
		return false
	}
	c.readChunkTurn(v)
	if isLast {
		return true
	}
	if v.Get("choices.0.index").Int() != 0 {
		return true // only one choice is ever acted on
	}
	c.stream.at = reader.Time(v.Get("created"))
	for _, part := range v.Get("choices.0.delta.tool_calls").Array() {
		slot := v.Get("id").Str + "/" + part.Get("index").Raw
		id, tool := part.Get("id").Str, part.Get("function.name").Str
		if call := c.streamed(slot); tool != "" && (call == nil || id != "" && id != call.ID) {
			c.startStreamed(message.Event{Kind: message.Called, ID: id, Tool: tool}, slot)
		}
		c.addPart(slot, part.Get("function.arguments").Str)
	}
	if reader.First(v, "choices.0.finish_reason").Exists() {
		c.stream.number++
	}
	return true
}

func (c *conversations) readStreamedItem(item gjson.Result, slot string, done bool) {
	for _, e := range message.Events(item) {
		if e.Kind != message.Called {
			continue
		}
		call := c.streamed(e.ID)
		if call == nil {
			begun := e
			begun.Value = gjson.Result{}
			begun.Result = gjson.Result{}
			call = c.startStreamed(begun, slot)
		}
		if done {
			c.complete(call, e)
		}
	}
}

func (c *conversations) startStreamed(e message.Event, slot string) *reader.Entry {
	c.closeOpening()
	c.now.hash = extend(c.now.hash, e)
	c.at = c.stream.at
	call := c.addCall(e, fromLoneReply)
	c.queue.Alias(call, c.streamKey(slot))
	c.queue.Alias(call, c.streamKey(e.ID))
	c.ends[c.now.hash] = c.now
	return call
}

func (c *conversations) addPart(slot, part string) {
	if call := c.streamed(slot); call != nil {
		c.queue.Stream(call, part)
	}
}
