package claude

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const app = "/home/ann/app"

const team = `"allow": ["Bash(make *)", "Bash(go test:*)", "Bash(git commit *)", "Bash(mkdir *)", "Bash(find *)",
		"Bash(watch *)", "Bash(rm *)", "Bash(make a && deploy)", "Edit(lib/**)", "Read(~/notes/**)", "Edit(.git/**)",
		"WebFetch(domain:example.*)", "mcp__docs", "mcp__db__get_*", "Skill(review *)", "*"],
	"ask": ["Bash(make release*)", "Read(*.log)", "Agent(model:opus)"],
	"deny": ["Bash(wget *)", "Bash(make nuke)", "Read(.env)", "Read(keys/**)", "Read(~/.ssh/**)", "Edit(/lib/gen/**)",
		"Write(/lib/old/**)", "WebFetch(domain:*.corp.test)", "mcp__db__drop", "Agent(Explore)", "Skill(ship)",
		"Bash(run_in_background:true)"]`

func load(t testing.TB, sources ...engine.Source) *Policy {
	t.Helper()
	p, err := Parse(sources, engine.Settings{Home: "/home/ann"})
	testkit.OK(t, err)
	return p.(*Policy)
}

func settingsIn(file, permissions string) engine.Source {
	return engine.Source{File: file, Text: `{"permissions": {` + permissions + `}}`}
}

func with(t testing.TB, permissions string) *Policy {
	t.Helper()
	return load(t, settingsIn("settings.json", permissions))
}

// callOf reads "TOOL ARGUMENT" or "TOOL {arguments}".
func callOf(text string) *toolcall.Call {
	name, rest, _ := strings.Cut(text, " ")
	call := &toolcall.Call{Tool: name, Cwd: app, Arguments: toolcall.JSON(rest)}
	if rest != "" && !strings.HasPrefix(rest, `{"`) {
		call.Arguments = "{" + toolcall.Text(tools[canonical(name)].argument) + ":" + toolcall.Text(rest) + "}"
	}
	return call
}

type expected map[toolcall.Action][]string

func (e expected) check(t *testing.T, p *Policy, changes ...func(*toolcall.Call)) {
	t.Helper()
	for want, calls := range e {
		for _, text := range calls {
			call := callOf(text)
			for _, change := range changes {
				change(call)
			}
			if got := p.newRequest(call).outcome(); got.Action != want {
				t.Errorf("%s: want %s, got %s by %s%s", text, want, got.Action, got.Rule, got.Unevaluated)
			}
		}
	}
}

