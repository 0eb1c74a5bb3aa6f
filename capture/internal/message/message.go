// Package message reads the messages of model APIs as events: a user's words, a call, or a call's result.
// Conversations and coding agents' transcripts both hold such messages.
package message

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Kind is what happened.
type Kind int

// The numbers go into the names of conversations, so they must not change.
const (
	Said Kind = iota
	Called
	Answered
	// Decided is a step in the approval of a call. Its status is held, blocked, or empty once the call may run.
	Decided
)

// An Event is what the messages of all APIs have in common.
// A call without a tool is one in a shape that is not known, which the reader must reject.
type Event struct {
	Kind                    Kind
	ID, Tool, Agent, Server string
	// Namespace is the group of tools that a call of the Responses API names beside its tool.
	Namespace string
	// Pair is the tool that a result names, which finds its call where there are no ids.
	Pair string
	// Approval is the id of the request for a person's approval that the event belongs to.
	Approval string
	// Value is the text said, the arguments or the result. Of a result, only Type and Raw are sure to be set.
	Value gjson.Result
	// Words are the part of what was said that a person wrote.
	Words string
	// RawText says that the arguments are free text even where they look like JSON.
	RawText bool
	// Result is set where a call carries its own.
	Result gjson.Result
	Status string
}

// Arguments are those of a call.
func (e Event) Arguments() toolcall.JSON {
	if e.RawText && e.Value.Str != "" {
		return toolcall.JSON(e.Value.Raw)
	}
	return reader.Arguments(e.Value)
}

// Target is the server and the tool of a call. An MCP namespace joins the tool's name, as it does in coding agents.
func (e Event) Target() (server, tool string) {
	if !strings.HasPrefix(e.Namespace, "mcp__") || strings.HasPrefix(e.Tool, "mcp__") {
		return cmp.Or(e.Server, e.Namespace), e.Tool
	}
	tool = strings.TrimSuffix(e.Namespace, "__") + "__" + e.Tool
	return reader.MCPServer(tool), tool
}

var noArguments = gjson.Parse("{}")

func said(text, words string) Event {
	return Event{Kind: Said, Value: gjson.Result{Type: gjson.String, Str: text}, Words: words}
}

// decision is a person's answer to a request for approval.
func decision(approval string, approved gjson.Result) Event {
	if approved.Bool() {
		return Event{Kind: Decided, Approval: approval}
	}
	return Event{Kind: Decided, Approval: approval, Status: toolcall.StatusBlocked}
}

// An item is a message, a content block or an item of the Responses API.
type item struct {
	reader.Object
	kind, role string
}

// readShape reads an item that is one event, by the first shape that knows it.
func readShape(it *item) (Event, bool) {
	if event, ok := toolMessage(it); ok || it.kind == "" { // the other shapes go by the kind
		return event, ok
	}
	if event, ok := anthropicBlock(it); ok {
		return event, true
	}
	if event, ok := neutralPart(it); ok {
		return event, true
	}
	return responsesItem(it)
}

var langChainRoles = map[string]string{"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}

// Role is who a message is from, or empty if the value is no message.
func Role(message gjson.Result) string {
	if role := message.Get("role").Str; role != "" {
		return role
	}
	return langChainRoles[message.Get("type").Str]
}

// Events reads a message, a content block or an item of the Responses API.
func Events(v gjson.Result) []Event { return Append(nil, v) }

// Append is [Events] that adds to a list.
func Append(events []Event, v gjson.Result) []Event { return appendItem(events, reader.ObjectOf(v)) }

// InList reads each item of a list.
func InList(list gjson.Result) []Event {
	const typicalSize, mostExpected = 200, 32
	events := make([]Event, 0, min(len(list.Raw)/typicalSize+1, mostExpected))
	for item := range reader.Items(list) {
		events = appendItem(events, item)
	}
	return events
}

func appendItem(events []Event, o reader.Object) []Event {
	it := &item{Object: o}
	it.kind = it.Get("type").Str
	it.role = cmp.Or(it.Get("role").Str, langChainRoles[it.kind])
	if event, ok := readShape(it); ok {
		return append(events, event)
	}
	start := len(events)
	var person listener
	for part := range reader.Items(it.parts()) {
		if it.role == "user" {
			if text := cmp.Or(part.Str, part.Get("text").Str); text != "" {
				events = append(events, said(text, person.hear(part.Result, text)))
				continue
			}
		}
		if part.IsObject() {
			events = appendPart(events, part)
		}
	}
	if it.role != "user" {
		events = appendChatCalls(events, it, start)
	}
	if len(events) > start {
		agent := it.First("agent", "name").Str
		for i := start; i < len(events); i++ {
			events[i].Agent = agent
		}
	}
	return events
}

// parts are a message's content. A UI message may have its text as content too, and its calls only as parts.
func (it *item) parts() gjson.Result {
	content := it.Get("content")
	if content.IsArray() || it.role == "user" && content.Str != "" {
		return content
	}
	if parts := it.Get("parts"); parts.Type == gjson.JSON {
		return parts
	}
	return content
}

// Reply reads a model's response, or a message or item that stands alone.
func Reply(reply gjson.Result) []Event {
	v := reader.ObjectOf(reply)
	output := v.Get("output")
	switch {
	case v.Get("choices").IsArray():
		return Events(v.Get("choices.0.message")) // only one choice is ever acted on
	case v.Get("candidates.0.content").IsObject():
		return Events(v.Get("candidates.0.content"))
	case output.Get("message.role").Exists(): // Bedrock's Converse
		return Events(output.Get("message"))
	case output.IsArray() && output.Get("0.type").Exists() && !v.Get("call_id").Exists():
		return InList(output)
	case StandsAlone(reply),
		v.Get("call_id").Exists() && v.Get("type").Exists(),
		strings.HasSuffix(v.Get("type").Str, "_call"),
		strings.HasPrefix(v.Get("type").Str, "mcp_approval_"),
		v.Get("tool_calls.0").Exists():
		return appendItem(nil, v)
	}
	return nil
}

// StandsAlone reports whether a value outside any list is a message. LangChain's kinds are common words, so those
// need a content too.
func StandsAlone(v gjson.Result) bool {
	return v.Get("role").Exists() || v.Get("parts").IsArray() || Role(v) != "" && v.Get("content").Exists()
}

// callID is the id of the call that an item makes or answers.
func (it *item) callID() string {
	return reader.Text(it.First("call_id", "tool_call_id", "tool_call_ids.0", "tool_use_id", "id"))
}
