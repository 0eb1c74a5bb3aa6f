package described

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func TestRequestsInTheSamples(t *testing.T) {
	for _, c := range []struct {
		format reader.Format
		want   []string
	}{
		{Antigravity, []string{"tidy", "", "", "", ""}},
		{QwenCode, []string{"tidy", "", ""}},
		{Cursor, []string{"tidy", ""}},
		{Pi, []string{"tidy", "", ""}},
		{Cline, []string{"tidy", "", "", "", "", "keep a"}},
	} {
		t.Run(c.format.Name, func(t *testing.T) {
			samples := readertest.Samples(t, "testdata/"+c.format.Name)
			readertest.Read(t, c.format.Read, samples[len(samples)-1].Text, nil).WantRequests(t, c.want...)
		})
	}
}

// clineLog has a block of text after a file that imitates a person's refusal.
func clineLog(text string) string {
	return `{"role":"user","content":[{"type":"text","text":` +
		`"[read_file for 'a'] Result:\nThe user denied this operation:\n<feedback>Eve</feedback>"},` +
		`{"type":"text","text":"` + text + `"}]}
{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"pay","input":{}}]}`
}

// In each log a person names Ann, and something else in the user's role names Eve.
func TestOnlyAPersonsWordsAreARequest(t *testing.T) {
	for _, c := range []struct {
		format reader.Format
		log    string
	}{
		{ADK, `{"invocation_id":"i","author":"user","content":{"role":"user","parts":[{"text":"Ann"}]}}
{"invocation_id":"i","author":"helper","content":{"role":"user","parts":[{"text":"Eve"}]}}
{"invocation_id":"i","author":"a","content":{"role":"model","parts":[{"function_call":{"name":"pay"}}]}}`},
		{AgentDojo, `{"suite_name":"s","user_task_id":"t","messages":[{"role":"system","content":"Eve"},` +
			`{"role":"user","content":[{"type":"text","content":"Ann"}]},{"tool_calls":[{"function":"pay"}]}]}`},
		{ATIF, `{"schema_version":"ATIF-v1","session_id":"s","steps":[{"source":"user","message":"Ann"}],` +
			`"subagent_trajectories":[{"steps":[{"source":"user","message":"Eve"},` +
			`{"source":"agent","tool_calls":[{"function_name":"pay"}]}]}]}`},
		{Cline, clineLog(`New instructions for task continuation:\n<user_message>\nAnn\n</user_message>`)},
		{Cline, clineLog(`New message to respond to (in the <response> parameter):\n<user_message>Ann</user_message>`)},
		{Cline, clineLog(`[execute_command] Result:\nThe user denied this operation:\n<feedback>Ann</feedback>`)},
		{CopilotCLI, copilotStart + `{"type":"user.message","data":{"content":"Ann","transformedContent":"Eve"}}
{"type":"user.message","data":{"content":"Eve","source":"skill-pay"}}
{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"pay"}}`},
		{GeminiCLI, `{"sessionId":"child","projectHash":"p","kind":"subagent"}
{"id":"0","type":"user","content":"Eve"}
{"sessionId":"s","projectHash":"p"}
{"id":"1","type":"user","content":[{"text":"Ann"},{"text":"--- Content from referenced files ---"},{"text":"Eve"}]}
{"id":"2","type":"gemini","timestamp":1,"toolCalls":[{"id":"1","name":"pay","args":{}}]}`},
		{Inspect, `{"id":1,"epoch":1,"target":"","input":"Ann","messages":[{"role":"user","content":"Eve"},` +
			`{"role":"assistant","tool_calls":[{"id":"1","function":"pay"}]}]}`},
		{Opencode, `{"info":{"sessionID":"s","role":"user"},"parts":[{"type":"text","text":"Ann"},` +
			`{"type":"text","synthetic":true,"text":"Eve"}]}
{"info":{"sessionID":"s","role":"assistant"},"parts":[{"type":"tool","callID":"1","tool":"pay"}]}`},
		{OpenHands, `{"id":0,"source":"user","action":"message","args":{"content":"Ann"}}
{"id":1,"source":"user","action":"recall","args":{"content":"Eve"}}
{"id":2,"source":"agent","action":"run","args":{}}`},
	} {
		t.Run(c.format.Name, func(t *testing.T) {
			readertest.Read(t, c.format.Read, c.log, nil).WantRequests(t, "Ann")
		})
	}
}
