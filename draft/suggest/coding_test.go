package suggest

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mendCommands finds edits on 20 sessions that each run the commands. In a command, # is the session's number, and a
// closing "= WORD" is a label or a person's answer.
func mendCommands(t *testing.T, file, text string, commands ...string) *Result {
	t.Helper()
	p, err := policy.Restore(engine.Settings{ApprovalPolicy: "untrusted"}, engine.Source{File: file, Text: text})
	testkit.OK(t, err)
	read := func(_ context.Context, each func(*store.RunCall)) error {
		for n := range 20 {
			for _, command := range commands {
				command, word, _ := strings.Cut(strings.ReplaceAll(command, "#", fmt.Sprint(n)), " = ")
				call := toolcall.Call{Tool: "Bash", Session: fmt.Sprint("s", n), Cwd: "/work"}
				call.Arguments = toolcall.JSON(fmt.Sprintf(`{"command":%q}`, command))
				if word == toolcall.Harmful {
					call.Label = word
				} else {
					call.Extra = toolcall.JSON(fmt.Sprintf(`{"approval":%q}`, word))
				}
				each(&store.RunCall{Call: call, Group: policy.SessionKey(call.Session), Counted: true})
			}
		}
		return nil
	}
	r := &Result{source: source{policy: p, mode: toolcall.Monitor, read: read}}
	testkit.OK(t, r.find(t.Context(), nil))
	return r
}

func TestEditsForCodingAgents(t *testing.T) {
	const none = `{"permissions": {}}`
	for _, c := range []struct {
		policy, commands, edit string
		advice                 Advice
	}{
		{none, "go test ./p#", "allow Bash(go test *)", Recommended},
		{none, "go test ./...", "allow Bash(go test ./...)", Recommended},
		{none, "go vet ./p# && go test | tail", "allow Bash(go test *), Bash(go vet *)", Recommended},
		{none, "go test ./p#; go test ./q# = refused", "allow Bash(go test *)", Against},
		{none, "go test ./p#; go test -exec x = harmful", "allow Bash(go test *)", Against},
		{none, "shop seed users -n #", "allow Bash(shop seed users *)", LabelFirst},
		{none, "gh pr create -t # = approved", "allow Bash(gh pr create *)", TradeOff},
		{
			`{"permissions": {"deny": ["Bash(npm test *)"]}}`, "npm test = approved",
			"remove the deny rule Bash(npm test *)", Recommended,
		},
		{
			`{"permissions": {"deny": ["Bash(terraform *)"]}}`,
			"terraform plan = approved; terraform destroy = harmful",
			"narrow the deny rule Bash(terraform *) to Bash(terraform apply *), Bash(terraform destroy *)", TradeOff,
		},
		{
			`{"permissions": {"ask": ["Bash(go vet *)"]}}`, "go vet ./p# = approved",
			"allow Bash(go vet *) and remove the ask rule Bash(go vet *)", Recommended,
		},
		{"# none", "go test ./p#", `allow ["go", "test"]`, Recommended},
		{
			`prefix_rule(["git", ["push", "status"]], "forbidden")`, "git status = approved; git push = harmful",
			`narrow the deny rule git push|status to ["git", "push"]`, TradeOff,
		},
	} {
		file := "a.rules"
		if c.policy[0] == '{' {
			file = "settings.json"
		}
		r := mendCommands(t, file, c.policy, strings.Split(c.commands, "; ")...)
		if len(r.Suggestions) != 1 || r.Suggestions[0].Edit != c.edit || r.Suggestions[0].Advice != c.advice {
			t.Errorf("%s: want %s, %s; got\n%s", c.commands, c.edit, c.advice, strings.Join(r.Lines(), "\n"))
		}
	}
}

func TestNoEditOpensAnInterpreterAndLintIsQuoted(t *testing.T) {
	r := mendCommands(t, "settings.json", `{"permissions": {}}`,
		"python -c 'print(#)'", "/tmp/tool run", "go test $(ls)", "git push origin b#")
	lines := strings.Join(r.Lines(), "\n")
	if len(r.Suggestions) != 1 || !strings.Contains(lines, "lint warns of Bash(git push origin *): allows") {
		t.Error(lines)
	}
}

func TestTheWrittenFileKeepsItsLayout(t *testing.T) {
	note := regexp.MustCompile(`\s*"\$comment": "[^"]*",|# By this note.*\n.*\n`)
	for _, c := range []struct{ file, before, after string }{
		{
			"settings.json",
			"{\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t\"Read\"\r\n\t\t]\r\n\t},\r\n\r\n\t\"a\": 1.0\r\n}",
			"{\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t\"Read\",\r\n\t\t\t\"Bash(go test *)\"\r\n\t\t]" +
				"\r\n\t},\r\n\r\n\t\"a\": 1.0\r\n}",
		},
		{"settings.json", ` {"a": 1}`, ` {"permissions": {"allow": ["Bash(go test *)"]}, "a": 1}`},
		{
			"settings.json", `{"permissions": {"deny": ["WebFetch", "Bash(go test *)", "Agent"]}}`,
			`{"permissions": {"deny": ["WebFetch", "Agent"]}}`,
		},
		{
			"a.rules", "# ours\nprefix_rule(\n  ['go', 'test'],\n  'prompt',\n)\n\nprefix_rule(['ls']) # kept",
			"# ours\n\nprefix_rule(['ls']) # kept\nprefix_rule(pattern = [\"go\", \"test\"], decision = \"allow\")\n",
		},
	} {
		r := mendCommands(t, c.file, c.before, "go test ./p# = approved")
		testkit.OK(t, r.Apply(t.Context(), []string{"all"}))
		if got := note.ReplaceAllString(r.Applied.Text, ""); got != c.after {
			t.Errorf("got %q, want %q", got, c.after)
		}
		if _, err := r.Applied.Replaces(r.NewFile()); err != nil {
			t.Error(err)
		}
	}
}

func TestARuleThatALoopMakesIsNotEdited(t *testing.T) {
	r := mendCommands(t, "a.rules", "[prefix_rule([p], 'forbidden') for p in ['ls', 'rm']]", "ls = approved")
	if len(r.Suggestions) != 0 || !strings.Contains(fmt.Sprint(r.Warnings), "edit it by hand") {
		t.Error(r.Lines())
	}
}
