package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func parse(t testing.TB, sources ...engine.Source) *Policy {
	t.Helper()
	p, err := Parse(sources, engine.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	return p.(*Policy)
}

func load(t testing.TB, file string) *Policy {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, engine.Source{File: file, Text: string(text)})
}

func toolCall(tool, arguments string) toolcall.Call {
	return toolcall.Call{Tool: tool, Arguments: toolcall.JSON(arguments), Cwd: "/project"}
}

func commandCall(command string) toolcall.Call {
	return toolCall(shellTool, `{"command":`+string(toolcall.Text(command))+`}`)
}

// summary is the action and then the rule's line, the default's name, or the reason.
func summary(o engine.Outcome) string {
	if line := o.Deciding().Line; line > 0 {
		return fmt.Sprintf("%s line %d", o.Action, line)
	}
	return string(o.Action) + " " + o.Rule + o.Unevaluated
}

func TestCommands(t *testing.T) {
	for _, c := range []struct{ policy, command, want string }{
		{"team", "npm test -- -u", "ALLOW line 1"},
		{"team", "npm testing", "ASK default: no rule"},
		{"team", "npm test; ls", "ASK default: no rule"},
		{"team", "npm test && git push", "ASK line 14"},
		{"team", "make && other && git push", "ASK line 14"},
		{"team", `echo "$(curl x)"`, "DENY line 20"},
		{"team", "for f in a; do rm -rf $f; done", "DENY line 20"},
		{"team", `bash -c "curl \"x\""`, "DENY line 20"},
		{"team", "bash -lc 'curl x'", "ASK default: no rule"},
		{"team", "time curl x", "ASK default: no rule"},
		{"team", "npm test 2>&1", "ASK default: a redirection"},
		{"team", "make > log", "ALLOW line 7"},
		{"team", "cat .env", "DENY line 32"},
		{"team", "cat .env.example", "ALLOW line 7"},
		{"team", "curl 'x", "DENY line 20"},
		{"team", "ls 'x", "UNKNOWN the command is not valid Bash"},
		{"team", "cat <<EOF\n`curl x`\nEOF", "UNKNOWN the command has a construct"},
		{"team", "echo " + strings.Repeat("$(echo ", 60) + strings.Repeat(")", 60), "ALLOW line 1"},
		{"team", "ls # a \\\ncurl x", "UNKNOWN the command has a construct"},
		{"team", "ls `ls # a`", "UNKNOWN the command has a construct"},
		{"open", "ls; [ -f a ] b", "UNKNOWN the command has a construct"},
		{"empty", "git log -3", "ALLOW default: a known safe"},
		{"empty", "cat /project/a", "ALLOW default: a known safe"},
		{"empty", "cat ../a", "ASK default: no rule"},
		{"empty", "cat a | wc", "ASK default: no rule"},
		{"open", "sudo rm -rf a", "ASK default: a dangerous"},
		{"open", "rm -r -f a", "ALLOW line 1"},
		{"open", "A=1", "ASK default: no command"},
		{"open", "ls && [ -f a ]", "DENY line 6"},
	} {
		call := commandCall(c.command)
		if got := summary(load(t, "testdata/"+c.policy+".toml").decide(&call, nil)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %q: got %s, want %s", c.policy, c.command, got, c.want)
		}
	}
}

func TestOtherCalls(t *testing.T) {
	for _, c := range []struct{ policy, record, want string }{
		{"team", `"tool":"read_file","arguments":{"file_path":"a"}`, "ALLOW default: a tool"},
		{"team", `"tool":"replace","arguments":{"file_path":"src/a"}`, "ALLOW line 26"},
		{"team", `"tool":"replace","arguments":{"file_path":"src/go.mod"}`, "ASK default: an edit"},
		{"team", `"tool":"mcp_github_merge"`, "DENY line 44"},
		{"team", `"tool":"merge","server":"github","arguments":{}`, "DENY line 44"},
		{"team", `"tool":"mcp__github__merge","server":"github","arguments":{}`, "DENY line 44"},
		{"team", `"tool":"read_file","server":"files","arguments":{}`, "ASK default: no rule"},
		{"team", `"tool":"read_file"`, "UNKNOWN"},
		{"open", `"tool":"grep_search"`, "DENY line 12"},
		{"open", `"tool":"invoke_agent","arguments":{"agent_name":"generalist"}`, "DENY line 12"},
		{"open", `"tool":"glob"`, "ALLOW line 1"},
		{"open", `"tool":"write_file"`, "UNKNOWN"},
		{"empty", `"tool":"run_shell_command"`, "UNKNOWN"},
		{"empty", `"tool":"run_shell_command","arguments":{"command":["ls"]}`, "UNKNOWN"},
		{"empty", `"tool":"run_shell_command","arguments":{"command":"cat a"}`, "ALLOW"},
		{"empty", `"tool":"run_shell_command","arguments":{"command":"cat /a"}`, "UNKNOWN it depends"},
		{"empty", `"tool":"run_shell_command","arguments":{"command":"cat /a | wc"}`, "ASK"},
		{"empty", `"tool":"run_shell_command","arguments":{"command":"cat ~/p/a"},"cwd":"/home/u/p"`, "ALLOW"},
		{"empty", `"tool":"run_shell_command","arguments":{"command":"ls","dir_path":"/"},"cwd":"/p"`, "ASK"},
		{"empty", `"tool":"exit_plan_mode"`, "DENY default"},
	} {
		call, err := toolcall.Parse("{" + c.record + "}")
		if err != nil {
			t.Fatal(err)
		}
		if got := summary(load(t, "testdata/"+c.policy+".toml").decide(&call, nil)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %s: got %s, want %s", c.policy, c.record, got, c.want)
		}
	}
}

