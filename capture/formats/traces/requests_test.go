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
	// exchange has a model ask for ls and rm under two ids, and get the results of some.
	exchange := func(first, second string, answered ...string) string {
		const call = `{"type":"tool_call","id":%q,"name":"sh","arguments":{"c":%q}}`
		asks := `[{"role":"assistant","parts":[` + fmt.Sprintf(call+","+call, first, "ls", second, "rm") + `]}]`
		for i, id := range answered {
			answered[i] = fmt.Sprintf(`{"type":"tool_call_response","id":%q,"response":"done"}`, id)
		}
		results := `[{"role":"tool","parts":[` + strings.Join(answered, ",") + `]}]`
		return modelSpan(1, 0, "[]", asks) + modelSpan(9, 0, results, "[]")
	}
	ran := func(id int, attributes string) string { return flatSpan(id, 0, "execute_tool sh", attributes) }
	const ls, rm = `"gen_ai.tool.call.arguments":{"c":"ls"}`, `"gen_ai.tool.call.arguments":{"c":"rm","force":false}`
	withID, inner := ran(2, `"gen_ai.tool.call.id":"a"`), flatSpan(3, 2, "tools/call sh", "")
	for name, c := range map[string]struct {
		spans   string
		calls   int64
		doubted bool
	}{
		"known by its id":       {exchange("a", "b", "a", "b") + withID, 2, false},
		"never answered":        {exchange("a", "b", "a") + withID, 1, false},
		"spans without ids":     {exchange("a", "b", "a", "b") + ran(2, ls), 1, true},
		"two spans of one call": {exchange("a", "b", "a", "b") + withID + inner, 1, true},
		"requests without ids":  {exchange("", "", "", "") + ran(2, ls), 1, true},
		"one id for both":       {exchange("a", "a", "a", "a") + withID, 1, true},
		"none is missing":       {exchange("a", "b", "a", "b") + ran(2, ls) + ran(3, rm), 2, false},
	} {
		source := readertest.Read(t, Spans.Read, c.spans, nil).Source
		if source.Calls != c.calls || slices.Contains(source.Doubts, missingSpansDoubt) != c.doubted {
			t.Errorf("%s: %+v", name, source)
		}
	}
}

func TestStrandsResultsReachCallsOfTheModelAlone(t *testing.T) {
	span := func(id int, event, key, content string) string {
		return strings.TrimSuffix(flatSpan(id, 0, "chat", `"gen_ai.operation.name":"chat"`), "}\n") +
			fmt.Sprintf(`,"events":[{"name":%q,"attributes":{%q:%q}}]}`, event, key, content) + "\n"
	}
	spans := span(1, "gen_ai.choice", "message", `[{"toolUse":{"toolUseId":"a","name":"sh","input":{}}}]`) +
		span(2, "gen_ai.tool.message", "content",
			`[{"toolResult":{"toolUseId":"a","status":"error","content":[{"text":"no"}]}}]`)
	found := readertest.Read(t, Spans.Read, spans, nil)
	found.Want(t, `1 sh {} "no" tool_error`, 0)
	found.WantRequests(t, "")
}

func TestAFlatSpansFailureIsReadInEverySpelling(t *testing.T) {
	for _, status := range []string{
		`"status":"error"`, `"status_code":"STATUS_CODE_ERROR"`, `"status_code":2`, `"status":{"code":"Error"}`,
	} {
		span := "{" + status + "," + flatSpan(1, 0, "execute_tool a", "")[1:]
		readertest.Read(t, Spans.Read, span, nil).Want(t, "1 a tool_error", 0)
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
