package transcripts

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall"
)

func claudeUse(id, tool, result string, failed bool) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":{}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%[1]q,"content":%[3]q,"is_error":%t}]}}
`, id, tool, result, failed)
}

func wantCoding(t *testing.T, read func(*reader.Input, *reader.Sink) error, text string, want ...string) {
	t.Helper()
	var got []string
	for _, call := range readertest.Read(t, read, text, nil).Records {
		c := toolcall.CodingOf(call.Extra)
		got = append(got, c.PermissionMode+","+c.Approval+","+c.ProjectDir)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACallHasTheModeOfItsMomentAndAPersonsAnswer(t *testing.T) {
	text := claudeUse("0", "Bash", "Entered plan mode", false) +
		`{"type":"user","permissionMode":"bypassPermissions","message":{"content":"Go."}}` + "\n" +
		claudeUse("1", "EnterPlanMode", "Entered plan mode.", false) +
		claudeUse("2", "ExitPlanMode", "The user doesn't want to proceed with this tool use.", true) +
		claudeUse("3", "ExitPlanMode", "User has approved your plan.", false) +
		claudeUse("4", "Bash", "Permission to use Bash with command ls has been denied.", true) +
		`{"type":"permission-mode","permissionMode":"auto"}` + "\n" +
		claudeUse("5", "Bash", "Permission for this action was denied by the classifier", true)
	wantCoding(t, ClaudeCode.Read, text,
		",,", "bypassPermissions,,", "plan,refused,", "plan,approved,", "bypassPermissions,,", "auto,,")
}

func TestASubagentHasTheModeInWhichItWasStarted(t *testing.T) {
	folder := writeFiles(t, map[string]string{"s.jsonl": `{"permissionMode":"auto","timestamp":"2026-01-01T10:00:00Z"}
{"permissionMode":"default","timestamp":"2026-01-01T12:00:00Z"}`})
	read := func(in *reader.Input, out *reader.Sink) error {
		out.Source.Path = filepath.Join(folder, "s/subagents/agent-1.jsonl")
		return ClaudeCode.Read(in, out)
	}
	const first = `{"sessionId":"s","isSidechain":true,"timestamp":"2026-01-01T11:00:00Z","message":{"content":"Go."}}`
	wantCoding(t, read, first+"\n"+claudeUse("1", "Bash", "", false), "auto,,")
}

func TestAHookEventsCallIsApprovedIfItPromptedAndRan(t *testing.T) {
	text := `{"hook_event_name":"SessionStart","session_id":"s","cwd":"/app"}` + "\n"
	for _, e := range [][2]string{
		{"PreToolUse", "a"}, {"PostToolUse", "a"},
		{"PreToolUse", "b"}, {"PermissionRequest", "b"}, {"PostToolUse", "b"},
	} {
		text += fmt.Sprintf(`{"hook_event_name":%q,"tool_name":%q,"session_id":"s","cwd":"/app/web",`+
			`"permission_mode":"default","tool_input":{}}`+"\n", e[0], e[1])
	}
	wantCoding(t, Hooks.Read, text, "default,,/app", "default,approved,/app")
}

func TestAnEditWithRedactedTextKeepsOnlyItsPath(t *testing.T) {
	for input, want := range map[string]string{
		`{"file_path":"/app/a","content":"[REDACTED]"}`: "/app/a",
		`{"file_path":"/app/[REDACTED]","content":"a"}`: "",
	} {
		text := `{"message":{"content":[{"type":"tool_use","id":"1","name":"Write","input":` + input + `}]}}`
		call := readertest.Read(t, ClaudeCode.Read, text, nil).Records[0]
		if got := toolcall.CodingOf(call.Extra).EditedPath; got != want || call.Arguments != reader.Unknown {
			t.Errorf("%s: got %q and the arguments %s", input, got, call.Arguments)
		}
	}
}

func TestASkillGrantsNothingOnlyIfItNamesNoToolsAndDidNotWait(t *testing.T) {
	called := time.Unix(1e9, 0)
	for _, c := range []struct {
		outcome string
		took    time.Duration
		want    string
	}{
		{`{"commandName":"a"}`, time.Millisecond, toolcall.GrantsNothing},
		{`{"commandName":"a"}`, time.Minute, ""},
		{`{"commandName":"a","allowedTools":["Bash"]}`, time.Millisecond, toolcall.GrantsTools},
		{``, time.Millisecond, ""},
	} {
		if got := skillGrants(gjson.Parse(c.outcome), called, called.Add(c.took)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
