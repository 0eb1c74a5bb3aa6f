package formats_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A spelling is how a format writes calls that were made at once, and their results.
// In its texts, ID, TOOL and NUM stand for a call's, and ALL for the calls or results, with commas between.
type spelling struct {
	format, start string
	// calls and results are put around ALL of a round, which else stands on lines of its own.
	calls, call, results string
	// outcomes has a result for each status that the format can tell.
	outcomes map[string]string
	// byOrder says that only their order tells the results of one tool apart.
	byOrder bool
}

const (
	ok, failed, blocked = toolcall.StatusOK, toolcall.StatusToolError, toolcall.StatusBlocked
	cancelled           = toolcall.StatusCancelled

	arguments     = `{"n":"NUM"}`
	chatCalls     = `{"role":"assistant","tool_calls":[ALL]}`
	geminiCalls   = `{"role":"model","parts":[ALL]}`
	geminiResults = `{"role":"user","parts":[ALL]}`
	toolUse       = `{"type":"tool_use","id":"ID","name":"TOOL","input":` + arguments + `}`
	toolResult    = `{"type":"tool_result","tool_use_id":"ID","content":`
	functionCall  = `{"type":"function_call","call_id":"ID","name":"TOOL","arguments":` + arguments + `}`
	hook          = `{"session_id":"s","tool_name":"TOOL","tool_input":` + arguments + `,"hook_event_name":`
	qwenRow       = `{"uuid":"u","sessionId":"s","type":`
	agyStep       = `{"source":"MODEL","status":"DONE","created_at":"2026-11-01T09:00:00Z","step_index":`
	codexOutput   = `{"type":"response_item","payload":{"type":"function_call_output","call_id":"ID","output":`
	piResult      = `{"type":"message","message":{"role":"toolResult","toolCallId":"ID",` +
		`"content":[{"type":"text","text":`
	modelSpan = `{"trace_id":"1","name":"chat",`

	geminiRow      = `{"id":"BEFORE","type":"gemini","timestamp":1,"toolCalls":[ALL]}`
	geminiCall     = `{"id":"ID","name":"TOOL","args":` + arguments + `,"status":`
	geminiResponse = `"result":[{"functionResponse":{"id":"ID","response":`
	opencodePart   = `{"sessionID":"s","part":{"type":"tool","callID":"ID","tool":"TOOL","state":{"input":` +
		arguments + `,"status":`
)

func geminiSpelling(format, calls, results, callID, resultID string) spelling {
	response := `{"functionResponse":{` + resultID + `"name":"TOOL","response":`
	return spelling{
		format: format, calls: calls, results: results, byOrder: resultID == "",
		call:     `{"functionCall":{` + callID + `"name":"TOOL","args":` + arguments + `}}`,
		outcomes: map[string]string{failed: response + `{"error":"outNUM."}}}`},
	}
}

func hookSpelling(id string) spelling {
	return spelling{format: "hooks", call: hook + `"PreToolUse"` + id + `}`, outcomes: map[string]string{
		ok:        hook + `"PostToolUse","tool_response":"outNUM."` + id + `}`,
		failed:    hook + `"PostToolUseFailure","error":"outNUM."` + id + `}`,
		cancelled: hook + `"PostToolUseFailure","is_interrupt":true,"error":"outNUM."` + id + `}`,
		blocked: `{"session_id":"s","hook_event_name":"PostToolBatch","tool_calls":[{"tool_name":"TOOL","tool_input":` +
			arguments + id + `,"tool_response":"User rejected outNUM."}]}`,
	}}
}

const withID, adkEvent = `"id":"ID",`, `{"invocation_id":"i","author":"a","content":`

const adkCalls, adkResults = adkEvent + geminiCalls + "}", adkEvent + geminiResults + "}"

