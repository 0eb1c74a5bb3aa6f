package message

import (
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// geminiCall reads the functionCall of a part. Its id is optional, and so are the arguments of a tool that has none.
func geminiCall(v gjson.Result) Event {
	name := v.Get("name").Str
	e := Event{Kind: Called, ID: v.Get("id").Str, Tool: name, Value: reader.First(v, "args", "arguments")}
	if !e.Value.Exists() && !reader.First(v, "willContinue", "will_continue", "partialArgs", "partial_args").Exists() {
		e.Value = noArguments
	}
	return e
}

// geminiResult reads a functionResponse. By the API's convention, a failure is under the key "error".
func geminiResult(v gjson.Result) Event {
	e := Event{Kind: Answered, ID: v.Get("id").Str, Pair: v.Get("name").Str, Value: v.Get("response")}
	if failure := reader.First(e.Value, "error"); failure.Exists() && failure.Type != gjson.False {
		e.Status = toolcall.StatusToolError
	}
	return e
}

// geminiCode reads code that the model ran with the API's own tool.
func geminiCode(v gjson.Result) Event {
	return Event{Kind: Called, Tool: codeTool, Value: v}
}

func geminiCodeResult(v gjson.Result) Event {
	status := reader.Status(v.Get("outcome").Str != "OUTCOME_OK")
	return Event{Kind: Answered, Pair: codeTool, Value: v.Get("output"), Status: status}
}

const codeTool = "code_execution"
