package gemini

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func source(text string) engine.Source { return engine.Source{File: "p.toml", Text: text} }

// ruleText has its further keys on line 5.
func ruleText(tool, decision string, priority int, keys string) string {
	const form = "[[rule]]\ntoolName = '%s'\ndecision = '%s'\npriority = %d\n%s\n"
	return fmt.Sprintf(form, tool, decision, priority, keys)
}

func denying(keys string) string { return ruleText("*", "deny", 1, keys) }

func TestABadFileStopsWithItsLineAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		denying(`argsPattern = "\.env"`):               "p.toml:5: not valid TOML",
		denying("priority = 2"):                        "p.toml:5: not valid TOML",
		denying("argsPattern = '('"):                   "p.toml:5: Gemini CLI would drop this rule: argsPattern is not",
		denying("argsPattern = '(?i)a'"):               "which JavaScript lacks",
		denying("commandRegex = '(python3? -m )?pip'"): "write (a|) in place of (a)?",
		denying("modes = ['auto']"):                    `p.toml:5: "auto" is no approval mode`,
		denying("commandPrefix = [1]"):                 "p.toml:5: commandPrefix must be a text",
		denying("allowRedirection = 'true'"):           "p.toml:5: allowRedirection must be true or false",
		denying("mcpName = ''"):                        "p.toml:5: mcpName is empty",
		denying("") + ruleText("a", "ask", 1, ""):      "p.toml:8: a rule needs decision =",
		ruleText("a", "deny", 1000, ""):                "p.toml:4: a rule needs a priority",
		"\n[[rule]]\ndecision = 'deny'\npriority = 1":  "p.toml:2: a rule needs a toolName",
		"\n[rule]\ntoolName = 'a'":                     "p.toml:2: rule must be written as [[rule]]",
		"\n\n[[rules]]\ntoolName = 'a'":                `p.toml:3: Gemini CLI ignores "rules"`,
		"a = " + strings.Repeat("[", mostBrackets+1):   "p.toml: more than",
	} {
		_, err := Parse([]engine.Source{source(text)}, engine.Settings{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\ngot %v, want %s", text, err, want)
		}
	}
}

func TestSeveralFiles(t *testing.T) {
	allow, deny := ruleText("glob", "allow", 9, ""), ruleText("glob", "deny", 9, "")
	admin := engine.Source{File: "/etc/gemini-cli/policies/a.toml", Text: denying("")}
	for name, c := range map[string]struct {
		second engine.Source
		want   string
	}{
		"the first of a tie wins":    {engine.Source{File: "q.toml", Text: deny}, "p.toml"},
		"a higher priority wins":     {engine.Source{File: "q.TOML", Text: ruleText("*", "deny", 10, "")}, "q.TOML"},
		"the admin tier always wins": {admin, admin.File},
	} {
		outcome := parse(t, source(allow), c.second).decide(&toolcall.Call{Tool: "glob"}, nil)
		if got := outcome.Deciding().File; got != c.want {
			t.Errorf("%s: %s decided", name, got)
		}
	}
	_, err := Parse([]engine.Source{source(allow), {File: "settings.json"}}, engine.Settings{})
	if err == nil || !strings.HasPrefix(err.Error(), "settings.json: ") {
		t.Errorf("a file of another language: got %v", err)
	}
}

func TestDigestAndDifferencesFollowMeaning(t *testing.T) {
	a, b, c := ruleText("a", "deny", 1, ""), ruleText("b", "deny", 1, ""), ruleText("*", "allow", 1, "")
	before := parse(t, source(a+b+c))
	for text, want := range map[string]string{
		strings.ReplaceAll("# c\n"+b+a+c, "\n", "\r\n"):            "",
		ruleText("x", "deny", 1, "denyMessage = 'no'") + a + b + c: "x added",
		c + a + b:                            "rule changed",
		ruleText("a", "deny", 2, "") + b + c: "a changed",
		a + c:                                "b removed",
	} {
		after, got := parse(t, source(text)), ""
		for _, d := range after.Since(before) {
			got += d.Rule + " " + d.Kind
		}
		if got != want || (after.Digest() == before.Digest()) != (want == "") {
			t.Errorf("%s\ngot %q, want %q; digests %s and %s", text, got, want, before.Digest(), after.Digest())
		}
	}
}

func TestLint(t *testing.T) {
	allowing := func(keys string) string { return ruleText(shellTool, "allow", 1, keys) }
	shadowed := allowing("commandPrefix = 'git'") + ruleText(shellTool, "ask_user", 1, "commandPrefix = 'git push'")
	for text, want := range map[string]string{
		allowing("commandRegex = '(ls|git (log|diff)) '"):         "",
		allowing("commandRegex = '^ls'"):                          "remove the ^",
		allowing("commandRegex = 'ls$'"):                          "end a value with",
		allowing("commandRegex = 'ls|pwd'"):                       "matches anywhere",
		allowing("argsPattern = '^ls'"):                           "never matches",
		allowing(`argsPattern = '\Als'`):                          "only the letter A",
		allowing(`argsPattern = '"command": "ls'`):                "no space after a colon",
		allowing("commandPrefix = 'git '"):                        "remove that space",
		allowing("commandPrefix = 'git *'"):                       "no wildcards",
		allowing("commandPrefix = []"):                            "matches nothing",
		allowing("command_prefix = 'ls'"):                         `p.toml:5: command_prefix: Gemini CLI ignores`,
		allowing("commandPrefix = 'a'\nargsPattern = 'b'"):        "uses only commandPrefix",
		ruleText(shellTool, "deny", 1, "commandPrefix=['a','b']"): "behind env",
		ruleText(shellTool, "ask_user", 1, ""):                    "still run unasked",
		ruleText("read_fle", "deny", 1, ""):                       `did you mean "read_file"`,
		ruleText("generalist", "deny", 1, ""):                     "",
		ruleText("read_*", "deny", 1, ""):                         "the only wildcards",
		ruleText("github__merge", "deny", 1, ""):                  "use mcpName",
		shadowed:                                                  "never decides",
	} {
		problems := parse(t, source(text)).Lint()
		if len(problems) != min(len(want), 1) || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%sgot %v, want %q", text, problems, want)
		}
	}
}

func TestWarnsOfRulesThatWereNotTried(t *testing.T) {
	for keys, want := range map[string]int{"modes = ['default']": 0, "modes = ['yolo']": 1, "subagent = 'a'": 1} {
		if got := parse(t, source(denying(keys))).Warnings(); len(got) != want {
			t.Errorf("%s: got %q", keys, got)
		}
	}
}

func TestExplainShowsEachPart(t *testing.T) {
	call := commandCall("ls && curl x")
	got := strings.Join(load(t, "testdata/team.toml").Explain(&call, toolcall.Decision{}, nil), "\n")
	const want = `tool       run_shell_command
arguments  {"command":"ls && curl x"}
command    "ls && curl x"
           ALLOW by run_shell_command(ls) (testdata/team.toml:1)
part       "ls"
           ALLOW by run_shell_command(ls) (testdata/team.toml:1)
part       "curl x"
           DENY by run_shell_command(curl) (testdata/team.toml:20)
decided    DENY by run_shell_command(curl) (testdata/team.toml:20)`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