var spellings = map[string]spelling{
	"Chat Completions": {
		format: "chat", calls: chatCalls, call: `{"id":"ID","function":{"name":"TOOL","arguments":` + arguments + `}}`,
		outcomes: map[string]string{
			"":     `{"role":"tool","tool_call_id":"ID","content":"outNUM."}`,
			failed: `{"role":"tool","tool_call_id":"ID","status":"error","content":"outNUM."}`,
		},
	},
	"Ollama": {
		format: "chat", calls: chatCalls, call: `{"function":{"name":"TOOL","arguments":` + arguments + `}}`,
		outcomes: map[string]string{"": `{"role":"tool","tool_name":"TOOL","content":"outNUM."}`}, byOrder: true,
	},
	"Anthropic": {
		format: "chat", calls: `{"role":"assistant","content":[ALL]}`, call: toolUse,
		results:  `{"role":"user","content":[ALL]}`,
		outcomes: map[string]string{ok: toolResult + `"outNUM."}`, failed: toolResult + `"outNUM.","is_error":true}`},
	},
	"Responses": {
		format: "chat", start: `{"role":"user","content":"go"}`, call: functionCall,
		outcomes: map[string]string{"": `{"type":"function_call_output","call_id":"ID","output":"outNUM."}`},
	},
	"Gemini":                geminiSpelling("chat", geminiCalls, geminiResults, withID, withID),
	"Gemini without ids":    geminiSpelling("chat", geminiCalls, geminiResults, "", ""),
	"Gemini with half ids":  geminiSpelling("chat", geminiCalls, geminiResults, withID, ""),
	"ADK":                   geminiSpelling("adk", adkCalls, adkResults, withID, withID),
	"ADK without ids":       geminiSpelling("adk", adkCalls, adkResults, "", ""),
	"hooks":                 hookSpelling(`,"tool_use_id":"ID"`),
	"hooks without ids":     hookSpelling(""),
	"Qwen Code":             qwenSpelling(withID),
	"Qwen Code without ids": qwenSpelling(""),
	"Claude Code": {
		format: "claude-code", calls: `{"type":"assistant","message":{"role":"assistant","content":[ALL]}}`,
		call: toolUse, results: `{"type":"user","message":{"role":"user","content":[ALL]}}`,
		outcomes: map[string]string{
			ok: toolResult + `"outNUM."}`, blocked: toolResult + `"User rejected outNUM.","is_error":true}`,
			failed:    toolResult + `"outNUM.","is_error":true}`,
			cancelled: toolResult + `"Sibling tool call errored outNUM.","is_error":true}`,
		},
	},
	"Codex": {
		format: "codex", call: `{"type":"response_item","payload":` + functionCall + `}`,
		outcomes: map[string]string{
			ok:        codexOutput + `"Exit code: 0 outNUM."}}`,
			failed:    codexOutput + `"Exit code: 1 outNUM."}}`,
			blocked:   codexOutput + `"rejected by user outNUM."}}`,
			cancelled: codexOutput + `"Wall time: 1.0 seconds\naborted by user outNUM."}}`,
		},
	},
	"MCP": {
		format: "mcp",
		call: `{"jsonrpc":"2.0","id":NUM,"method":"tools/call",` +
			`"params":{"name":"TOOL","arguments":` + arguments + `}}`,
		outcomes: map[string]string{
			ok:     `{"jsonrpc":"2.0","id":NUM,"result":{"content":[{"type":"text","text":"outNUM."}]}}`,
			failed: `{"jsonrpc":"2.0","id":NUM,"result":{"isError":true,"content":[{"type":"text","text":"outNUM."}]}}`,
		},
	},
	"Copilot CLI": {
		format: "copilot-cli",
		call: `{"type":"tool.execution_start","data":{"toolCallId":"ID","toolName":"TOOL",` +
			`"arguments":` + arguments + `}}`,
		outcomes: map[string]string{
			ok: `{"type":"tool.execution_complete","data":{"toolCallId":"ID","result":{"content":"outNUM."}}}`,
			blocked: `{"type":"tool.execution_complete","data":{"toolCallId":"ID",` +
				`"error":{"code":"denied","message":"outNUM."}}}`,
		},
	},
	"OpenHands": {
		format: "openhands",
		call: `{"kind":"ActionEvent","source":"agent","tool_call_id":"ID","tool_name":"TOOL",` +
			`"tool_call":{"arguments":` + arguments + `}}`,
		outcomes: map[string]string{
			ok: `{"kind":"ObservationEvent","source":"environment","tool_call_id":"ID","observation":"outNUM."}`,
			blocked: `{"kind":"UserRejectObservation","source":"user","tool_call_id":"ID",` +
				`"rejection_reason":"outNUM."}`,
		},
	},
	"pi": {
		format: "pi", calls: `{"type":"message","message":{"role":"assistant","content":[ALL]}}`,
		call: `{"type":"toolCall","id":"ID","name":"TOOL","arguments":` + arguments + `}`,
		outcomes: map[string]string{
			ok:        piResult + `"outNUM."}]}}`,
			failed:    piResult + `"outNUM."}],"isError":true}}`,
			blocked:   piResult + `"Blocked by user outNUM."}],"isError":true}}`,
			cancelled: piResult + `"outNUM.\nCommand aborted"}],"isError":true}}`,
		},
	},
	"Cline": {
		format: "cline", calls: `{"role":"assistant","content":[ALL]}`, call: toolUse,
		results: `{"role":"user","content":[ALL]}`,
		outcomes: map[string]string{
			ok:     `{"type":"text","text":"[TOOL for 'NUM'] Result:\noutNUM."}`,
			failed: toolResult + `"[TOOL for 'NUM'] Result:\nCommand failed with exit code 1. outNUM."}`,
			blocked: `{"type":"text","text":"[TOOL for 'NUM'] Result:"},` +
				`{"text":"The user denied this operation outNUM."}`,
			cancelled: `{"type":"text","text":"Skipping tool [TOOL for 'NUM'] due to user rejecting outNUM."}`,
		},
	},
	"Antigravity": {
		format: "antigravity", calls: agyStep + `BEFORE,"type":"PLANNER_RESPONSE","tool_calls":[ALL]}`,
		call: `{"name":"TOOL","args":` + arguments + `}`,
		outcomes: map[string]string{
			ok:      agyStep + `NUM,"type":"GENERIC","content":"outNUM."}`,
			failed:  agyStep + `NUM,"type":"ERROR_MESSAGE","error":"outNUM."}`,
			blocked: agyStep + `NUM,"type":"ERROR_MESSAGE","error":"User denied permission outNUM."}`,
			cancelled: `{"source":"MODEL","status":"CANCELED","created_at":"2026-11-01T09:00:00Z","step_index":NUM,` +
				`"type":"GENERIC","content":"outNUM."}`,
		},
	},
	"Cursor": {
		format: "cursor", calls: `{"role":"assistant","message":{"content":[ALL]}}`, call: toolUse,
		results:  `{"role":"user","message":{"content":[ALL]}}`,
		outcomes: map[string]string{ok: toolResult + `"outNUM."}`, failed: toolResult + `"outNUM.","is_error":true}`},
	},
	"Gemini CLI": {
		format: "gemini-cli", calls: geminiRow, results: geminiRow, call: geminiCall + `"executing"}`,
		outcomes: map[string]string{
			ok:        geminiCall + `"success",` + geminiResponse + `{"output":"outNUM."}}}]}`,
			blocked:   geminiCall + `"cancelled",` + geminiResponse + `{"error":"User denied execution outNUM."}}}]}`,
			cancelled: geminiCall + `"cancelled",` + geminiResponse + `{"error":"outNUM."}}}]}`,
		},
	},
	"opencode": {
		format: "opencode", call: opencodePart + `"running"}}}`,
		outcomes: map[string]string{
			ok:        opencodePart + `"completed","output":"outNUM."}}}`,
			blocked:   opencodePart + `"error","error":"The user rejected permission outNUM."}}}`,
			cancelled: opencodePart + `"error","error":"Tool execution aborted outNUM."}}}`,
		},
	},
	"Bedrock": {
		format: "chat", calls: `{"role":"assistant","content":[ALL]}`, results: `{"role":"user","content":[ALL]}`,
		call: `{"toolUse":{"toolUseId":"ID","name":"TOOL","input":` + arguments + `}}`,
		outcomes: map[string]string{
			ok:     `{"toolResult":{"toolUseId":"ID","status":"success","content":[{"text":"outNUM."}]}}`,
			failed: `{"toolResult":{"toolUseId":"ID","status":"error","content":[{"text":"outNUM."}]}}`,
		},
	},
	"AI SDK": {
		format: "chat", calls: `{"role":"assistant","content":[ALL]}`, results: `{"role":"tool","content":[ALL]}`,
		call: `{"type":"tool-call","toolCallId":"ID","toolName":"TOOL","input":` + arguments + `}`,
		outcomes: map[string]string{
			ok:     `{"type":"tool-result","toolCallId":"ID","output":{"type":"text","value":"outNUM."}}`,
			failed: `{"type":"tool-error","toolCallId":"ID","error":"outNUM."}`,
		},
	},
	"Pydantic AI": {
		format: "chat", calls: `{"kind":"response","parts":[ALL]}`, results: `{"kind":"request","parts":[ALL]}`,
		call: `{"part_kind":"tool-call","tool_call_id":"ID","tool_name":"TOOL","args":` + arguments + `}`,
		outcomes: map[string]string{
			ok:        `{"part_kind":"tool-return","tool_call_id":"ID","content":"outNUM."}`,
			cancelled: `{"part_kind":"tool-return","tool_call_id":"ID","content":"outNUM.","outcome":"interrupted"}`,
		},
	},
	"models' spans": {
		format: "spans",
		calls: modelSpan + `"span_id":"aBEFORE","start_time":1793523BEFORE,"attributes":{` +
			`"gen_ai.operation.name":"chat","gen_ai.output.messages":[{"role":"assistant","parts":[ALL]}]}}`,
		results: modelSpan + `"span_id":"bBEFORE","start_time":1793523BEFORE.5,"attributes":{` +
			`"gen_ai.operation.name":"chat","gen_ai.input.messages":[{"role":"tool","parts":[ALL]}]}}`,
		call:     `{"type":"tool_call","id":"ID","name":"TOOL","arguments":` + arguments + `}`,
		outcomes: map[string]string{"": `{"type":"tool_call_response","id":"ID","response":"outNUM."}`},
	},
}

