package intake

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall"
)

// An event is what Chat Completions, Responses and Anthropic Messages have in common.
type event struct {
	kind                    int
	id, tool, agent, server string
	// value is the text said, the arguments or the result.
	value gjson.Result
	// rawText says that the arguments are free text even where they look like JSON.
	rawText bool
	// result is set where a call carries its own.
	result gjson.Result
	status string
}

const (
	said = iota
	called
	answered
)

// after extends a conversation's hash. It leaves out what clients rewrite between requests.
func (e event) after(hash uint64) uint64 {
	content := e.id + "\x00" + e.tool
	if e.kind == said {
		content = e.value.Str
	} else if e.kind == called && e.id == "" {
		content += e.value.Raw
	}
	return xxh3.HashStringSeed(content, hash+uint64(e.kind))
}

func (e event) arguments() toolcall.JSON {
	if e.rawText && e.value.Str != "" {
		return toolcall.JSON(e.value.Raw)
	}
	return argumentsOf(e.value)
}

var langChainRoles = map[string]string{"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}

func roleOf(message gjson.Result) string {
	return cmp.Or(message.Get("role").Str, langChainRoles[message.Get("type").Str])
}

// appendEvents reads a message, a content block or a Responses item.
func appendEvents(events []event, v gjson.Result) []event {
	kind, role := v.Get("type").Str, roleOf(v)
	id := text(first(v, "call_id", "tool_call_id", "tool_call_ids.0", "tool_use_id", "id"))
	switch {
	case role == "tool" || role == "function":
		return append(events, event{kind: answered, id: text(first(v, "tool_call_id", "tool_call_ids.0")), value: v.Get("content")})
	case strings.HasSuffix(kind, "tool_result"):
		return append(events, event{kind: answered, id: id, value: v.Get("content"), status: statusOf(v.Get("is_error").Bool())})
	case strings.HasSuffix(kind, "_call_output"):
		return append(events, event{kind: answered, id: id, value: v.Get("output")})
	case kind == "tool_use" || kind == "mcp_tool_use" || kind == "server_tool_use":
		return append(events, event{kind: called, id: id, tool: v.Get("name").Str, server: v.Get("server_name").Str, value: v.Get("input")})
	case kind == "function_call" || kind == "custom_tool_call":
		return append(events, event{kind: called, id: id, tool: v.Get("name").Str, value: first(v, "arguments", "input"), rawText: kind != "function_call"})
	case kind == "mcp_call":
		e := event{kind: called, id: id, tool: v.Get("name").Str, server: v.Get("server_label").Str, value: v.Get("arguments"), result: first(v, "error", "output")}
		e.status = statusOf(first(v, "error").Exists())
		return append(events, e)
	case strings.HasSuffix(kind, "_call") && role == "": // a built-in tool, such as local_shell_call
		return append(events, event{kind: called, id: id, tool: strings.TrimSuffix(kind, "_call"), value: first(v, "action", "operation", "arguments", "queries", "code")})
	}
	start := len(events)
	content := v.Get("content")
	for _, block := range content.Array() {
		if words := cmp.Or(block.Str, block.Get("text").Str); role == "user" && words != "" {
			events = append(events, event{kind: said, value: gjson.Result{Type: gjson.String, Str: words}})
		} else if block.IsObject() && !block.Get("role").Exists() {
			events = appendEvents(events, block)
		}
	}
	for _, call := range v.Get("tool_calls").Array() {
		events = append(events, event{
			kind: called, id: text(call.Get("id")), tool: first(call, "function.name", "custom.name", "name").Str,
			value: first(call, "function.arguments", "custom.input", "arguments", "args"), rawText: call.Get("custom").Exists(),
		})
	}
	if call := v.Get("function_call"); call.IsObject() {
		events = append(events, event{kind: called, tool: call.Get("name").Str, value: call.Get("arguments")})
	}
	for i := start; i < len(events); i++ {
		events[i].agent = first(v, "agent", "name").Str
	}
	return events
}

// replyEvents reads a model's response, or a message or item that stands alone.
func replyEvents(v gjson.Result) (events []event) {
	switch output := v.Get("output"); {
	case v.Get("choices").IsArray():
		return appendEvents(nil, v.Get("choices.0.message")) // only one choice is ever acted on
	case output.IsArray() && output.Get("0.type").Exists() && !v.Get("call_id").Exists():
		for _, item := range output.Array() {
			events = appendEvents(events, item)
		}
		return events
	case v.Get("role").Exists() || v.Get("call_id").Exists() && v.Get("type").Exists() || strings.HasSuffix(v.Get("type").Str, "_call") || v.Get("tool_calls.0").Exists():
		return appendEvents(nil, v)
	}
	return nil
}
