package learn

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestPermissionsRemovePromptsAndOpenNoInterpreter(t *testing.T) {
	commands := []string{
		"npm test -- %d", "cd src && go test ./p%d | wc -l", "git commit -m 'n %d'", "python -m pytest -k t%d",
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
			call("npm test"): toolcall.Allow, call("go test -race ./... | wc"): toolcall.Allow,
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

func TestOnlyWhatIsKnownToBeSafeIsLearned(t *testing.T) {
	commands := []string{
		"gh pr create --fill", "gh pr comment 7 --body-file x", "git branch -D old", "/tmp/shop-test enable",
		"/tmp/go test", "./deploy.sh now", "git clone https://example.com/r.git", "make build", "go vet ./...",
	}
	loose := Options{Level: Levels[2]}
	l, err := Permissions("claude-code", loose)
	testkit.OK(t, err)
	records := sessions(t, 30, func(n int) string {
		if n >= 27 {
			return "mcp__db__drop_table {}"
		}
		return fmt.Sprintf(`Bash {"command": %q}`, commands[n%len(commands)])
	})
	p, _ := learned(t, l, "settings.json", records)
	var got []string
	for _, rule := range p.Rules() {
		got = append(got, rule.ID)
	}
	if fmt.Sprint(got) != "[Bash(go vet *) Bash(make build)]" || len(p.Lint()) > 0 {
		t.Errorf("learned %q, of which lint says %v", got, p.Lint())
	}
}

func TestRefusalsAreCountedAndCopiesAreNot(t *testing.T) {
	commands := []string{"go test ./...", "git commit -m x"}
	records := sessions(t, 20, func(n int) string { return fmt.Sprintf(`Bash {"command": %q}`, commands[n%2]) })
	for _, n := range []int{0, 1, 3, 5, 7, 9, 11} {
		records[n].Extra = `{"approval":"refused"}`
	}
	l, err := Permissions("claude-code", standard)
	testkit.OK(t, err)
	_, result := learned(t, l, "settings.json", append(records, records...))
	notes := strings.Join(result.Notes, " ")
	for _, want := range []string{"from 13 calls", "refused 7 calls", "would let 1 of those through"} {
		if !strings.Contains(notes, want) {
			t.Errorf("%q is not in: %s", want, notes)
		}
	}
	if strings.Contains(result.Text, "git commit") {
		t.Errorf("allowed what people mostly refused:\n%s", result.Text)
	}
}