func TestCommands(t *testing.T) {
	expected{
		toolcall.Allow: {
			"Bash make", "Bash go test ./... 2>&1 | tail -n 5", "Bash LANG=C nice -n 5 timeout 9 make all",
			"Bash git commit -m \"$(cat <<'E'\nwget x\nE\n)\"", "Bash cd " + app + " && git status",
			"Bash cd lib && ls",
			"Bash make > lib/out", "Bash mkdir -p a/b", "Bash make a && deploy", "Bash ls *.go", "Bash head a.log",
			"Bash grep -rn .env lib", "Bash find . -name .env", "Bash sed -n 1,9p a", "Bash ls | xargs grep x",
			`Bash make; echo "exit $?"`, "Bash cat ~/notes/a", "Bash make # wget x", "Bash git branch -a",
		},
		toolcall.Ask: {
			"Bash maker", "Bash make release-2", "Bash X=1 make", "Bash env make", "Bash ls | xargs -n1 make",
			"Bash make $(ls)", "Bash (make)", "Bash make &", "Bash make > out", "Bash make > lib/*",
			"Bash cd lib && git log",
			"Bash bash -c 'wget x'", "Bash find . -delete", "Bash watch make", "Bash mkdir /opt/a/b", "Bash cat ../a",
			"Bash rm -rf ~", `Bash rm -rf "$DIR"/*`, "Bash rm -r ..", "Bash rm .git/config", "Bash sort -o a b",
			"Bash git branch new", "Bash git diff *.go", "Bash docker ps -H far", "Bash make 'open",
			"Bash echo " + strings.Repeat("a", longestAnalysed), "Bash for f in a; do deploy $f; done",
		},
		toolcall.Deny: {
			"Bash wget", "Bash ls && wget x", "Bash echo `wget x`", "Bash diff <(wget x) a", "Bash X=1 env Y=2 wget x",
			"Bash sudo -u bo wget x", "Bash ls | xargs -I {} wget {}", "Bash while true; do wget x; done",
			"Bash cat <<E\n$(wget x)\nE", "Bash make nuke > /dev/null", "Bash wget \\\n x", "Bash tail -n 1 lib/.env",
			"Bash cp .env b", "Bash cd keys && cat a", "Bash cat $HOME/.ssh/id", "Bash wc < .env", "Bash rm lib/gen/a",
			"Bash make | tee lib/gen/a", "Bash (make) > lib/gen/a", "Bash sed -i s/a/b/ lib/gen/a",
			`Bash {"command": "ls", "run_in_background": true}`, "Monitor wget x",
		},
		toolcall.Unknown: {
			"Bash", `Bash {"command": 1}`, `Bash "wget" x`, "Bash make  nuke", "Bash exec wget x", "Bash wget 'open",
			"Bash echo $USER", "Bash if make; then ls; fi", "Bash CI=1 make", "Bash cat .en*", "Bash grep -r x keys",
			"Bash F=.env; deploy $F", "Bash C=wget; $C x", "Bash less .env", "Bash git diff .env",
			"Bash ls " + strings.Repeat("a", 1<<20),
		},
	}.check(t, with(t, team))
}

func TestOtherTools(t *testing.T) {
	expected{
		toolcall.Allow: {
			"Read a.go", "Read ~/notes/a", `Grep {"pattern": "x"}`, "Edit lib/a", "Write lib/old/a",
			"NotebookEdit lib/.env",
			"WebFetch https://EXAMPLE.org.:8/a", "mcp__docs__find", "mcp__db__get_row", "Agent Plan", "Skill review",
			"TodoWrite", "BashOutput",
		},
		toolcall.Ask: {
			"Read /etc/hosts", "Read ../.env", "Read a.log", "Glob /etc", "Edit a/lib/b", "Edit .git/config",
			"Write lib/.npmrc", "WebFetch https://example.evil.test", "WebFetch https://corp.test", "WebSearch",
			"mcp__docs2__find", "mcp__db__put", `Agent {"model": "opus"}`,
		},
		toolcall.Deny: {
			"Read a/../.env", "Read a/keys/b", "Read /home/ann/.ssh/id", "Grep keys", "Write lib/.env",
			"MultiEdit lib/gen/a",
			"WebFetch https://example.org@a.b.corp.test/", "mcp__db__drop", "Task Explore", "Skill ship",
		},
		toolcall.Unknown: {
			"Read", "Read .ENV", "WebFetch https://docs.python.org/3", "WebFetch nowhere", "Skill other",
			"Agent", "Teleport",
			"PowerShell dir", "drop",
		},
	}.check(t, with(t, team))
}

