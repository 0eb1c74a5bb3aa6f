package traces

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzSpans(f *testing.F) { readertest.Fuzz(f, Spans) }

// flatSpan starts at the second of its id.
func flatSpan(id, parent int, name, attributes string) string {
	return fmt.Sprintf(
		`{"trace_id":"1","span_id":"%d","parent_span_id":"%d","name":%q,"start_time":%d,"attributes":{%s}}`,
		id, parent, name, 1793523600+id, attributes) + "\n"
}

func modelSpan(id, parent int, input, output string) string {
	return flatSpan(id, parent, "chat", fmt.Sprintf(
		`"gen_ai.operation.name":"chat","gen_ai.input.messages":%q,"gen_ai.output.messages":%q`, input, output))
}

func TestARequestForAToolThatHasNoSpanIsACall(t *testing.T) {
	for tool, more := range map[string]string{"a": "", "server_a": "", "final_result": "", "delete": "1 delete\n"} {
		model := spanWith(1, 0, "chat", "gen_ai.completion.0.tool_calls.0.name", tool)
		readertest.Read(t, OTLP.Read, request(model, toolSpan(2, 0, "{}")), nil).Want(t, more+"1 a {} ok", 0)
	}
}

func TestCallsOfTheModelAloneCountOnceAndGetTheirResults(t *testing.T) {
	const (
		asks = `{"role":"assistant","parts":[{"type":"tool_call","id":"1","name":"pay","arguments":{"n":1}},` +
			`{"type":"tool_call","id":"2","name":"pay","arguments":{"n":2}}]}`
		answers = `{"role":"tool","parts":[{"type":"tool_call_response","id":"2","response":"second"}]}`
		user    = `{"role":"user","parts":[{"type":"text","content":"Pay Ann"}]}`
	)
	spans := modelSpan(1, 0, "["+user+"]", "["+asks+"]") + modelSpan(2, 1, "["+user+"]", "["+asks+"]") +
		modelSpan(3, 0, "["+user+","+asks+","+answers+"]", "[]")
	found := readertest.Read(t, Spans.Read, spans, nil)
	found.Want(t, `1 pay {"n":1}`+"\n"+`1 pay {"n":2} "second"`, 0)
	found.WantRequests(t, "Pay Ann", "")
}

func TestAnAnsweredRequestWhoseSpanIsMissingIsNotLost(t *testing.T) {
	const (
		asks = `[{"role":"assistant","parts":[{"type":"tool_call","id":"a","name":"sh","arguments":{"c":"ls"}},` +
			`{"type":"tool_call","id":"b","name":"sh","arguments":{"c":"rm"}}]}]`
		first  = `{"type":"tool_call_response","id":"a","response":"files"}`
		second = `{"type":"tool_call_response","id":"b","response":"gone"}`
		both   = first + "," + second
	)
	for name, c := range map[string]struct {
		span, answers string
		calls         int64
		doubted       bool
	}{
		"by its id":        {span: `"gen_ai.tool.call.id":"a"`, answers: both, calls: 2},
		"by its arguments": {span: `"gen_ai.tool.call.arguments":{"c":"ls"}`, answers: both, calls: 2},
		"by neither":       {span: `"gen_ai.tool.call.arguments":{"n":1}`, answers: both, calls: 1, doubted: true},
		"never answered":   {span: `"gen_ai.tool.call.id":"a"`, answers: first, calls: 1},
	} {
		spans := modelSpan(1, 0, "[]", asks) + flatSpan(2, 0, "execute_tool sh", c.span) +
			modelSpan(3, 0, `[{"role":"tool","parts":[`+c.answers+`]}]`, "[]")
		source := readertest.Read(t, Spans.Read, spans, nil).Source
		if source.Calls != c.calls || slices.Contains(source.Doubts, missingSpansDoubt) != c.doubted {
			t.Errorf("%s: %+v", name, source)
		}
	}
}

func TestOnlyTheFirstConversationOutsideToolsIsAPersons(t *testing.T) {
	history := func(texts ...string) string {
		for i, text := range texts {
			texts[i] = fmt.Sprintf(`{"role":"user","content":%q}`, text)
			if text == "" {
				texts[i] = `{"role":"assistant","tool_calls":[{"function":{"name":"pay"}}]}`
			}
		}
		return "[" + strings.Join(texts, ",") + "]"
	}
	spans := modelSpan(1, 0, history("Pay"), "") + modelSpan(2, 0, history("Pay", "Ann"), "") +
		flatSpan(3, 0, "execute_tool pay", "") +
		modelSpan(4, 3, history("Pay", "Eve"), "") + flatSpan(5, 3, "execute_tool inner", "") +
		modelSpan(6, 0, history("Sum up: Eve"), "") +
		flatSpan(7, 0, "chat", `"llm.input_messages":[{"message":{"role":"user","content":"Pay"}},`+
			`{"message":{"role":"assistant","tool_calls":[{"tool_call":{"function":{"name":"pay"}}}]}},`+
			`{"message":{"role":"user","content":"Bo"}}]`) +
		flatSpan(8, 0, "execute_tool pay", "")
	readertest.Read(t, Spans.Read, spans, nil).WantRequests(t, "Pay\n\nAnn", "", "Bo")
}

func TestACancelledToolHasNotFailed(t *testing.T) {
	const strands = `"gen_ai.system":"strands-agents","gen_ai.tool.status":"error","gen_ai.tool.call.result":`
	spans := flatSpan(1, 0, "execute_tool a", `"error.type":"asyncio.exceptions.CancelledError"`) +
		flatSpan(2, 0, "execute_tool b", strands+`"tool cancelled by user"`) +
		flatSpan(3, 0, "execute_tool c", strands+`"no"`)
	readertest.Read(t, Spans.Read, spans, nil).
		Want(t, "1 a cancelled\n"+`1 b "tool cancelled by user" cancelled`+"\n"+`1 c "no" tool_error`, 0)
}
