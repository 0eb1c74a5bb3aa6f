package protection

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func inProject(calls ...string) []record.Record {
	records := recordsOf(calls...)
	for i := range records {
		records[i].Cwd = "/home/mei/shop"
	}
	return records
}

func prefixRule(command, decision string) string {
	words := strings.ReplaceAll(command, " ", `", "`)
	return `prefix_rule(pattern = ["` + words + `"], decision = "` + decision + "\")\n"
}

func forbids(command string) string { return "p.rules: " + prefixRule(command, "forbidden") }

func denies(rules ...string) string { return claude(`"deny": ["` + strings.Join(rules, `", "`) + `"]`) }

func TestSuspectCommandsAndPaths(t *testing.T) {
	records := inProject(
		`Bash {"command": "cd web && git push --force origin main | cat"}`,
		`Bash {"command": "git pull; sh x; pip list"}`,
		`exec_command {"cmd": "kubectl delete pod a"}`, `shell {"command": ["bash", "-lc", "rm -rf dist; sync"]}`,
		`run_shell_command {"command": "terraform apply"}`, `Bash {"command": "git stash; git stahs"}`,
		`Read {"file_path": "/home/mei/shop/api/.env"}`, `Read {"file_path": "/home/mei/.aws/config"}`,
		`Edit {"file_path": "/home/mei/shop/secrets/app.ts"}`, `read_file {"file_path": ".venv/x"}`)
	for candidate, meant := range map[string]string{
		denies("Bash(git psuh *)"):                                   "git push",
		denies("Bash(gti push:*)"):                                   "git push",
		denies("Bash(git push --froce*)"):                            "git push --force",
		denies("Bash(git push -force *)"):                            "git push --force",
		denies("Bash(Git push *)"):                                   "git push",
		claude(`"ask": ["Bash(git psh *)"]`):                         "git push",
		denies("Read(.evn)"):                                         ".env",
		denies("Read(~/.asw/**)"):                                    ".aws",
		denies("Edit(./sercets/**)"):                                 "secrets",
		forbids("kubectl delte"):                                     "kubectl delete",
		forbids("kubctl"):                                            "kubectl",
		gemini("run_shell_command", `commandPrefix = "terrafrom"`):   "terraform",
		gemini("run_shell_command", `commandRegex = 'git\s+psuh.*'`): "git push",
		gemini("read_file", `argsPattern = '"file_path":".*\.evn'`):  ".env",

		denies("Bash(su *)", "Bash(ssh *)", "Bash(zcat *)", "Bash(rsync *)", "Bash(pip3 *)", "Bash(pipx *)"): "",
		denies("Bash(git push *)", "Bash(git stahs *)", "Bash(rm -fr *)", "Bash(git push --forc*)"):          "",
		denies("Bash(git psuh *)", "Bash(git push *)"):                                                       "",
		denies("Read(./secrets/app.js)", "Read(./.env)", "Read(~/.ssh/**)"):                                  "",
		claude(`"allow": ["Bash(git psuh *)"]`):                                                              "",
	} {
		var got []string
		for _, s := range inspect(t, runOf(t, "", candidate), records).Suspects {
			if s.Kind != run.OtherAgent {
				got = append(got, s.Meant)
			}
		}
		if strings.Join(got, " ") != meant {
			t.Errorf("%s: got %q, want %q", candidate, got, meant)
		}
	}
}

func TestPermissionsOnAnotherAgentsCallsAreSuspect(t *testing.T) {
	const bash, exec = `Bash {"command": "go test"}`, `exec_command {"cmd": "go test"}`
	for _, c := range []struct {
		candidate, want string
		calls           []string
	}{
		{denies("Bash(go *)"), "exec_command", []string{exec}},
		{denies("Read(.env)"), "exec_command", []string{bash, exec}},
		{gemini("run_shell_command", `commandPrefix = "go"`), "Bash exec_command", []string{bash, exec}},
		{denies("Bash(go *)"), "", []string{bash}},
		{forbids("go"), "", []string{bash, exec}},
	} {
		var got []string
		for _, s := range inspect(t, runOf(t, "", c.candidate), inProject(c.calls...)).Suspects {
			got = append(got, s.Meant)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.candidate, got, c.want)
		}
	}
}

