package transcripts

import (
	"fmt"
	"slices"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestCodexCallsKeepTheirModeAndAPersonsRefusal(t *testing.T) {
	turn := func(fields string) string { return `0 turn_context {` + fields + `}` }
	call := func(id string) string {
		return fmt.Sprintf(`1 response_item {"type":"function_call","name":"shell","call_id":%q,"arguments":"{}"}`, id)
	}
	output := func(id, text string) string {
		return fmt.Sprintf(`2 response_item {"type":"function_call_output","call_id":%q,"output":%q}`, id, text)
	}
	const refusal = "exec command rejected by user"
	found := readertest.Read(t, Codex.Read, rollout(
		`0 session_meta {"id":"s"}`,
		`0 response_item {"type":"message","role":"user","content":[{"type":"input_text",`+
			`"text":"<environment_context>\n<shell>zsh</shell>\n</environment_context>"}]}`,
		turn(`"approval_policy":"on-request","sandbox_policy":{"type":"read-only"}`),
		call("a"), output("a", refusal),
		call("b"), output("b", "`x` rejected: policy forbids it"),
		turn(`"approval_policy":{"granular":{}},"approvals_reviewer":"auto_review"`),
		call("c"), `1 event_msg {"type":"exec_command_begin","call_id":"c","command":["/bin/zsh","-lc","x"]}`,
		output("c", refusal),
	), nil)
	var got []toolcall.Coding
	for _, r := range found.Records {
		got = append(got, toolcall.CodingOf(r.Extra))
	}
	want := []toolcall.Coding{
		{PermissionMode: "on-request", SandboxMode: "read-only", Shell: "zsh", Approval: toolcall.Refused},
		{PermissionMode: "on-request", SandboxMode: "read-only", Shell: "zsh"},
		{PermissionMode: "granular", Shell: "/bin/zsh"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