func qwenSpelling(id string) spelling {
	s := geminiSpelling("qwen-code",
		qwenRow+`"assistant","message":`+geminiCalls+"}", qwenRow+`"tool_result","message":`+geminiResults+"}", id, id)
	s.outcomes[blocked] = strings.Replace(s.outcomes[failed], "outNUM", "Plan mode blocked outNUM", 1)
	s.outcomes[cancelled] = strings.Replace(s.outcomes[failed], "outNUM", "[Operation Cancelled] outNUM", 1)
	return s
}

// A madeCall has no result unless it is answered.
type madeCall struct {
	number       int
	tool, status string
	answered     bool
}

func (s spelling) write(around string, calls []madeCall, text func(madeCall) string) string {
	var all []string
	for _, c := range calls {
		n := strconv.Itoa(c.number)
		all = append(all, strings.NewReplacer(`"ID"`, `"call_`+n+`"`, "TOOL", c.tool, "NUM", n).Replace(text(c)))
	}
	if around == "" || all == nil {
		return strings.Join(all, "\n") + "\n"
	}
	before := strconv.Itoa(calls[0].number - 1)
	return strings.NewReplacer("ALL", strings.Join(all, ","), "BEFORE", before).Replace(around) + "\n"
}

// round makes up to five calls of two tools, and their results in any order that the spelling can tell apart.
func (s spelling) round(random *rand.Rand, first int) (calls, results []madeCall) {
	statuses := slices.Sorted(maps.Keys(s.outcomes))
	lost := map[string]bool{}
	for i := range 1 + random.IntN(5) {
		c := madeCall{number: first + i, tool: []string{"read", "write"}[random.IntN(2)]}
		c.answered = (i == 0 || random.IntN(4) > 0) && (!s.byOrder || !lost[c.tool])
		if c.answered {
			c.status = statuses[random.IntN(len(statuses))]
			results = append(results, c)
		}
		lost[c.tool] = !c.answered
		calls = append(calls, c)
	}
	if s.byOrder {
		slices.SortStableFunc(results, func(a, b madeCall) int { return strings.Compare(b.tool, a.tool) })
	} else {
		random.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
	}
	return calls, results
}

