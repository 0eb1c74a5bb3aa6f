// Package traces reads spans, which come in any order and may show one call several times.
//
// A format only turns its file into spans. The attributes say which spans are calls, and readForest joins the
// sightings of each call and puts the calls in order of their start.
package traces

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A span is an OpenTelemetry span, or what another format has in its place.
type span struct {
	line                    int64
	trace, id, parent, name string
	start, end              time.Time
	isServer, failed        bool
	// isTool is set where the format says so outside the attributes.
	isTool bool
	// known is the layer, where a dialect knows better than the attributes.
	known layer
	// refused says that a person or a rule did not let the call run.
	refused bool
	// cancelled says that the call was given up, which its span shows as a failure.
	cancelled bool
	// namesTool marks an agent's span that names the tool of the events below it.
	namesTool bool
	// unnamed marks a call whose span has only the name of a class.
	unnamed bool
	role

	traceState     string
	lostAttributes bool
	attributes     map[string]gjson.Result
	// messages and choice are the input and the output that its events hold.
	messages []string
	choice   gjson.Result
	// loggedTools are those that a model asks for in the span's log records.
	loggedTools []string
}

// A role is what a span is to the spans around it.
type role struct {
	// isEvent marks a span that is one moment of a call.
	isEvent bool
	// A span that needs a tool node is a call only if its parent is one: the node of a graph that runs the tools.
	isToolNode, needsToolNode bool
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

func (s *span) has(name string) bool { return s.get(name).Exists() }

func (s *span) kind() string { return strings.ToUpper(s.get(kindAttributes...).Str) }

// setDefault gives the span an attribute unless it has it.
func (s *span) setDefault(name string, value gjson.Result) {
	if !s.has(name) {
		s.attributes[name] = value
	}
}

// A layer is who saw a call. One call may be seen by each, from the outside in.
type layer uint8

const (
	otherSpan layer = iota
	// agentSpan is an agent or model at work: what it calls is not the call above it.
	agentSpan
	// modelRequest is a call that a model's span asks for.
	modelRequest
	// outcomeSpan tells how a call ended that another span shows.
	outcomeSpan
	frameworkSpan
	clientSpan
	serverSpan
	// personsWords is what a model's span was told in the user's role. Its callID is the hash of those words, and its
	// arguments that of the conversation's first message.
	personsWords
	// modelResult is a result that a model's span was sent.
	modelResult
	// loggedRequest is a call that a model asks for in a log record. It has only the tool's name.
	loggedRequest
)

func (l layer) isCall() bool { return l >= frameworkSpan && l <= serverSpan }

func (s *span) layer() layer {
	if s.known != otherSpan {
		return s.known
	}
	operation := s.get("gen_ai.operation.name").Str
	kind := s.kind()
	method := s.get(methodAttributes...).Str
	isMCP := method == "tools/call" || strings.HasPrefix(s.name, "tools/call")
	switch {
	case s.get("gen_ai.tool.name").Str == "(merged tools)" || strings.HasSuffix(s.name, "(merged)"):
		return otherSpan // Google ADK's summary of parallel calls
	case isMCP && s.isServer:
		return serverSpan
	case isMCP:
		return clientSpan
	case s.isTool, operation == "execute_tool", kind == "TOOL", s.has("ai.toolCall.name"),
		strings.HasPrefix(s.name, "execute_tool "):
		return frameworkSpan
	case operation != "", kind == "AGENT", kind == "LLM", kind == "GENERATION", s.has("ai.operationId"):
		return agentSpan
	case s.has("gen_ai.tool.name") && method == "": // Pydantic AI before it named the operation
		return frameworkSpan
	}
	return otherSpan
}

// call is what a tool span says by itself. Its session and agent may come from the spans around it.
func (s *span) call() toolcall.Call {
	tool := s.tool()
	call := toolcall.Call{
		ID:         reader.Text(s.get(callIDAttributes...)),
		Time:       s.start,
		Tool:       tool,
		Server:     cmp.Or(s.get(serverAttributes...).Str, reader.MCPServer(tool)),
		Principal:  reader.Text(s.get(principalAttributes...)),
		Arguments:  keywordArguments(reader.Arguments(s.get(argumentsAttributes...))),
		Result:     reader.Result(s.get(resultAttributes...)),
		Status:     reader.Status(s.failed || s.has("error.type")),
		DurationMS: reader.MillisBetween(s.start, s.end),
	}
	if s.cancelled || strings.HasSuffix(s.get("error.type").Str, "CancelledError") {
		call.Status = toolcall.StatusCancelled
	}
	if s.refused {
		call.Status = toolcall.StatusBlocked
	}
	// With content capture off, ADK writes {} for the arguments and for the response.
	if s.get("gcp.vertex.agent.tool_response").Str == "{}" && call.Arguments == "{}" {
		call.Arguments, call.Result = reader.Unknown, reader.Unknown
	}
	protocol := toolcall.Protocol{Version: s.get("mcp.protocol.version").Str}
	if code := s.get(errorCodeAttributes...).Int(); code < 0 {
		call.Status = toolcall.StatusProtocolError
		protocol.ErrorCode = code
	}
	if protocol != (toolcall.Protocol{}) {
		call.Protocol = &protocol
	}
	return call
}

func (s *span) tool() string {
	name := s.name
	for _, prefix := range namePrefixes {
		name = strings.TrimSpace(strings.TrimPrefix(name, prefix))
	}
	return cmp.Or(s.get(toolAttributes...).Str, name)
}

// keywordArguments unwraps Python's args and kwargs, as decorators record them.
// It cannot wait for the sink: sightings are joined by their arguments, and those that were passed by position
// must be unknown by then, so that a model's request can supply them with their names.
func keywordArguments(arguments toolcall.JSON) toolcall.JSON {
	wrapper := gjson.Parse(string(arguments))
	switch {
	case !wrapper.Get("args").IsArray() || !wrapper.Get("kwargs").IsObject():
		return arguments
	case wrapper.Get("args.#").Int() > 0:
		return reader.Unknown
	}
	return toolcall.JSON(wrapper.Get("kwargs").Raw)
}