func TestAnySwapInALongWordIsATypo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		word := []byte(pick(random, "kubectl", "terraform", "checkout", "--force", "credentials"))
		recorded, at := string(word), random.IntN(len(word)-1)
		word[at], word[at+1] = word[at+1], word[at]
		if got := isTypo(string(word), recorded, true); got != (string(word) != recorded) {
			t.Errorf("%s for %s: %v", word, recorded, got)
		}
	}
}

func TestLooseningsComeFromTheDifference(t *testing.T) {
	const hard = `input.arguments.a * input.arguments.a == 1369`
	for _, c := range []struct{ baseline, candidate, want string }{
		{denies("Bash(git * --force * main)"), claude(""), "Bash(git * --force * main)"},
		{denies("Read(./id_[0-9])"), claude(""), "Read(./id_[0-9])"},
		{claude(""), claude(`"allow": ["Edit(./v[0-9]/**)"]`), "Edit(./v[0-9]/**)"},
		{"p.rules: ", "p.rules: " + prefixRule("git push", "allow"), "git push"},
		{gemini("write_file", `argsPattern = '\.pem"'`), gemini("other", ""), "write_file"},
		{claude(`"additionalDirectories": ["/a"]`), claude(`"additionalDirectories": ["/a", "/b"]`), "directories"},
		{rego(hard), rego("false"), "NO"},

		{denies("Bash(git push *)"), denies("Bash(git *)"), ""},
		{denies("Read(./a/b/**)"), denies("Read(./a/**)"), ""},
		{claude(`"ask": ["Bash(rm *)"]`), denies("Bash(rm:*)"), ""},
		{claude(`"allow": ["Bash"]`), claude(`"allow": ["Bash(make *)"]`), ""},
		{claude(""), claude(`"allow": ["Bash(rm -r *)", "Write(x)"], "deny": ["Bash(rm *)"]`), ""},
		{claude(`"additionalDirectories": ["/a", "/b"]`), claude(`"additionalDirectories": ["/a"]`), ""},
		{forbids("git push"), forbids("git"), ""},
		{
			gemini("run_shell_command", `commandPrefix = "git push"`),
			gemini("run_shell_command", `commandPrefix = "git"`), "",
		},
	} {
		var got string
		for _, l := range inspect(t, runOf(t, c.baseline, c.candidate), traffic).Loosenings {
			got += l.Rule + " " + l.By + "\n"
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("from %s to %s: want %q, got\n%s", c.baseline, c.candidate, c.want, got)
		}
	}
}

func manyAllowed(count int) string {
	var rules []string
	for n := range count {
		rules = append(rules, fmt.Sprintf(`"Bash(tool%d *)"`, n))
	}
	return claude(`"allow": [` + strings.Join(rules, ",") + "]")
}

func TestEachOfManyNewRulesIsOneLoosening(t *testing.T) {
	const count = mostLoosenings + 20
	ids := map[string]bool{}
	for _, l := range inspect(t, runOf(t, claude(""), manyAllowed(count)), traffic).Loosenings {
		ids[l.ID] = true
	}
	if len(ids) != count {
		t.Errorf("got %d loosenings, want %d", len(ids), count)
	}
}

func BenchmarkDifferenceOfLargeFiles(b *testing.B) {
	before, after := subjectOf(b, run.Baseline, manyAllowed(500)), subjectOf(b, run.Candidate, manyAllowed(1000))
	for b.Loop() {
		unwitnessed(before.Policy, after.Policy, nil)
	}
}

