package claude

import (
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func having(fields string) func(*toolcall.Call) {
	return func(call *toolcall.Call) { call.Extra = toolcall.JSON("{" + fields + "}") }
}

func recordedIn(mode string) func(*toolcall.Call) { return having(`"permission_mode":"` + mode + `"`) }

func TestASessionKeepsItsModeUnlessThatIsForbiddenOrReplaced(t *testing.T) {
	const accepting = `"defaultMode": "acceptEdits"`
	for _, c := range []struct {
		permissions, former, recorded string
		want                          toolcall.Action
	}{
		{"", "", bypass, toolcall.Allow},
		{"", "", acceptEdits, toolcall.Allow},
		{"", "", auto, toolcall.Allow},
		{`"disableBypassPermissionsMode": "disable"`, "", bypass, toolcall.Ask},
		{`"disableAutoMode": "disable"`, "", auto, toolcall.Ask},
		{accepting, "", manual, toolcall.Ask},
		{accepting, "", "on-request", toolcall.Allow},
		{accepting, manual, manualAlias, toolcall.Allow},
		{"", acceptEdits, acceptEdits, toolcall.Ask},
		{"", acceptEdits, bypass, toolcall.Allow},
	} {
		p := with(t, c.permissions)
		p.settings.FormerMode = c.former
		expected{c.want: {"Edit a"}}.check(t, p, recordedIn(c.recorded))
	}
}

func TestTheClassifiersAnswerIsNotGuessed(t *testing.T) {
	call := callOf("Bash deploy")
	recordedIn(auto)(call)
	if got := with(t, "").newRequest(call).outcome(); got.Unevaluated != engine.ToClassifier {
		t.Errorf("got %+v", got)
	}
	expected{
		toolcall.Allow: {"Bash make", "Bash ls"}, toolcall.Ask: {"Bash make release"}, toolcall.Deny: {"Bash wget a"},
	}.check(t, with(t, team), recordedIn(auto))
}

func TestAProjectCannotTurnBypassOn(t *testing.T) {
	for file, want := range map[string]toolcall.Action{
		".claude/settings.json": toolcall.Ask, "settings.local.json": toolcall.Ask, "new-settings.json": toolcall.Allow,
	} {
		p := load(t, settingsIn(file, `"defaultMode": "bypassPermissions"`))
		expected{want: {"Bash deploy"}}.check(t, p)
		if len(p.Doubts(with(t, ""))) != 1 {
			t.Errorf("%s: the change of mode is not doubted", file)
		}
	}
}

func TestLimitsHoldInEveryMode(t *testing.T) {
	fences := `"blockReadsOutsideWorkingDirectories": true, "blockWritesOutsideWorkingDirectories": true,
		"allow": ["Read"], "additionalDirectories": ["/srv"]`
	expected{
		toolcall.Allow: {"Read a", "Write /srv/a"},
		toolcall.Ask:   {"Bash cat /etc/hosts"},
		toolcall.Deny:  {"Read /etc/hosts", "Grep ..", "Write /tmp/a"},
	}.check(t, with(t, fences), recordedIn(bypass))
	expected{toolcall.Allow: {"Edit a"}, toolcall.Deny: {"Bash deploy", "AskUserQuestion"}}.
		check(t, with(t, `"denyInsteadOfPrompting": true`), recordedIn(acceptEdits))
	if with(t, `"disableBypassPermissionsMode": "disable"`).Digest() == with(t, "").Digest() {
		t.Error("a disabled mode is not in the digest")
	}
}

func TestTheSessionsOwnFilesNeedNoPermission(t *testing.T) {
	const own, temporary = "~/.claude/projects/-home-ann-app/", "/tmp/claude-501/-home-ann-app/"
	expected{
		toolcall.Allow: {
			"Write ~/.claude/plans/a.md", "Edit " + own + "memory/a.md", "Read " + own + "s/tool-results/a.txt",
			"Bash tail " + temporary + "tasks/a.output", "Write " + temporary + "s/scratchpad/a",
		},
		toolcall.Ask: {
			"Write ~/.claude/plans/../settings.json", "Write " + own + "s.jsonl",
			"Read ~/.claude/projects/-other/s.jsonl", "Write " + temporary + "tasks/a", "Read /tmp/claudette/a",
		},
		toolcall.Deny:    {"Write ~/.claude/plans/secret.md"},
		toolcall.Unknown: {"Write ~/.claude/projects/-other/memory/a.md"},
	}.check(t, with(t, `"deny": ["Edit(~/.claude/plans/secret.md)"]`))
	expected{toolcall.Allow: {"Write ~/.claude/plans/a.md"}, toolcall.Unknown: {"Write a"}}.
		check(t, with(t, ""), recordedIn(plan))
}

func TestWhatTheLogShowsSettlesACall(t *testing.T) {
	p := with(t, team)
	expected{toolcall.Allow: {"Skill a"}, toolcall.Deny: {"Skill ship"}}.check(t, p, having(`"skill_grants":"nothing"`))
	expected{toolcall.Ask: {"Skill a"}}.check(t, p, having(`"skill_grants":"tools"`))
	expected{toolcall.Deny: {"Edit"}, toolcall.Unknown: {"Bash"}}.check(t, p, having(`"edited_path":"lib/gen/a"`))
	expected{toolcall.Allow: {"Read a"}}.check(t, with(t, ""), having(`"project_dir":"/home/ann/other"`))
}

func TestLesserKnownForms(t *testing.T) {
	expected{
		toolcall.Allow: {"Bash cat logs/*.json", `mcp__git__push {"branch": "main"}`},
		toolcall.Ask:   {"Bash find . -files0-from a", "Bash cat < *.md", "Bash cd src && cat < a"},
		toolcall.Deny:  {"Skill deploy", "Read key[1.txt"},
		toolcall.Unknown: {
			"Bash cat ~/.docker/*.json", "Bash cat ~/.d*/*.json", "Bash git push a && git checkout main",
			"mcp__a__v2__drop",
		},
	}.check(t, with(t, `"allow": ["Bash(git *)", "mcp__git"], "deny": ["Read(~/.docker/config.json)", "mcp__a__v2",
		"mcp__git__push(branch:main)", "Skill(skill:deploy)", "Read(./key[1.txt)", "Bash(git push *main*)"]`))
	expected{toolcall.Deny: {"mcp__workspace__bash"}}.check(t, with(t, `"allow": ["mcp__workspace"], "deny": ["Bash"]`))
}
