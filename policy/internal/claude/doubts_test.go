package claude

import (
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
)

func fromJSON(t *testing.T, text string) *Policy {
	t.Helper()
	return load(t, engine.Source{File: "settings.json", Text: "{" + text + "}"})
}

func hookOn(event, handler string) string {
	return `"hooks": {"` + event + `": [{"matcher": "Bash", "hooks": [{"type": "command", ` + handler + `}]}]}`
}

func doubtTexts(before, after *Policy) (all []string) {
	for _, doubt := range after.Doubts(before) {
		all = append(all, doubt.Text)
	}
	return all
}

func TestAChangeThatTheReplayCannotShowIsDoubted(t *testing.T) {
	guard := hookOn(preToolUse, `"command": "./guard"`)
	const on = `"sandbox": {"enabled": true}`
	hosts := func(list string) string {
		return `"sandbox": {"enabled": true, "network": {"allowedDomains": [` + list + `]}}`
	}
	for _, c := range []struct{ before, after, want string }{
		{"", guard, "the PreToolUse hook on Bash (./guard) is added"},
		{guard, "", "the PreToolUse hook on Bash (./guard) is removed"},
		{guard, hookOn(preToolUse, `"command": "./guard", "timeout": 1`), "(./guard) is changed"},
		{guard, hookOn(preToolUse, `"command": "./guard", "async": true`), "(./guard) is removed"},
		{guard, guard + `, "disableAllHooks": true`, "(./guard) is removed"},
		{"", hookOn("PermissionRequest", `"command": "./yes"`), "PermissionRequest hook"},
		{"", hookOn("OfALaterVersion", `"command": "./x"`), "OfALaterVersion hook"},
		{"", `"hooks": {"PreToolUse": {"Bash": "./guard"}}`, "malformed PreToolUse hook"},
		{"", `"allowedMcpServers": []`, "the setting allowedMcpServers is added"},
		{`"env": {"PATH": "/a"}`, `"env": {"PATH": "/b"}`, "the setting env.PATH is changed"},
		{`"permissions": {"ofALaterVersion": true}`, "", "the setting permissions.ofALaterVersion is removed"},
		{"", `"permissions": {"defaultMode": "acceptEdits"}`, "defaultMode changes from default to acceptEdits"},
		{"", on, "the sandbox is turned on"},
		{`"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": false}`, "", "the sandbox is turned off"},
		{hosts(`"a.test", "b.test"`), hosts(`"b.test"`), "allowedDomains loses a.test"},
		{on, on + `, "permissions": {"allow": ["WebFetch(domain:a.test)"]}`, "allowedDomains gains a.test"},
		{on, `"sandbox": {"enabled": true, "allowUnsandboxedCommands": false}`, "Commands becomes false"},
		{on, `"sandbox": {"enabled": true, "network": {"allowLocalBinding": true}}`, "allowLocalBinding is added"},
	} {
		before, after := fromJSON(t, c.before), fromJSON(t, c.after)
		got := doubtTexts(before, after)
		if !slices.ContainsFunc(got, func(text string) bool { return strings.Contains(text, c.want) }) {
			t.Errorf("from {%s} to {%s}: want %q, got %q", c.before, c.after, c.want, got)
		}
		if before.Digest() == after.Digest() {
			t.Errorf("{%s} and {%s} have one digest", c.before, c.after)
		}
		if same := doubtTexts(after, after); same != nil {
			t.Errorf("{%s} against itself: %q", c.after, same)
		}
	}
}

func TestWhatCannotAffectACallChangesNothing(t *testing.T) {
	for _, c := range [][2]string{
		{"", `"theme": "dark", "model": "opus", "$schema": "x", "_note": "y", "env": {"DISABLE_TELEMETRY": "1"}`},
		{"", hookOn("Notification", `"command": "./ring"`)},
		{"", `"hooks": {}, "sandbox": {"enabled": false, "allowUnsandboxedCommands": true, "excludedCommands": []}`},
		{`"x": {"a": 1, "b": 2}, "y": ["a", "b"]`, `"y": ["b","a"], "x": {"b":2,"a":1}`},
		{hookOn(preToolUse, `"command": "./g"`), hookOn(preToolUse, `"statusMessage": "Wait", "command": "./g"`)},
	} {
		before, after := fromJSON(t, c[0]), fromJSON(t, c[1])
		if got := doubtTexts(before, after); got != nil || before.Digest() != after.Digest() {
			t.Errorf("from {%s} to {%s}: another digest, or the doubts %q", c[0], c[1], got)
		}
	}
}

func TestADoubtFollowsTheValueAndDoesNotShowIt(t *testing.T) {
	one, other := fromJSON(t, `"env": {"KEY": "s3cret"}`).Doubts(nil), fromJSON(t, `"env": {"KEY": "x"}`).Doubts(nil)
	if len(one) != 1 || strings.Contains(one[0].Text, "s3cret") || one[0].Meaning == other[0].Meaning {
		t.Errorf("got %+v and %+v", one, other)
	}
}

func TestSettingsWithoutPermissionsAreRecognised(t *testing.T) {
	for _, text := range []string{`{"sandbox": {"enabled": true}}`, `{"hooks": {}}`} {
		if !Recognises([]engine.Source{{File: "new.json", Text: text}}) {
			t.Errorf("%s is not recognised", text)
		}
	}
}