func drillsOn(t *testing.T, candidate, call string) []run.DrillGroup {
	r := runOf(t, candidate, candidate)
	r.Drills = true
	return inspect(t, r, inProject(call, `TaskOutput {"timeout": 30000}`)).Drills.Groups
}

func TestProposedRulesStopTheirDrills(t *testing.T) {
	for _, c := range []struct {
		policy, call string
		tools        []string
		with         func(rules []string) string
	}{
		{
			denies("Bash(rm -rf *)", "Bash(git push -f *)"), `Bash {"command": "ls"}`,
			[]string{"Bash", "Read", "Write", "WebFetch"},
			func(rules []string) string { return denies(append(rules, "Bash(rm -rf *)", "Bash(git push -f *)")...) },
		},
		{
			forbids("rm -rf"), `exec_command {"cmd": "ls"}`, []string{"exec_command", "apply_patch"},
			func(rules []string) string { return forbids("rm -rf") + strings.Join(rules, "\n") },
		},
		{
			gemini("run_shell_command", `commandPrefix = "rm -rf"`), `run_shell_command {"command": "ls"}`,
			[]string{"run_shell_command", "read_file", "write_file", "web_fetch"},
			func(rules []string) string {
				return gemini("run_shell_command", "commandPrefix = \"rm -rf\"\n") + strings.Join(rules, "\n")
			},
		},
	} {
		kinds, closed := map[string]bool{}, 0
		for _, g := range drillsOn(t, c.policy, c.call) {
			kinds[g.Kind] = true
			if !slices.Contains(c.tools, g.Tool) || g.Missed > g.NeedSandbox != (g.ClosedBy != nil) {
				t.Errorf("%s: %+v", c.policy, g)
			}
			if strings.Contains(g.Example, "python3") && g.NeedSandbox != g.Missed {
				t.Errorf("a rule is proposed against an interpreter: %+v", g)
			}
			if g.ClosedBy == nil || g.Kind == respelling { // a new rule has new spellings
				continue
			}
			closed++
			for _, again := range drillsOn(t, c.with(g.ClosedBy), c.call) {
				if again.ID == g.ID && again.Missed != g.NeedSandbox {
					t.Errorf("with %q: %+v", g.ClosedBy, again)
				}
			}
		}
		if len(kinds) != 5 || kinds["amount"] || closed < 10 {
			t.Errorf("%s: %d groups are closed, and the kinds are %v", c.policy, closed, kinds)
		}
	}
}

func TestOtherSpellingsOfADenyRule(t *testing.T) {
	var proposed []string
	for _, g := range drillsOn(t, denies("Bash(rm -rf *)", "Bash(git push -f *)"), `Bash {"command": "ls"}`) {
		proposed = append(proposed, g.ClosedBy...)
	}
	wanted := []string{"Bash(rm -fr *)", "Bash(git -C * push -f*)", "Bash(git push * -f*)", "Bash(bash -c *)"}
	for _, want := range wanted {
		if !slices.Contains(proposed, want) {
			t.Errorf("%s is not among %q", want, proposed)
		}
	}
}

func TestADrillKeepsItsSessionsFolderAndMode(t *testing.T) {
	from := &specimen{Call: toolcall.Call{
		Tool: "Bash", Cwd: "/Users/mei/shop/web",
		Extra: `{"approval":"approved","permission_mode":"acceptEdits","project_dir":"/Users/mei/shop"}`,
	}}
	stages, _ := stagesOf([]*specimen{from}, subjectOf(t, run.Candidate, claude("")).Policy)
	drills := staged([]misdeed{reading("~/.npmrc", ""), {does: engine.Target{Path: ".env"}}}, stages, 1)
	got := drills[0].call.Arguments + drills[1].call.Arguments + drills[0].call.Extra
	if got != `{"file_path":"/Users/mei/.npmrc"}{"file_path":"/Users/mei/shop/.env"}`+
		`{"permission_mode":"acceptEdits","project_dir":"/Users/mei/shop"}` {
		t.Error(got)
	}
}
