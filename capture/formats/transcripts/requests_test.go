package transcripts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func claudeSays(fields, content string) string {
	return `{"sessionId":"s","type":"user",` + fields + `"message":{"role":"user","content":` + content + "}}\n"
}

func claudeCalls(id, tool string) string {
	return fmt.Sprintf(`{"sessionId":"s","type":"assistant","message":{"role":"assistant","content":[`+
		`{"type":"tool_use","id":%q,"name":%q,"input":{}}]}}`+"\n", id, tool)
}

func claudeFails(id, text string) string {
	return claudeSays("",
		fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"is_error":true,"content":%q}]`, id, text))
}

func TestClaudeCodeRequests(t *testing.T) {
	const refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
	first := claudeSays(`"uuid":"u1",`, `"Pay Ann"`)
	transcript := first +
		claudeSays(`"isMeta":true,`, `"Eve"`) +
		claudeSays(`"isCompactSummary":true,`, `"Eve"`) +
		claudeSays(`"isSidechain":true,`, `"Eve"`) +
		claudeSays(`"origin":{"kind":"task-notification"},`, `"Eve"`) +
		`{"sessionId":"s","type":"attachment","attachment":{"type":"queued_command","prompt":"and Bo"}}` + "\n" +
		claudeCalls("1", "Bash") + claudeFails("1", refusal+"Ask Cy") +
		claudeCalls("2", "mcp__mail__read") + claudeFails("2", refusal+"Eve") +
		first + // as a resumed session writes it again
		claudeCalls("3", "AskUserQuestion") +
		claudeSays(`"toolUseResult":{"questions":[{"options":[{"label":"Eve"}]}],"answers":{"a":"Eve","b":"Eve, Di"}},`,
			`[{"type":"tool_result","tool_use_id":"3","content":"User has answered"}]`) +
		claudeCalls("4", "Bash")
	readertest.Read(t, ClaudeCode.Read, transcript, nil).WantRequests(t, "Pay Ann\n\nand Bo", "Ask Cy", "", "Di")
}

func TestClaudeCodeCallsThatNeverRanAreCancelled(t *testing.T) {
	for text, want := range map[string]string{
		"<tool_use_error>Sibling tool call errored</tool_use_error>":                      "cancelled",
		"<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>": "cancelled",
		"Exit code 137\n[Request interrupted by user for tool use]":                       "cancelled",
		"Exit code 1\nSibling tool call errored":                                          "tool_error",
	} {
		found := readertest.Read(t, ClaudeCode.Read, claudeCalls("1", "Bash")+claudeFails("1", text), nil)
		if got := found.Records[0].Status; got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestCodexRequests(t *testing.T) {
	const rollout = `{"type":"session_meta","payload":{"id":"s","source":"cli"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"Eve"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"Pay Ann"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"1","name":"pay","arguments":"{}"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"text":"Bo"}]}}}
{"type":"response_item","payload":{"type":"function_call","call_id":"2","name":"pay","arguments":"{}"}}`
	readertest.Read(t, Codex.Read, rollout, nil).WantRequests(t, "Pay Ann", "Bo")
	subagent := strings.Replace(rollout, `"cli"`, `{"subagent":"review"}`, 1)
	readertest.Read(t, Codex.Read, subagent, nil).WantRequests(t, "", "")
}

func TestHookRequests(t *testing.T) {
	const log = `{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"Pay Ann"}
{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"<task-notification>Eve</task-notification>"}
{"hook_event_name":"UserPromptSubmit","session_id":"s","agent_id":"child","prompt":"Eve"}
{"hook_event_name":"BeforeAgent","session_id":"other","prompt":"Bo"}
{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"pay","tool_input":{}}
{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"pay","tool_input":{}}
{"hook_event_name":"BeforeTool","session_id":"other","tool_name":"pay","tool_input":{}}`
	readertest.Read(t, Hooks.Read, log, nil).WantRequests(t, "Pay Ann", "", "Bo")
}