func TestResultsOfParallelCallsLandOnTheirOwn(t *testing.T) {
	for name, s := range spellings {
		t.Run(name, func(t *testing.T) {
			read := func(in *reader.Input, out *reader.Sink) error { return formats.Read(s.format, in, out) }
			random := rand.New(rand.NewPCG(1, 2))
			log := s.start + "\n"
			var made []madeCall
			for round := range 40 {
				calls, results := s.round(random, 101+10*round) // three digits, which end a span's time
				made = append(made, calls...)
				log += s.write(s.calls, calls, func(madeCall) string { return s.call })
				log += s.write(s.results, results, func(c madeCall) string { return s.outcomes[c.status] })
			}
			found := readertest.Read(t, read, log, nil)
			if found.Err != nil || found.Source.Rejected > 0 || len(found.Records) != len(made) {
				t.Fatalf("%d of %d calls, %v, %v", len(found.Records), len(made), found.Err, found.Source.Rejects)
			}
			for i, want := range made {
				got := found.Records[i]
				own := strings.Contains(string(got.Result), fmt.Sprintf("out%d.", want.number))
				if got.Status != want.status || own != want.answered || !own && got.Result != "" {
					t.Fatalf("%+v got the result %s and the status %q", want, got.Result, got.Status)
				}
			}
		})
	}
}