func TestModes(t *testing.T) {
	for mode, want := range map[string]expected{
		acceptEdits: {
			toolcall.Allow: {
				"Edit a", "Edit ../shared/a", "Bash touch a && mv a b", "Bash ls > a", "Bash sed -i s/a/b/ a",
			},
			toolcall.Ask:  {"Edit ../a", "Edit .claude/settings.json", "Bash touch ../a", "Bash deploy"},
			toolcall.Deny: {"Edit lib/gen/a"},
		},
		dontAsk: {
			toolcall.Allow: {"Bash make", "Read a"},
			toolcall.Deny:  {"Bash deploy", "Bash make release", "Edit .git/a", "AskUserQuestion"},
		},
		bypass: {
			toolcall.Allow: {"Bash deploy $(ls) $X", "Edit .git/a", "Teleport"},
			toolcall.Ask:   {"Bash make release", "Bash rm -rf /usr"},
			toolcall.Deny:  {"Bash wget x", "Read .env"},
		},
		plan: {toolcall.Allow: {"Read a"}, toolcall.Ask: {"Bash deploy"}, toolcall.Unknown: {"Edit lib/a"}},
		auto: {
			toolcall.Allow: {"Edit a", "Bash make"}, toolcall.Ask: {"Bash make release"},
			toolcall.Unknown: {"Bash deploy"},
		},
	} {
		t.Run(mode, func(t *testing.T) {
			settings := fmt.Sprintf(`%s, "defaultMode": %q, "additionalDirectories": ["../shared"]`, team, mode)
			want.check(t, load(t, settingsIn("managed-settings.json", settings)))
		})
	}
}

func TestRulesForWholeTools(t *testing.T) {
	expected{
		toolcall.Allow:   {"Bash deploy $(ls) > a", "Edit /srv/a", "EndConversation"},
		toolcall.Ask:     {"Edit .git/a", "Bash rm -rf /", "Read a"},
		toolcall.Deny:    {"mcp__a__b", "WebFetch https://a.test", "Bash wget x"},
		toolcall.Unknown: {"Write a"},
	}.check(t, with(t, `"allow": ["Bash(*)", "Edit"], "ask": ["Read"],
		"deny": ["mcp__*", "WebFetch(domain:*)", "End*", "Bash(wget *)"]`))
}

func TestTheSandboxStandsInForPrompts(t *testing.T) {
	expected{
		toolcall.Allow: {"Bash deploy"},
		toolcall.Ask:   {"Bash git push", "Bash docker run x"},
	}.check(t, load(t, engine.Source{File: "settings.json", Text: `{
		"permissions": {"ask": ["Bash", "Bash(git push *)"]},
		"sandbox": {"enabled": true, "excludedCommands": ["docker *"]}}`}))
}

func TestWhereTheCallWasMade(t *testing.T) {
	p := with(t, team)
	in := func(cwd string, extra toolcall.JSON) func(*toolcall.Call) {
		return func(call *toolcall.Call) { call.Cwd, call.Extra = cwd, extra }
	}
	expected{
		toolcall.Allow:   {"Bash make"},
		toolcall.Deny:    {"Read .env", "Read ~/.ssh/id"},
		toolcall.Unknown: {"Read /srv/.env", "Read /srv/a", "Edit /srv/lib/gen/a"},
	}.check(t, p, in("", ""))
	expected{
		toolcall.Allow:   {"Read ../README.md"},
		toolcall.Deny:    {"Edit gen/a"},
		toolcall.Unknown: {"Read ../.env"},
	}.check(t, p, in(app+"/lib", `{"project_dir": "`+app+`"}`))
	expected{toolcall.Allow: {"Edit lib/a"}, toolcall.Deny: {"Edit lib/gen/a"}}.
		check(t, p, in(app+"/.claude/worktrees/fix", `{"project_dir": "`+app+`"}`))
	expected{
		toolcall.Allow: {`Edit C:\Users\bo\app\lib\a`},
		toolcall.Deny:  {`Read C:\Users\bo\.ssh\id`, `Edit lib\gen\a`},
	}.check(t, p, in(`C:\Users\bo\app`, ""))
}

func TestAnAssumedHomeIsDoubtedWhereAnotherWouldBeDenied(t *testing.T) {
	p := with(t, `"allow": ["Read"], "deny": ["Read(~/.ssh/**)", "Read(//home/bo/.kube/**)"]`)
	calls := []string{"Read /home/bo/.ssh/id", "Read ~/.kube/config"}
	expected{toolcall.Allow: calls}.check(t, p)
	expected{toolcall.Unknown: calls, toolcall.Allow: {"Read /home/bo/a"}}.
		check(t, p, func(call *toolcall.Call) { call.Cwd = "/srv/app" })
}

