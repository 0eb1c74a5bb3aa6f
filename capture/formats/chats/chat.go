// Package chats reads the requests and responses of model APIs, and saved conversations.
//
// They have no ids that can be trusted, and each request repeats the one before it. So a conversation is known by a
// running hash of its events, and a document continues the earlier one whose events are all at its start.
// Package message knows each API's messages; this package knows how they add up to conversations.
package chats

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Chat is the messages of the APIs and frameworks that package message knows, whole or streamed, under any wrapper.
var Chat = reader.Format{
	Name:    "chat",
	Aliases: []string{"openai", "anthropic", "gemini-api", "bedrock", "ai-sdk", "pydantic-ai", "litellm"},
	Title:   "model conversations",
	Recognise: reader.JSONWith(
		`"(role|choices|tool_calls|part_kind|functionCall|contentBlockStart|mcp_tool_call_metadata)"\s*:`,
		`"type"\s*:\s*"(response\.|function_call|message_start|tool_use|mcp_approval_request|computer_call)`,
		`"object"\s*:\s*"response"`,
	),
	Read: readChat,
	Remedies: reader.Remedies{
		Arguments: "the arguments were cut short or redacted; log whole responses",
		Session:   "responses do not say which conversation they belong to; log the requests too",
		Time:      "requests carry no time; log the responses too",
	},
}

func readChat(in *reader.Input, out *reader.Sink) error {
	c := newConversations(out)
	c.queue.IsStray = func(d reader.Document) bool { return !c.readCall && mentionsCall(d.Raw) }
	err := reader.FillQueue(c.queue, in, newObject, c.readDocument)
	if c.hasGatewayCalls && len(c.seen.places) > 0 {
		out.Doubt(gatewayDoubt)
	}
	return err
}

// callMark finds a call that lies outside any message. It is slow, so it runs only where a hint is found.
var (
	callHints = []string{`"toolUse"`, `"functionCall"`, `"tool-`, `"toolInvocation"`, `"toolCall`}
	callMark  = regexp.MustCompile(`[^\\]"(toolUse|functionCall|toolInvocation|toolCalls?)"\s*:\s*\[?\s*\{|` +
		`:\s*"tool-(call|input-available)"`)
)

func mentionsCall(text string) bool {
	for _, hint := range callHints {
		if strings.Contains(text, hint) {
			return callMark.MatchString(text)
		}
	}
	return false
}

// An exchange is what the objects of one document have said so far.
type exchange struct {
	session string
	// continued marks a later piece of a document that was too large to hold.
	continued bool
	// hasHistory says that it is known which conversation a reply belongs to.
	hasHistory bool
}

func (c *conversations) readDocument(d reader.Document, outermost *object) {
	c.line = d.Line
	c.at = time.Time{}
	x := exchange{continued: d.Continued, hasHistory: d.Continued}
	c.readCall = false
	c.turns.logged = toolcall.Turn{Model: outermost.First("model", "modelId").Str}
	if c.readGatewayRow(&x, outermost) {
		return
	}
	reader.Walk(d.Result, func(v gjson.Result) bool {
		if len(v.Raw) == len(outermost.Raw) { // any other is a part of it
			return c.readObject(&x, outermost)
		}
		return c.readObject(&x, objectOf(v))
	})
}

func (c *conversations) readObject(x *exchange, o *object) (handled bool) {
	v := o.rest
	if c.readStreamEvent(v) {
		return true
	}
	x.session = cmp.Or(o.Session(), x.session)
	if c.at.IsZero() {
		c.at = reader.Time(o.First("created", "created_at", "timestamp", "createTime", "createdAt"))
	}
	if c.readSteps(x, o) {
		return true
	}
	isRequest := c.readHistory(x, o)
	if c.readReply(x, v) {
		return true
	}
	if isRequest {
		c.readResponse(v)
	}
	return isRequest
}

// readResponse takes the reply that a wrapper keeps beside the messages.
func (c *conversations) readResponse(wrapper gjson.Result) {
	response := reader.First(wrapper, "response", "completion", "response_body", "output")
	reader.Walk(response, func(v gjson.Result) bool {
		events := message.Reply(v)
		isResponse := len(events) > 0 || v.Get("choices").Exists() || v.Get("candidates").Exists()
		if isResponse {
			c.readTurn(v)
		}
		c.apply(events, fromReply)
		if id := v.Get("id").Str; strings.HasPrefix(id, "resp") {
			c.endResponse(id)
		}
		return isResponse
	})
}

// readHistory takes the messages of a request or a saved conversation, and reports whether o has any.
func (c *conversations) readHistory(x *exchange, o *object) bool {
	previous := o.Get("previous_response_id").Str
	if previous != "" {
		c.now = cmp.Or(c.ends[xxh3.HashString(previous)], c.now)
		c.request = c.afterResponse.Take(previous)
		c.establish()
		x.hasHistory = true
	}
	if !o.history.Exists() {
		return false
	}
	c.readCall = c.readCall || slices.ContainsFunc(o.events, isAboutTool)
	c.applyHistory(o.events, x.session, previous != "" || x.continued, o.First(requestKeys...).Exists())
	x.hasHistory = true
	return true
}

// readReply takes a model's response or a message that stands alone, and reports whether v is one.
func (c *conversations) readReply(x *exchange, v gjson.Result) bool {
	events := message.Reply(v)
	isMessage := message.StandsAlone(v)
	if len(events) == 0 && !isMessage {
		if v.Get("choices").IsArray() || v.Get("candidates").IsArray() {
			c.readTurn(v) // it says nothing, and may still have been paid for
		}
		return false
	}
	if !x.hasHistory && x.session != "" && x.session != c.names.of(c.now) {
		c.start(x.session)
	}
	if isMessage && !v.Get("model").Exists() {
		c.establish()
	} else if !x.hasHistory && !c.now.established {
		c.startAlone()
	}
	c.readTurn(v)
	if (!x.hasHistory && !isMessage) || v.Get("model").Exists() {
		c.apply(events, fromLoneReply)
	} else {
		c.apply(events, fromReply)
	}
	if id := v.Get("id").Str; strings.HasPrefix(id, "resp") {
		c.endResponse(id)
	}
	return true
}

// requestKeys tell a request from a saved conversation.
var requestKeys = []string{
	"model", "modelId", "anthropic_version", "inferenceConfig", "toolConfig", "generationConfig", "systemInstruction",
}
