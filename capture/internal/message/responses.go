package message

import (
	"strings"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// responsesItem reads an item of OpenAI's Responses API.
func responsesItem(it *item) (Event, bool) {
	switch {
	case strings.HasSuffix(it.kind, "_call_output"):
		return Event{Kind: Answered, ID: it.callID(), Value: it.Get("output")}, true
	case it.kind == "function_call" || it.kind == "custom_tool_call":
		return Event{
			Kind:      Called,
			ID:        it.callID(),
			Tool:      it.Get("name").Str,
			Value:     it.First("arguments", "input"),
			Namespace: it.Get("namespace").Str,
			RawText:   it.kind == "custom_tool_call",
		}, true
	case it.kind == "mcp_approval_request":
		return Event{
			Kind:     Called,
			ID:       it.callID(),
			Approval: it.callID(),
			Tool:     it.Get("name").Str,
			Server:   it.Get("server_label").Str,
			Value:    it.Get("arguments"),
			Status:   toolcall.StatusHeld,
		}, true
	case it.kind == "mcp_approval_response":
		return decision(it.Get("approval_request_id").Str, it.Get("approve")), true
	case it.kind == "mcp_call":
		return Event{
			Approval: it.Get("approval_request_id").Str,
			Kind:     Called,
			ID:       it.callID(),
			Tool:     it.Get("name").Str,
			Server:   it.Get("server_label").Str,
			Value:    it.Get("arguments"),
			Result:   it.First("error", "output"),
			Status:   reader.Status(it.First("error").Exists()),
		}, true
	case strings.HasSuffix(it.kind, "_call") && it.role == "": // a built-in tool, such as local_shell_call
		return Event{
			Kind:  Called,
			ID:    it.callID(),
			Tool:  strings.TrimSuffix(it.kind, "_call"),
			Value: it.First("action", "actions", "operation", "arguments", "queries", "code"),
		}, true
	}
	return Event{}, false
}
