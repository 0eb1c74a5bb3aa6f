package message

import (
	"strings"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// anthropicBlock reads a content block of Anthropic's Messages.
func anthropicBlock(it *item) (Event, bool) {
	switch {
	case strings.HasSuffix(it.kind, "tool_result"):
		status := reader.Status(it.Get("is_error").Bool())
		return Event{Kind: Answered, ID: it.callID(), Value: it.Get("content"), Status: status}, true
	case it.kind == "tool_use" || it.kind == "mcp_tool_use" || it.kind == "server_tool_use":
		return Event{
			Kind:   Called,
			ID:     it.callID(),
			Tool:   it.Get("name").Str,
			Server: it.Get("server_name").Str,
			Value:  it.Get("input"),
		}, true
	}
	return Event{}, false
}
