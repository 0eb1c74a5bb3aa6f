package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var runningHooks = engine.Settings{Home: "/home/ann", RunHooks: true, MayRunHooks: true}

// hookedPolicy gives a policy with one hook, and the project in which that runs.
func hookedPolicy(t *testing.T, settings engine.Settings, matcher, command, fields string) (*Policy, string) {
	t.Helper()
	project := t.TempDir()
	p, err := Parse([]engine.Source{{File: filepath.Join(project, ".claude/settings.json"), Text: `{
		"permissions": {"deny": ["Bash(wget *)"], "ask": ["Bash(git push *)"]},
		"hooks": {"PreToolUse": [{"matcher": "` + matcher + `", "hooks": [
			{"type": "command", "command": ` + string(toolcall.Text(command)) + fields + `}]}]}}`}}, settings)
	testkit.OK(t, err)
	return p.(*Policy), project
}

func saying(fields string) string {
	return `echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", ` + fields + `}}'`
}

func TestHooksDecideAsInClaudeCode(t *testing.T) {
	allow := saying(`"permissionDecision": "allow"`)
	for _, c := range []struct {
		matcher, command, fields, call string
		want                           toolcall.Action
	}{
		{"Bash", "exit 2", "", "Bash ls", toolcall.Deny},
		{"Bash", allow + "; exit 2", "", "Bash ls", toolcall.Deny},
		{"Bash", "echo fine", "", "Bash deploy", toolcall.Ask},
		{"Bash", allow, "", "Bash deploy", toolcall.Allow},
		{"Bash", allow, "", "Bash git push", toolcall.Ask},
		{"Bash", allow, "", "Bash wget x", toolcall.Deny},
		{"Bash", saying(`"permissionDecision": "ask"`), "", "Bash ls", toolcall.Ask},
		{"Bash", saying(`"permissionDecision": "deny"`) + "; exit 1", "", "Bash ls", toolcall.Deny},
		{"Bash", `echo '{"decision": "block"}'`, "", "Bash ls", toolcall.Deny},
		{"Bash", saying(`"updatedInput": {"command": "wget x"}`), "", "Bash ls", toolcall.Deny},
		{"Edit|Write", "exit 2", "", "Bash ls", toolcall.Allow},
		{"Bas", "exit 2", "", "Bash ls", toolcall.Allow},
		{"^mcp__.*", "exit 2", "", "mcp__db__drop {}", toolcall.Deny},
		{"", "exit 2", `, "if": "Bash(cat *)"`, "Bash ls", toolcall.Allow},
		{"", "exit 2", `, "if": "Bash(cat *)"`, "Bash ls && cat a", toolcall.Deny},
		{"", "exit 2", `, "if": "Read(*.ts)"`, "Read src/a.ts", toolcall.Deny},
		{"", "sh", `, "args": ["-c", "exit 2"]`, "Bash ls", toolcall.Deny},
		{"Bash", "exit 1", "", "Bash ls", toolcall.Unknown},
		{"Bash", "exit 1", "", "Bash wget x", toolcall.Deny},
		{"Bash", "sh ./missing.sh", "", "Bash ls", toolcall.Unknown},
		{"Bash", "sleep 60", `, "timeout": 0.05`, "Bash ls", toolcall.Unknown},
		{"Bash", "yes", "", "Bash ls", toolcall.Unknown},
		{"Bash", saying(`"permissionDecision": "defer"`), "", "Bash ls", toolcall.Unknown},
	} {
		p, _ := hookedPolicy(t, runningHooks, c.matcher, c.command, c.fields)
		if got := p.hookedRequest(callOf(c.call)).outcome(); got.Action != c.want {
			t.Errorf("%+v: got %s by %s%s", c, got.Action, got.Rule, got.Unevaluated)
		}
	}
}

func TestAHookReadsTheCallInItsProject(t *testing.T) {
	p, project := hookedPolicy(t, runningHooks, "Bash", `test "$CLAUDE_PROJECT_DIR" -ef . && cat > input`, "")
	call := callOf("Bash echo $(touch ran)")
	call.Session, call.ID = "s1", "c1"
	p.hookedRequest(call).outcome()
	input, err := os.ReadFile(filepath.Join(project, "input"))
	testkit.OK(t, err)
	got := gjson.GetBytes(input, "[session_id,tool_use_id,cwd,hook_event_name,tool_name,tool_input.command]").Raw
	if want := `["s1","c1","` + app + `","PreToolUse","Bash","echo $(touch ran)"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNothingRunsUnlessItIsAskedForNow(t *testing.T) {
	var stored engine.Settings
	text, err := json.Marshal(runningHooks)
	testkit.OK(t, err)
	testkit.OK(t, json.Unmarshal(text, &stored))
	for settings, want := range map[engine.Settings]toolcall.Action{{}: toolcall.Allow, stored: toolcall.Unknown} {
		p, project := hookedPolicy(t, settings, "*", "touch ran; exit 2", "")
		got := p.hookedRequest(callOf("Bash ls")).outcome().Action
		if made, _ := os.ReadDir(project); got != want || len(made) > 0 {
			t.Errorf("%+v: got %s, and the files %v", settings, got, made)
		}
	}
}

func TestOnlyAnAddedHookIsSettledByRunningIt(t *testing.T) {
	hooked, _ := hookedPolicy(t, runningHooks, "Bash", "exit 0", "")
	bare := with(t, "")
	bare.settings = runningHooks
	if got := doubtTexts(bare, hooked); got != nil {
		t.Errorf("added: %q", got)
	}
	if got := doubtTexts(hooked, bare); len(got) != 1 || !strings.HasSuffix(got[0], removed) {
		t.Errorf("removed: %q", got)
	}
}
