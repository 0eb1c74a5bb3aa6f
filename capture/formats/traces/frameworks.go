package traces

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// dialects restate the spans of producers that differ in more than the names of their attributes.
// Each leaves other spans alone. They serve every format, since any back end may store any producer's spans.
var dialects = []func(*span){mlflowSpan, strandsSpan, claudeCodeSpan, beeAISpan, llamaIndexSpan, langChainSpan}

func stringValue(s string) gjson.Result { return gjson.Parse(string(toolcall.Text(s))) }

// claudeCodeSpan reads claude_code.tool, whose children say whether the call was allowed and how it ended.
// Attributes such as full_command and file_path are only some of the arguments, so they do not stand for them.
func claudeCodeSpan(s *span) {
	if !strings.HasPrefix(s.name, "claude_code.") {
		return
	}
	switch s.name {
	case "claude_code.tool":
		s.known = frameworkSpan
		s.setDefault("gen_ai.tool.name", s.get("tool_name"))
		s.setDefault("gen_ai.tool.call.id", s.get("tool_use_id"))
		s.setDefault("gen_ai.tool.call.arguments", claudeCodeContent(s, "tool_input", "[TOOL INPUT: "))
		s.setDefault("gen_ai.tool.call.result", claudeCodeContent(s, "new_context", "[TOOL RESULT: "))
	case "claude_code.tool.blocked_on_user":
		s.known = outcomeSpan
		s.refused = s.get("decision").Str == "reject"
	case "claude_code.tool.execution":
		s.known = outcomeSpan
		s.failed = s.failed || s.get("success").String() == "false"
	default:
		s.known = agentSpan
	}
}

// claudeCodeContent is an attribute without its line of heading, or nothing if it was cut.
func claudeCodeContent(s *span, name, heading string) gjson.Result {
	value := s.get(name)
	if s.get(name + "_truncated").Bool() {
		return gjson.Result{}
	}
	if strings.HasPrefix(value.Str, heading) {
		_, content, found := strings.Cut(value.Str, "\n")
		if !found {
			return gjson.Result{}
		}
		return stringValue(content)
	}
	return value
}

// A name such as tool.search.wikipedia.start-12 ends in the tool, the event and a counter.
var beeAIEvent = regexp.MustCompile(`^tool\.(?:.*\.)?([^.]+)\.(start|success|error|retry|finish)-\d+$`)

// beeAISpan reads BeeAI's events, of which each is a span. A call is a start, and a success or an error beside it.
func beeAISpan(s *span) {
	if strings.HasPrefix(s.name, "agent.") && s.kind() == "AGENT" && s.has("tool.name") {
		s.known = agentSpan
		s.namesTool = true
		return
	}
	if !strings.HasPrefix(s.name, "tool.") || s.kind() != "TOOL" {
		return
	}
	event := beeAIEvent.FindStringSubmatch(s.name)
	if event == nil {
		return
	}
	s.isEvent = true
	s.setDefault("tool.name", stringValue(event[1]))
	s.setDefault("input.value", s.get("tool.parameters"))
	switch event[2] {
	case "start":
		s.known = frameworkSpan
	case "success", "error":
		s.known = outcomeSpan
		s.failed = s.failed || event[2] == "error"
	default:
		s.known = agentSpan
	}
}

// llamaIndexSpan reads a ToolOutput, which repeats the arguments beside the result.
// OpenLLMetry calls the span a task and names it after the class, so only the output tells the tool.
func llamaIndexSpan(s *span) {
	if !strings.HasPrefix(s.name, "FunctionTool.") && !strings.HasPrefix(s.name, "QueryEngineTool.") {
		return
	}
	s.isTool = true
	output := reader.Unquoted(s.get(resultAttributes...))
	if !output.Get("raw_input").Exists() {
		s.unnamed = !s.has("tool.name") && !s.has("gen_ai.tool.name")
		return
	}
	s.setDefault("tool.name", output.Get("tool_name"))
	s.failed = s.failed || output.Get("is_error").Bool()
	if result := reader.First(output, "content", "raw_output"); result.Exists() {
		s.attributes["gen_ai.tool.call.result"] = result
	}
}

// langChainSpan takes the result, the call's id and its status out of a ToolMessage.
func langChainSpan(s *span) {
	if s.layer() != frameworkSpan {
		return
	}
	output := s.get(resultAttributes...)
	if s.has("traceloop.span.kind") {
		// OpenLLMetry puts the callback's own arguments beside the output.
		if wrapper := reader.Unquoted(output); wrapper.Get("kwargs").IsObject() && wrapper.Get("output").Exists() {
			output = wrapper.Get("output")
			s.attributes["gen_ai.tool.call.result"] = output
		}
	}
	if message, ok := toolMessage(output); ok {
		s.attributes["gen_ai.tool.call.result"] = message.Get("content")
		s.setDefault("gen_ai.tool.call.id", message.Get("tool_call_id"))
		s.failed = s.failed || message.Get("status").Str == "error"
	}
}

// toolMessage finds the fields of a ToolMessage in each of the ways in which LangChain writes one.
func toolMessage(v gjson.Result) (fields gjson.Result, ok bool) {
	if !strings.Contains(cmp.Or(v.Str, v.Raw), "tool_call_id") {
		return fields, false
	}
	v = reader.Unquoted(v)
	switch {
	case v.Get("lc").Exists():
		fields = v.Get("kwargs")
	case v.Get("type").Str != "tool":
		return fields, false
	case v.Get("data").IsObject():
		fields = v.Get("data")
	default:
		fields = v
	}
	return fields, fields.Get("tool_call_id").Exists() && fields.Get("content").Exists()
}

// langGraphPlumbing starts the names of the steps that LangGraph itself runs inside a node.
var langGraphPlumbing = []string{"ChannelWrite", "ChannelRead", "Branch<", "Runnable", "_write", "__"}

// langChainRun finds tools among the plain spans that Langfuse's callback handler wrote before it had a type for them.
func langChainRun(s *span, metadata gjson.Result) {
	const toolNode = "tools"
	message, isMessage := toolMessage(s.get("output.value"))
	switch {
	case isMessage && message.Get("name").Str == s.name:
		s.isTool = true
	case metadata.Get("color").Exists() && metadata.Get("inputs").Exists():
		s.isTool = true // Python passes these to a tool's callback alone
	case metadata.Get("langgraph_node").Str != toolNode:
	case s.name == toolNode:
		s.isToolNode = true
	case !hasAnyPrefix(s.name, langGraphPlumbing) && !isGraphState(s.get("input.value")):
		s.isTool, s.needsToolNode = true, true
	}
}

// isGraphState tells what a node's edges take from what its tools take.
func isGraphState(input gjson.Result) bool {
	last := input.Get("messages|@reverse|0")
	return last.Get("lc").Exists() || last.Get("additional_kwargs").Exists()
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
