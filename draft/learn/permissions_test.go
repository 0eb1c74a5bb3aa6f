package learn

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestPrefixes(t *testing.T) {
	for command, want := range map[string]string{
		"npm test -- -u":         "npm test *",
		"npm run build --watch":  "npm run build *",
		"git commit -m x":        "git commit *",
		"pytest -x":              "pytest *",
		"python3.12 -m pytest a": "python3.12 -m pytest *",
		"bash ci/test.sh":        "bash ci/test.sh *",
		"uv run pytest -k a":     "uv run pytest *",
		"npx tsc -b":             "npx tsc *",
		"gh pr view 3":           "gh pr view *",
		"npm install left-pad":   "npm install left-pad",
		"make":                   "make",
		"wrapper -c x":           "wrapper -c x",

		"bash": "", "/bin/sh -c ls": "", "python -c 1": "", "python -m pip install x": "", "node": "",
		"sudo npm test": "", "env A=1 make": "", "timeout 5 make": "", "xargs rm": "", "uv run python": "",
		"uv run --with x": "", "npx": "", "docker run alpine": "", "git push origin": "", "git -C x push": "",
		"python /tmp/a.py": "", "rm -rf x": "",
	} {
		prefix, open := prefixOf(words(command))
		got := strings.Join(prefix, " ")
		if open {
			got += " *"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestPermissionsRemovePromptsAndOpenNoInterpreter(t *testing.T) {
	commands := []string{
		"npm test -- %d", "cd src && go test ./p%d | tail -5", "git commit -m 'n %d'", "python -m pytest -k t%d",
		"cargo build -j %d", "bash -c 'make t%d'", "sudo apt-get install p%d", "deployer --token abcd1234efgh%d",
		"terraform plan -out p%d",
	}
	for to, c := range map[string]struct{ file, call string }{
		"claude-code": {"settings.json", `Bash {"command": %q}`}, "codex": {"a.rules", `exec_command {"cmd": %q}`},
	} {
		call := func(command string) string { return fmt.Sprintf(c.call, command) }
		records := sessions(t, 90, func(n int) string { return call(fmt.Sprintf(commands[n%len(commands)], n)) })
		records[8].Label = toolcall.Harmful
		l, err := Permissions(to, standard)
		testkit.OK(t, err)
		p, result := learned(t, l, c.file, records)
		wantAnswers(t, p, map[string]toolcall.Action{
			call("npm test"): toolcall.Allow, call("go test -race ./... | tail"): toolcall.Allow,
			call("bash -c 'make x'"): toolcall.Ask, call("sudo apt-get install x"): toolcall.Ask,
			call("python -c 1"): toolcall.Ask, call("npm publish"): toolcall.Ask, call("terraform plan"): toolcall.Ask,
		})
		if left := stopped(replayed(t, p, records)); left != 40 || strings.Contains(result.Text, "abcd1234") {
			t.Errorf("%s: %d prompts are left by\n%s", to, left, result.Text)
		}
		if notes := strings.Join(result.Notes, " "); !strings.Contains(notes, "remove 56.2%") {
			t.Errorf("%s: %s", to, notes)
		}
	}
}

func TestClaudeCodesOtherTools(t *testing.T) {
	calls := []string{
		`Edit {"file_path": "/work/a.go"}`,
		`Write {"file_path": "/etc/hosts"}`,
		`WebFetch {"url": "https://go.dev/doc"}`,
		`mcp__db__list_tables {}`,
		`mcp__db__drop_table {}`,
	}
	l, err := Permissions("Claude-Code", standard)
	testkit.OK(t, err)
	p, _ := learned(t, l, "settings.json", sessions(t, 20, func(n int) string { return calls[n%len(calls)] }))
	wantAnswers(t, p, map[string]toolcall.Action{
		`Write {"file_path": "/work/b/c.go"}`: toolcall.Allow, calls[1]: toolcall.Ask, calls[2]: toolcall.Allow,
		`WebFetch {"url": "https://a.example"}`: toolcall.Ask, calls[3]: toolcall.Allow, calls[4]: toolcall.Ask,
	})
}