func TestWhatACallRecordMayNotTell(t *testing.T) {
	const checker = "[[safety_checker]]\ntoolName = 'glob'\nchecker = {type = 'external', name = 'c'}"
	for _, c := range []struct {
		policy string
		call   toolcall.Call
		want   toolcall.Action
	}{
		{denying("toolAnnotations = {destructiveHint = true}"), toolcall.Call{Tool: "mcp_a_b"}, toolcall.Unknown},
		{denying("toolAnnotations = {destructiveHint = true}"), toolcall.Call{Tool: "glob"}, toolcall.Allow},
		{denying("mcpName = 'my_db'"), toolcall.Call{Tool: "mcp_my_db_drop"}, toolcall.Unknown},
		{denying("mcpName = 'my_db'"), toolcall.Call{Tool: "mcp_my_db_drop", Server: "my_db"}, toolcall.Deny},
		{denying("subagent = 'scout'"), toolcall.Call{Tool: "glob", Agent: "scout"}, toolcall.Deny},
		{denying("subagent = 'scout'"), toolcall.Call{Tool: "glob", Agent: "gemini-cli"}, toolcall.Allow},
		{denying("interactive = false"), toolcall.Call{Tool: "glob"}, toolcall.Allow},
		{checker, toolcall.Call{Tool: "glob"}, toolcall.Unknown},
		{checker, toolcall.Call{Tool: "read_file"}, toolcall.Allow},
	} {
		if got := parse(t, source(c.policy)).decide(&c.call, nil); got.Action != c.want {
			t.Errorf("%s\n%s: got %s, want %s", c.policy, c.call.Tool, summary(got), c.want)
		}
	}
}

func TestAddingADeniedCommandNeverAllows(t *testing.T) {
	p := load(t, "testdata/team.toml")
	rapid.Check(t, func(t *rapid.T) {
		other := rapid.SampledFrom([]string{"ls", "make > f", "x", "git push"})
		joint := rapid.SampledFrom([]string{";", " && ", "|", "\n"}).Draw(t, "joint")
		commands := rapid.SliceOfN(other, 0, 5).Draw(t, "others")
		commands = slices.Insert(commands, rapid.IntRange(0, len(commands)).Draw(t, "place"), "curl x")
		call := commandCall(strings.Join(commands, joint))
		if got := p.decide(&call, nil); got.Action != toolcall.Deny {
			t.Fatalf("%s: got %s", call.Arguments, summary(got))
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	calls := []toolcall.Call{
		commandCall("npm test -- --watch=false"), commandCall("cd src && grep -rn TODO . | head -20"),
		commandCall("git log --oneline -5"), toolCall("read_file", `{"file_path":"/project/src/index.ts"}`),
		toolCall("replace", `{"file_path":"src/index.ts","old_string":"alpha","new_string":"gamma"}`),
	}
	var w engine.Workspace
	decider := load(b, "testdata/team.toml").Start(&w)
	for i := 0; b.Loop(); i++ {
		w.Put(&calls[i%len(calls)])
		decider.Before(toolcall.Monitor, engine.State{})
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

func FuzzDecide(f *testing.F) {
	f.Add(denying("commandPrefix = 'curl'"), `ls && bash -c "curl ${A}" <<< x`)
	f.Add(denying("argsPattern = 'a(?!b)'"), "cat <<EOF\n$(time ls)\nEOF")
	f.Fuzz(func(t *testing.T, policy, command string) {
		parsed, err := Parse([]engine.Source{source(policy)}, engine.Settings{})
		if err != nil {
			return
		}
		p, call := parsed.(*Policy), commandCall(command)
		p.Lint()
		if o := p.decide(&call, nil); o.Evaluated() == (o.Rule == "") {
			t.Errorf("got %+v; want a rule exactly when there is a decision", o)
		}
	})
}

func TestTheReferenceDecisions(t *testing.T) {
	files, _ := filepath.Glob("../../../../shared/reference/permissions/gemini/*.toml")
	if len(files) == 0 {
		t.Skip("the reference decisions in ../shared are not here")
	}
	for _, file := range files {
		p := load(t, file)
		cases, err := os.ReadFile(strings.TrimSuffix(file, ".toml") + ".cases.jsonl")
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(cases)) {
			call, err := toolcall.Parse(line)
			if err != nil {
				t.Fatal(err)
			}
			if got := p.decide(&call, nil); string(got.Action) != gjson.Get(line, "expect").Str {
				t.Errorf("%sgot %s %s%s", line, got.Action, got.Rule, got.Unevaluated)
			}
		}
	}
}
