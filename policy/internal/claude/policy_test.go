package claude

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestScopesMerge(t *testing.T) {
	own := settingsIn("/home/ann/.claude/settings.json", `"deny": ["Read(/keys/**)"], "defaultMode": "dontAsk"`)
	shared := settingsIn(".claude/settings.json", `"allow": ["Bash(make *)", "Read(~/**)"], "defaultMode": "plan"`)
	personal := settingsIn(".claude/settings.local.json", `"defaultMode": "acceptEdits"`)
	expected{toolcall.Allow: {"Edit a", "Read keys/a"}, toolcall.Deny: {"Read ~/.claude/keys/a"}}.
		check(t, load(t, personal, shared, own))

	company := engine.Source{File: "managed-settings.d/10.json", Text: `{"allowManagedPermissionRulesOnly": true,
		"permissions": {"disableBypassPermissionsMode": "disable", "allow": ["Bash(go *)"]}}`}
	expected{toolcall.Allow: {"Bash go vet"}, toolcall.Ask: {"Bash make"}}.check(t, load(t, company, personal, shared))
}

func TestRecognises(t *testing.T) {
	for source, want := range map[engine.Source]bool{
		{File: "new.JSON", Text: `{"permissions": {"deny": ["Bash",]}}`}: true,
		{File: "settings.json", Text: `{"model": "opus"}`}:               true,
		{File: "settings.json", Text: `{"rules": []}`}:                   false,
		{File: "settings.json", Text: "rules: []"}:                       false,
		{File: "a.json", Text: `[{"config": {"permissions": 1}}]`}:       false,
		{File: "a.json", Text: `{"rule": []}`}:                           false,
	} {
		if Recognises([]engine.Source{source}) != want {
			t.Errorf("%v: want %v", source, want)
		}
	}
}

func TestABadFileIsRefusedWithItsLineAndTheFix(t *testing.T) {
	for permissions, want := range map[string]string{
		"\n\"deny\": [\"Bash\",]":             "trailing commas",
		"\n// no\n":                           "without comments",
		"\"deny\": [],\n\"deny\": []":         "merge the two",
		"\n\"deny\": \"Bash\"":                "put it in [ ]",
		"\"deny\": [\n1]":                     "must be a string",
		"\"deny\": [\"Bash\",\r\n\"Bash(a\"]": "Tool(specifier)",
		"\n\"defaultMode\": \"acceptedits\"":  `did you mean "acceptEdits"`,
		"\n\"disableAutoMode\": true":         `must be "disable"`,
	} {
		_, err := Parse([]engine.Source{settingsIn("s.json", permissions)}, engine.Settings{})
		if err == nil || !strings.HasPrefix(err.Error(), "s.json:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", permissions, err)
		}
	}
	mixed := []engine.Source{settingsIn("s.json", ""), {File: "p.json", Text: `{"rules": []}`}}
	_, err := Parse(mixed, engine.Settings{})
	if err == nil || !strings.HasPrefix(err.Error(), "p.json:1: ") {
		t.Errorf("with a file of another language, got %v", err)
	}
}

func TestTheDigestAndDifferencesFollowMeaning(t *testing.T) {
	before := with(t, `"deny": ["Bash(wget:*)", "Read(./.env)"], "allow": ["mcp__a"]`)
	same := with(t, `"defaultMode": "manual", "allow": ["mcp__a__*"],
		"deny": ["Read(**/.env)", "Bash(wget *)", "Write(a)"]`)
	if before.Digest() != same.Digest() || len(same.Since(before)) > 0 {
		t.Errorf("a respelt policy differs: %v", same.Since(before))
	}
	after := with(t, `"ask": ["Bash(wget:*)"], "deny": ["Read(./.env)"], "defaultMode": "plan"`)
	want := "[{defaultMode changed plan, was default} {Bash(wget:*) changed ask Bash(wget *), was deny Bash(wget *)} " +
		"{mcp__a removed allow mcp__a__*}]"
	if got := fmt.Sprint(after.Since(before)); got != want || before.Digest() == after.Digest() {
		t.Errorf("got %s", got)
	}
}

func TestRulesDescribeThemselves(t *testing.T) {
	r := with(t, `"deny": ["Read(keys/**)"]`).Rules()[0]
	got := fmt.Sprint(r.ID, r.Tools, r.Arguments, r.Constants, r.AppliesTo("Grep"), r.AppliesTo("WebFetch"))
	if got != "Read(keys/**)[Read] [file_path] [keys/x] true false" {
		t.Errorf("got %s", got)
	}
}

func TestLint(t *testing.T) {
	for permissions, want := range map[string]string{
		`"deny": ["Write(a/**)"]`:                                   "write Edit(a/**)",
		`"deny": ["Bash(wget *)"]`:                                  "`bash -c` only asks",
		`"deny": ["Bash(wget *)"], "allow": ["Bash(npx *)"]`:        "Bash(npx *) lets `npx` run anything",
		`"deny": ["Bash(git push *)"]`:                              "add Bash(git * push *)",
		`"deny": ["Bash(rm -rf *)"]`:                                "moved or respelt",
		`"deny": ["Bash(sudo)"]`:                                    "write Bash(sudo *)",
		`"deny": ["Bash(curl * | sh)"]`:                             "spans several commands",
		`"deny": ["Bash(command:rm *)"]`:                            "cannot name the parameter command",
		`"deny": ["bash(rm *)"]`:                                    `did you mean "Bash"`,
		`"deny": ["Read(/etc/passwd)"]`:                             "write Read(//etc/passwd)",
		`"deny": ["Read(*.{a,b})"]`:                                 "has braces",
		`"deny": ["WebFetch(a.test)"]`:                              "write WebFetch(domain:HOST)",
		`"deny": ["WebFetch(domain:https://a.test)"]`:               "never matches",
		`"ask": ["Read(.env)"]`:                                     "cat or head",
		`"ask": ["Bash(aws *)"], "allow": ["Bash(aws s3 ls *)"]`:    "Bash(aws *) (settings.json:1) comes first",
		`"allow": ["mcp__*"]`:                                       "only after mcp__SERVER__",
		`"allow": ["Edit"]`:                                         "list Write as well",
		`"denied": []`:                                              `did you mean "deny"`,
		`"defaultMode": "auto"`:                                     "only from user or managed settings",
		`"allow": ["Bash(make *)"], "deny": ["Read(.env)", "Task"]`: "",
	} {
		p := with(t, permissions)
		got := fmt.Sprint(p.Warnings(), p.Lint())
		if !strings.Contains(got, want) || want == "" && got != "[] []" {
			t.Errorf("%s: got %s", permissions, got)
		}
	}
}

func TestExplainGoesThroughEachCommand(t *testing.T) {
	got := strings.Join(with(t, team).Explain(callOf("Bash ls && wget x"), toolcall.Decision{}, nil), "\n")
	want := `mode default; project /home/ann/app; home /home/ann
ls
    ALLOW by default: read-only commands
wget x
    DENY by deny rule Bash(wget *) (settings.json:5)
the call to Bash
    DENY by deny rule Bash(wget *) (settings.json:5)`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}
