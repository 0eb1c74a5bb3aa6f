package message

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// appendAISDKPart reads a tool part of the Vercel AI SDK's model messages or UI messages.
func appendAISDKPart(events []Event, it *item) []Event {
	id := it.Get("toolCallId").Str
	if it.Get("state").Exists() && id != "" {
		tool := it.Get("toolName").Str
		if it.kind != "dynamic-tool" {
			tool = strings.TrimPrefix(it.kind, "tool-")
		}
		return appendUIPart(events, it.Result, tool)
	}
	switch it.kind {
	case "tool-invocation":
		return appendInvocation(events, it.Get("toolInvocation"))
	case "tool-result":
		return append(events, aiSDKResult(it.Result))
	case "tool-error":
		return append(events, Event{Kind: Answered, ID: id, Value: it.Get("error"), Status: toolcall.StatusToolError})
	case "tool-approval-request":
		e := Event{Kind: Decided, ID: id, Approval: it.Get("approvalId").Str, Status: toolcall.StatusHeld}
		return append(events, e)
	case "tool-approval-response":
		return append(events, decision(it.Get("approvalId").Str, it.Get("approved")))
	}
	arguments := it.First("input", "args")
	return append(events, Event{Kind: Called, ID: id, Tool: it.Get("toolName").Str, Value: arguments})
}

func aiSDKResult(part gjson.Result) Event {
	e := Event{Kind: Answered, ID: part.Get("toolCallId").Str, Value: part.Get("output"), Status: toolcall.StatusOK}
	if !e.Value.Exists() { // version 4
		e.Value = part.Get("result")
		e.Status = reader.Status(part.Get("isError").Bool())
		return e
	}
	switch kind, value := e.Value.Get("type").Str, e.Value.Get("value"); {
	case kind == "execution-denied":
		e.Value = gjson.Result{}
		e.Status = toolcall.StatusBlocked
	case !value.Exists():
	case kind == "error-text" || kind == "error-json":
		e.Value = value
		e.Status = toolcall.StatusToolError
	case kind == "text" || kind == "json" || kind == "content":
		e.Value = value
	}
	return e
}

// appendUIPart reads a part that holds a call and all that has become of it.
func appendUIPart(events []Event, part gjson.Result, tool string) []Event {
	id, state := part.Get("toolCallId").Str, part.Get("state").Str
	call := Event{Kind: Called, ID: id, Tool: tool}
	if state != "input-streaming" {
		call.Value = reader.First(part, "input", "rawInput")
	}
	events = append(events, call)
	switch {
	case state == "output-denied" || part.Get("approval.approved").Type == gjson.False:
		return append(events, Event{Kind: Answered, ID: id, Status: toolcall.StatusBlocked})
	case state == "approval-requested":
		return append(events, Event{Kind: Decided, ID: id, Status: toolcall.StatusHeld})
	case state == "approval-responded":
		return append(events, Event{Kind: Decided, ID: id})
	case state == "output-error":
		failure := part.Get("errorText")
		return append(events, Event{Kind: Answered, ID: id, Value: failure, Status: toolcall.StatusToolError})
	case state == "output-available" && !part.Get("preliminary").Bool():
		return append(events, Event{Kind: Answered, ID: id, Value: part.Get("output"), Status: toolcall.StatusOK})
	}
	return events
}

// appendInvocation reads a tool invocation of a UI message of version 4.
func appendInvocation(events []Event, v gjson.Result) []Event {
	call := Event{Kind: Called, ID: v.Get("toolCallId").Str, Tool: v.Get("toolName").Str}
	if v.Get("state").Str != "partial-call" {
		call.Value = v.Get("args")
	}
	events = append(events, call)
	if result := v.Get("result"); result.Exists() {
		events = append(events, Event{Kind: Answered, ID: call.ID, Value: result})
	}
	return events
}