func TestAProxiedCallIsNamedForItsServer(t *testing.T) {
	expected{toolcall.Allow: {"get_row"}, toolcall.Deny: {"drop"}, toolcall.Ask: {"put"}}.
		check(t, with(t, team), func(call *toolcall.Call) { call.Server = "db" })
}

func TestDecisionsNameTheirRule(t *testing.T) {
	p := with(t, team)
	for call, want := range map[string]string{
		"Bash ls && make":   "Bash(make *) settings.json:1 [RULE_ALLOW]",
		"Bash make release": "Bash(make release*) settings.json:4 [RULE_ASK]",
		"Bash cat .env":     "Read(.env) settings.json:5 [RULE_DENY]",
		"Bash make; deploy": "default: no rule allows it :0 [DEFAULT_ASK]",
		"Bash ls":           "default: read-only commands :0 [DEFAULT_ALLOW]",
	} {
		outcome := p.newRequest(callOf(call)).outcome()
		m := outcome.Deciding()
		if got := fmt.Sprintf("%s %s:%d %v", m.Rule, m.File, m.Line, m.ReasonCodes); got != want {
			t.Errorf("%s: got %s", call, got)
		}
	}
}

func TestADeniedCommandIsDeniedWhereverItStands(t *testing.T) {
	p := with(t, team+`, "defaultMode": "bypassPermissions"`)
	frames := []string{
		"ls && %s", "%s | wc", "%s\nmake", "( %s )", "{ %s; }", "echo $( %s )", `echo "$( %s )"`, "cat <( %s )",
		"if %s; then ls; fi", "for a in b; do %s; done", "X=$( %s )", "f() { %s; }",
	}
	testkit.Property(t, func(t *rapid.T) {
		command := rapid.SampledFrom([]string{"wget x", "A=b wget", "nohup wget x", "cat .env"}).Draw(t, "command")
		for _, frame := range rapid.SliceOfN(rapid.SampledFrom(frames), 0, 5).Draw(t, "frames") {
			command = fmt.Sprintf(frame, command)
		}
		if got := p.newRequest(callOf("Bash " + command)).outcome(); got.Action != toolcall.Deny {
			t.Fatalf("%s: got %+v", command, got)
		}
	})
}

var typicalCalls = []string{
	"Bash go test ./... 2>&1 | tail -20", "Bash git status", "Bash cd lib && grep -rn TODO . | head", "Bash wget x",
	"Read " + app + "/lib/a/b.go", "Edit " + app + "/lib/a/b.go", "WebFetch https://a.test/b",
	"mcp__docs__find {\"q\":1}",
}

func BenchmarkDecide(b *testing.B) {
	var calls []*toolcall.Call
	for _, text := range typicalCalls {
		calls = append(calls, callOf(text))
	}
	w := new(engine.Workspace)
	decider := with(b, team).Start(w)
	for i := 0; b.Loop(); i++ {
		w.Put(calls[i%len(calls)])
		decider.Before(toolcall.Monitor, engine.State{})
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

func FuzzDecide(f *testing.F) {
	for _, call := range typicalCalls {
		f.Add(settingsIn("", team).Text, call)
	}
	f.Fuzz(func(t *testing.T, settings, text string) {
		parsed, err := Parse([]engine.Source{{File: "settings.json", Text: settings}}, engine.Settings{})
		if err != nil {
			return
		}
		p := parsed.(*Policy)
		p.Lint()
		got := p.newRequest(callOf(text)).outcome()
		if got.Rule == "" && got.Unevaluated == "" {
			t.Errorf("%s has no reason", got.Action)
		}
	})
}
