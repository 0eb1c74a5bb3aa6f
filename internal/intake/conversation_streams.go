package intake

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// streamKey finds a call of the response that is being streamed, by one of its ids or its index.
func (c *conversations) streamKey(id string) string { return fmt.Sprint("stream", c.streams, "/", id) }

// readStreamEvent takes an event of a streamed response, in which a call first appears without its arguments.
func (c *conversations) readStreamEvent(v gjson.Result) bool {
	switch kind := v.Get("type").Str; {
	case kind == "response.created" || kind == "message_start":
		c.streams++
		c.streamAt = timeOf(v.Get("response.created_at"))
	case kind == "response.output_item.added" || kind == "response.output_item.done":
		c.streamedCall(v.Get("item"), v.Get("item.id").Str, kind == "response.output_item.done")
	case kind == "response.function_call_arguments.delta":
		c.streamedPart(v.Get("item_id").Str, v.Get("delta").Str)
	case kind == "response.function_call_arguments.done":
		if e := c.find(c.streamKey(v.Get("item_id").Str)); e != nil {
			c.complete(e, event{value: v.Get("arguments")})
		}
	case kind == "response.completed" || kind == "response.incomplete":
		c.at = timeOf(v.Get("response.created_at"))
		c.apply(replyEvents(v.Get("response")), true, true)
		c.ends[xxh3.HashString(v.Get("response.id").Str)] = c.now
		c.streams++
	case kind == "content_block_start":
		c.streamedCall(v.Get("content_block"), v.Get("index").Raw, false)
	case kind == "content_block_delta":
		c.streamedPart(v.Get("index").Raw, v.Get("delta.partial_json").Str)
	case kind == "content_block_stop":
		if e := c.find(c.streamKey(v.Get("index").Raw)); e != nil && len(e.streamed) == 0 {
			e.streamed = []byte("{}") // a tool without parameters streams no pieces
		}
	case kind == "message_stop":
		c.streams++
	case v.Get("choices.0.delta").Exists():
		c.readChunk(v)
	default:
		return strings.HasPrefix(kind, "response.")
	}
	return true
}

func (c *conversations) readChunk(v gjson.Result) {
	if v.Get("choices.0.index").Int() != 0 {
		return
	}
	c.streamAt = timeOf(v.Get("created"))
	for _, call := range v.Get("choices.0.delta.tool_calls").Array() {
		slot := v.Get("id").Str + "/" + call.Get("index").Raw
		e := c.find(c.streamKey(slot))
		if id := call.Get("id").Str; call.Get("function.name").Str != "" && (e == nil || id != "" && id != e.ID) {
			c.startStreamed(event{kind: called, id: id, tool: call.Get("function.name").Str}, slot)
		}
		c.streamedPart(slot, call.Get("function.arguments").Str)
	}
	if first(v, "choices.0.finish_reason").Exists() {
		c.streams++
	}
}

func (c *conversations) streamedCall(item gjson.Result, slot string, done bool) {
	for _, e := range appendEvents(nil, item) {
		if e.kind != called {
			continue
		}
		entry := c.find(c.streamKey(e.id))
		if entry == nil {
			entry = c.startStreamed(event{kind: called, id: e.id, tool: e.tool, server: e.server}, slot)
		}
		if done {
			c.complete(entry, e)
		}
	}
}

func (c *conversations) startStreamed(e event, slot string) *entry {
	c.now.hash, c.at = e.after(c.now.hash), c.streamAt
	entry := c.called(e, true, true)
	c.alias(entry, c.streamKey(slot))
	c.alias(entry, c.streamKey(e.id))
	c.ends[c.now.hash] = c.now
	return entry
}

func (c *conversations) streamedPart(slot, part string) {
	if e := c.find(c.streamKey(slot)); e != nil {
		e.streamed, e.size, c.size = append(e.streamed, part...), e.size+len(part), c.size+len(part)
	}
}
