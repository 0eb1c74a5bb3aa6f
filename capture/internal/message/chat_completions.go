package message

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/jsonsplit"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// toolMessage reads a result in Chat Completions or LangChain.
func toolMessage(it *item) (Event, bool) {
	if it.role != "tool" && it.role != "function" {
		return Event{}, false
	}
	id := reader.Text(it.First("tool_call_id", "tool_call_ids.0", "toolCallId"))
	if id == "" && (it.Get("parts").IsArray() || it.Get(`content.#(type%"tool-*")`).Exists()) {
		return Event{}, false // each part is a result with an id of its own
	}
	e := Event{Kind: Answered, ID: id, Value: it.Undecoded("content")}
	if id == "" {
		e.Pair = it.First("tool_name", "name").Str
	}
	if it.Get("status").Str == "error" || it.Get("is_error").Bool() {
		e.Status = toolcall.StatusToolError
	}
	return e, true
}

// appendChatCalls reads the calls that a message of Chat Completions or LangChain has beside its content.
// The message's events begin at start. LangChain repeats there the calls that its content has.
func appendChatCalls(events []Event, message *item, start int) []Event {
	inContent := events[start:]
	legacy, invocations := message.Get("function_call"), message.Get("toolInvocations")
	if !slices.ContainsFunc(inContent, func(e Event) bool { return e.Kind == Called }) {
		for _, invocation := range invocations.Array() {
			events = appendInvocation(events, invocation)
		}
	}
	calls := message.Get("tool_calls")
	if calls.Type == gjson.Null || calls.IsArray() && jsonsplit.NextItem(calls.Raw[1:]) == "" {
		calls = message.Get("toolCalls")
	}
	for call := range reader.Items(calls) {
		id := reader.Text(call.First("id", "toolCallId"))
		same := slices.IndexFunc(inContent, func(e Event) bool { return e.Kind == Called && e.ID == id })
		if id != "" && same >= 0 {
			if whole := call.Get("args"); whole.IsObject() {
				events[start+same].Value = whole // after streaming, the content's own input is empty
			}
			continue
		}
		events = append(events, Event{
			Kind:    Called,
			ID:      id,
			Tool:    call.First("function.name", "custom.name", "name", "toolName").Str,
			Value:   call.First("function.arguments", "custom.input", "arguments", "args", "input"),
			RawText: call.Get("custom").Exists(),
		})
	}
	if legacy.IsObject() {
		events = append(events, Event{Kind: Called, Tool: legacy.Get("name").Str, Value: legacy.Get("arguments")})
	}
	return events
}
