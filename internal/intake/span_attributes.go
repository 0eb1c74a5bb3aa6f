package intake

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A span is an OpenTelemetry span or a Langfuse observation.
type span struct {
	line                    int64
	trace, id, parent, name string
	start, end              time.Time
	isServer, failed        bool
	// isTool is set where the format says so outside the attributes.
	isTool     bool
	attributes map[string]gjson.Result
}

// get is the first of the attributes that the span has.
func (s *span) get(names ...string) gjson.Result {
	for _, name := range names {
		if v := s.attributes[name]; v.Type != gjson.Null {
			return v
		}
	}
	return gjson.Result{}
}

// A layer is who saw a call. One call may be seen by each, from the outside in.
type layer uint8

const (
	otherSpan layer = iota
	// agentSpan is an agent or model at work: what it calls is not the call above it.
	agentSpan
	frameworkSpan
	clientSpan
	serverSpan
)

func (s *span) layer() layer {
	operation, kind := s.get("gen_ai.operation.name").Str, strings.ToUpper(s.get("openinference.span.kind", "langsmith.span.kind", "traceloop.span.kind").Str)
	method := s.get("mcp.method.name", "rpc.method").Str
	switch {
	case s.get("gen_ai.tool.name").Str == "(merged tools)" || strings.HasSuffix(s.name, "(merged)"):
		return otherSpan // Google ADK's summary of parallel calls
	case method == "tools/call" || strings.HasPrefix(s.name, "tools/call"):
		if s.isServer {
			return serverSpan
		}
		return clientSpan
	case s.isTool || operation == "execute_tool" || kind == "TOOL" || s.get("ai.toolCall.name").Exists() || strings.HasPrefix(s.name, "execute_tool "):
		return frameworkSpan
	case operation != "" || kind == "AGENT" || kind == "LLM" || s.get("ai.operationId").Exists():
		return agentSpan
	case s.get("gen_ai.tool.name").Exists() && method == "": // Pydantic AI before it named the operation
		return frameworkSpan
	}
	return otherSpan
}

func (s *span) session() string {
	return text(s.get("gen_ai.conversation.id", "session.id", "langfuse.session.id", "gcp.vertex.agent.session_id", "ai.telemetry.metadata.sessionId", "gen_ai.session.id"))
}

func (s *span) agent() string {
	return s.get("gen_ai.agent.name", "agent.name", "agent_name", "ai.telemetry.functionId").Str
}

func (s *span) call() toolcall.Call {
	name := s.name
	for _, prefix := range []string{"execute_tool", "tools/call", "running tool:"} {
		name = strings.TrimSpace(strings.TrimPrefix(name, prefix))
	}
	call := toolcall.Call{
		ID:         text(s.get("gen_ai.tool.call.id", "ai.toolCall.id", "tool_call.id", "tool.id")),
		Time:       s.start,
		Tool:       cmp.Or(s.get("gen_ai.tool.name", "ai.toolCall.name", "tool.name", "mcp.tool.name", "traceloop.entity.name").Str, name),
		Server:     s.get("mcp.server.name", "fastmcp.server.name").Str,
		Principal:  text(s.get("enduser.id", "user.id")),
		Arguments:  argumentsOf(s.get("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments", "ai.toolCall.args", "ai.toolCall.input", "input.value", "traceloop.entity.input", "gen_ai.tool.input")),
		Result:     resultOf(s.get("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response", "ai.toolCall.result", "ai.toolCall.output", "output.value", "traceloop.entity.output", "gen_ai.tool.output")),
		Status:     statusOf(s.failed || s.get("error.type").Exists()),
		DurationMS: millisBetween(s.start, s.end),
	}
	// Decorators record Python's args and kwargs. What was passed by position has lost its name, so no constraint could find it.
	if wrapped := gjson.Parse(string(call.Arguments)); wrapped.Get("args").IsArray() && wrapped.Get("kwargs").IsObject() {
		if call.Arguments = toolcall.JSON(wrapped.Get("kwargs").Raw); wrapped.Get("args.#").Int() > 0 {
			call.Arguments = ""
		}
	}
	// With content capture off, ADK writes {} for the arguments and for the response.
	if s.get("gcp.vertex.agent.tool_response").Str == "{}" && call.Arguments == "{}" {
		call.Arguments, call.Result = "", ""
	}
	call.Server = cmp.Or(call.Server, mcpServer(call.Tool))
	protocol := toolcall.Protocol{Version: s.get("mcp.protocol.version").Str}
	if code := s.get("rpc.response.status_code", "rpc.jsonrpc.error_code", "error.type").Int(); code < 0 {
		call.Status, protocol.ErrorCode = toolcall.StatusProtocolError, code
	}
	if protocol != (toolcall.Protocol{}) {
		call.Protocol = &protocol
	}
	return call
}
