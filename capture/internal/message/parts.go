package message

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// keyedParts are the parts that have no type, and are known by the key that holds them.
// Google's Python library writes its keys in snake case.
var keyedParts = map[string]func(gjson.Result) Event{
	"toolUse":               bedrockCall,
	"toolResult":            bedrockResult,
	"functionCall":          geminiCall,
	"function_call":         geminiCall,
	"functionResponse":      geminiResult,
	"function_response":     geminiResult,
	"executableCode":        geminiCode,
	"executable_code":       geminiCode,
	"codeExecutionResult":   geminiCodeResult,
	"code_execution_result": geminiCodeResult,
}

// callWord is how the type or the key of a call is spelled in an API that no shape knows.
var callWord = regexp.MustCompile(`(?i)(tool|function)[-_]?(call|use|invocation|request)$`)

// appendPart reads one part of a message's content.
func appendPart(events []Event, part reader.Object) []Event {
	kind := part.Get("type").Str
	switch {
	case kind == "text" || kind == "thinking":
		return events
	case strings.HasPrefix(kind, "tool-") || kind == "dynamic-tool":
		return appendAISDKPart(events, &item{Object: part, kind: kind})
	case kind == "":
		return appendUntypedPart(events, part)
	}
	if event, ok := readShape(&item{Object: part, kind: kind}); ok {
		return append(events, event)
	}
	if callWord.MatchString(kind) {
		return append(events, Event{Kind: Called})
	}
	return events
}

func appendUntypedPart(events []Event, part reader.Object) []Event {
	part.ForEach(func(key, value gjson.Result) bool {
		switch read := keyedParts[key.Str]; {
		case key.Str == "part_kind":
			events = appendPydanticPart(events, part.Result, value.Str)
		case key.Str == "tool_calls":
			events = appendChatCalls(events, &item{Object: part}, len(events))
		case !value.IsObject():
		case read != nil:
			events = append(events, read(value))
		case callWord.MatchString(key.Str):
			events = append(events, Event{Kind: Called})
		}
		return true
	})
	return events
}

// neutralPart reads the parts of LangChain's standard content and of OpenTelemetry's messages.
func neutralPart(it *item) (Event, bool) {
	switch it.kind {
	case "tool_call", "server_tool_call", "invalid_tool_call":
		return Event{
			Kind:  Called,
			ID:    it.callID(),
			Tool:  it.First("name", "function.name").Str,
			Value: it.First("args", "arguments", "function.arguments", "input"),
		}, true
	case "tool_call_response":
		return Event{Kind: Answered, ID: it.callID(), Value: it.First("response", "result")}, true
	}
	return Event{}, false
}
