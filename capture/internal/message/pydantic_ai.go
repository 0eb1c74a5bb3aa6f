package message

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

var pydanticOutcomes = map[string]string{
	"":            toolcall.StatusOK,
	"success":     toolcall.StatusOK,
	"failed":      toolcall.StatusToolError,
	"retried":     toolcall.StatusToolError,
	"denied":      toolcall.StatusBlocked,
	"interrupted": toolcall.StatusCancelled,
}

// pydanticDenial is the default answer to a denied call, and its only sign in versions without an outcome.
const pydanticDenial = "The tool call was denied."

// appendPydanticPart reads a part of a message of Pydantic AI.
func appendPydanticPart(events []Event, part gjson.Result, kind string) []Event {
	id, content := part.Get("tool_call_id").Str, part.Get("content")
	switch {
	case kind == "user-prompt":
		return append(events, said(content.String(), Request(content)))
	case strings.HasSuffix(kind, "tool-call"):
		e := Event{Kind: Called, ID: id, Tool: part.Get("tool_name").Str, Value: reader.First(part, "args")}
		if !e.Value.Exists() && part.Get("args").Exists() {
			e.Value = noArguments
		}
		return append(events, e)
	case strings.HasSuffix(kind, "tool-return"):
		status := pydanticOutcomes[part.Get("outcome").Str]
		if status == toolcall.StatusBlocked || content.Str == pydanticDenial {
			return append(events, Event{Kind: Answered, ID: id, Status: toolcall.StatusBlocked})
		}
		return append(events, Event{Kind: Answered, ID: id, Value: content, Status: status})
	case kind == "retry-prompt" && part.Get("tool_name").Str != "":
		return append(events, Event{Kind: Answered, ID: id, Value: content, Status: toolcall.StatusToolError})
	}
	return events
}
