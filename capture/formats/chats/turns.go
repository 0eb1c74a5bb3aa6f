package chats

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// turns follows the responses of one file. A response is one turn, whether it is whole or streamed.
type turns struct {
	// now is the response that is being read, or nil.
	now *reader.Turn
	// streamID is the id in the chunks of now.
	streamID string
	// logged is what the current document says of its response, outside that response.
	logged toolcall.Turn

	// A conversation may have no session until its first call. Its turns till then are in leading while it is read.
	// Between requests they are in parked, by the hash that the next request's history will pass through.
	leading   []*reader.Turn
	leadingOf conversation
	parked    map[uint64][]*reader.Turn
}

// startTurn begins a response, unless it goes on with the one that is being read.
// One without an id of its own is named after the conversation so far and the text in which it starts.
func (c *conversations) startTurn(id, model, text string) {
	if !record.IsUniqueID(id) {
		id = reader.TurnID(xxh3.HashStringSeed(text, c.now.hash))
	}
	t := &c.turns
	if t.now != nil && t.now.ID == id {
		return
	}
	t.now, t.streamID = &reader.Turn{Turn: t.logged}, ""
	t.now.ID, t.now.Model = strings.Clone(id), strings.Clone(cmp.Or(model, t.logged.Model))
	t.logged = toolcall.Turn{Model: t.logged.Model} // its cost and time count once
	if session := c.names.of(c.now); session != "" {
		c.queue.PlaceTurn(session, "", t.now)
	} else {
		c.lead(t.now)
	}
}

// countTurn takes the usage of the response that is being read.
func (c *conversations) countTurn(usage gjson.Result) {
	if turn := c.turns.now; turn != nil && usage.IsObject() {
		message.UsageOf(usage).Raise(&turn.Turn)
		turn.CostUSD = cmp.Or(turn.CostUSD, message.Dollars(usage.Get("cost")))
	}
}

// readTurn takes a whole response, or a chunk of Gemini's, which has the same form.
func (c *conversations) readTurn(response gjson.Result) {
	v := reader.ObjectOf(response)
	usage := v.First("usage", "usageMetadata", "usage_metadata")
	id := v.First("id", "responseId", "response_id", "ResponseMetadata.RequestId").Str
	// Each of Gemini's chunks counts the prompt. Without an id to join them, only the last one is taken.
	isPart := id == "" && v.Get("candidates").Exists() &&
		!v.First("candidates.0.finishReason", "candidates.0.finish_reason").Exists()
	if !usage.IsObject() || isPart {
		c.turns.now = nil
		return
	}
	c.startTurn(id, v.First("model", "modelVersion", "model_version").Str, response.Raw)
	c.countTurn(usage)
	c.timeTurn(v.Get("metrics.latencyMs"))
}

func (c *conversations) timeTurn(millis gjson.Result) {
	if turn := c.turns.now; turn != nil {
		turn.DurationMS = max(turn.DurationMS, float64(message.Count(millis)))
	}
}

// readChunkTurn takes a chunk of Chat Completions. The usage comes last, in one without choices.
func (c *conversations) readChunkTurn(chunk gjson.Result) {
	if id := chunk.Get("id").Str; c.turns.now == nil || id != c.turns.streamID {
		c.startTurn(id, chunk.Get("model").Str, chunk.Raw)
		c.turns.streamID = strings.Clone(id)
	}
	c.countTurn(chunk.Get("usage"))
}

// lead keeps turns for the current conversation's first call, and parks those of another conversation.
func (c *conversations) lead(turns ...*reader.Turn) {
	t := &c.turns
	if len(t.leading) > 0 && t.leadingOf.number != c.now.number {
		if t.leadingOf.established { // nothing continues a response that came alone
			t.parked[t.leadingOf.hash] = append(t.parked[t.leadingOf.hash], t.leading...)
		}
		t.leading = nil
	}
	t.leading, t.leadingOf = append(t.leading, turns...), c.now
}

// resumeTurns takes up the turns that answered the history so far, when a request goes on from there.
func (c *conversations) resumeTurns() {
	c.lead()
	c.lead(c.turns.parked[c.now.hash]...)
	delete(c.turns.parked, c.now.hash)
}

// placeLeadingTurns gives the turns before a conversation's first call their session.
func (c *conversations) placeLeadingTurns(agent string) {
	c.lead()
	for _, turn := range c.turns.leading {
		c.queue.PlaceTurn(c.names.of(c.now), agent, turn)
	}
	c.turns.leading = nil
}
