package codex

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const allow, ask, deny, unsure = toolcall.Allow, toolcall.Ask, toolcall.Deny, toolcall.Unknown

func parsed(t testing.TB, text, approval string) *Policy {
	t.Helper()
	p, err := Parse([]engine.Source{{File: "team.rules", Text: text}}, engine.Settings{ApprovalPolicy: approval})
	testkit.OK(t, err)
	return p.(*Policy)
}

func parsedFile(t testing.TB, path, approval string) *Policy {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.OK(t, err)
	return parsed(t, string(text), approval)
}

func execCall(script string) *toolcall.Call {
	return &toolcall.Call{Tool: "exec_command", Arguments: `{"cmd":` + toolcall.Text(script) + `}`}
}

// scriptCases are decided under testdata/interop.rules. The interop test also puts them to Codex, which runs them.
var scriptCases = []struct {
	script string
	want   toolcall.Action
}{
	{"vcs status | other", allow},
	{"vcs status; vcs push", ask},
	{"vcs push && pkg publish", deny},
	{"vcs push origin -f", ask},
	{"pkg \\\n  publish", deny},
	{"pkg publish\\\n  x", deny},
	{"pkg publish\r\nother\r\n", deny},
	{"", allow},

	{"/opt/other/pkg publish", deny},
	{"../made-up/pkg publish", deny},
	{"/opt/made-up/pkg publish --dry-run", allow},
	{"/opt/made-up/../made-up/pinned", deny},
	{"/opt/other/pinned", allow},
	{"./pinned", allow},

	{"pkg publish > out", allow},
	{"pkg publish <<E\nx\nE", allow},
	{"pkg publish HEAD~1", allow},
	{"pkg publish 'HEAD~1'", deny},
	{`pkg publish "a$"`, allow},
	{"pkg publish &", allow},
	{"pkg publish |& other", allow},
	{"'pkg' publish", allow},
	{"A=1 pkg publish", allow},
	{"unset A; pkg publish", allow},
	{"export A; pkg publish", allow},
	{"[ -f x ] || pkg publish", allow},
	{"12; pkg publish", allow},
	{"bash -c 'pkg publish'", allow},
	{"env pkg publish", allow},
	{"pkg > out", deny},
	{"time pkg publish", allow},
	{"time pkg2", ask},
	{"time A=1 other; pkg publish", deny},

	{"rm -rf gone", ask},
	{"rm gone --force", ask},
	{"rm gone --forc", allow},
	{"rm -r gone", allow},
	{"rm -- -f", allow},
	{"rm -f scratch", allow},
	{"rm -f scratch > out", ask},
	{"'rm' -f gone", ask},
	{`\rm -f gone`, allow},
	{`rm -r\f gone`, allow},
	{`rm -f "gone$A"`, ask},
	{"rm -f gone*", ask},
	{"time rm -f gone", allow},
	{"time (rm -f gone)", ask},
	{"other $(rm -f gone)", ask},
	{"env -i A=1 rm -f gone", ask},
	{"trap 'rm -f gone' EXIT", ask},
	{"sh -c 'rm -f gone'", ask},
	{`sh -c "rm -f gone; other a$"`, ask},
	{"other rm -f gone", allow},
	{strings.Repeat("env ", 9) + "other", ask},

	{"other | other | other\npkg publish", deny},
	{"other | other | other\npkg publish && other", unsure},
	{"other | other | other\nrm -f gone > out", unsure},
	{"other | other | other\nother > out", allow},
	{"other\n\\\npkg publish", unsure},
	{"_=a; pkg publish", unsure},
	{"1a=b; pkg publish", unsure},
	{"pkg 'publish", unsure},
	{"let a=1; pkg publish", unsure},
	{"pkg pub\\\nlish", unsure},
	{"pkg\u00a0publish", unsure},
}

func TestScripts(t *testing.T) {
	p := parsedFile(t, "testdata/interop.rules", "")
	for _, c := range scriptCases {
		if got := p.decide(execCall(c.script)); got.Action != c.want {
			t.Errorf("%q: got %+v, want %s", c.script, got, c.want)
		}
	}
}

func TestApprovalPoliciesAndShapesOfCalls(t *testing.T) {
	const escalated = `,"sandbox_permissions":"require_escalated"}`
	type actions [3]toolcall.Action // under on-request, untrusted and never
	for _, c := range []struct {
		tool, arguments string
		want            actions
	}{
		{"exec_command", `{"cmd":"ls"}`, actions{allow, ask, allow}},
		{"exec_command", `{"cmd":"vcs log"}`, actions{allow, allow, allow}},
		{"exec_command", `{"cmd":"vcs push"}`, actions{ask, ask, deny}},
		{"exec_command", `{"cmd":"sudo rm -rf x"}`, actions{ask, ask, deny}},
		{"exec_command", `{"cmd":"ls"` + escalated, actions{ask, ask, deny}},
		{"exec_command", `{"cmd":"vcs log"` + escalated, actions{allow, allow, deny}},
		{"exec_command", `{"cmd":"pkg publish","shell":"/bin/zsh"}`, actions{deny, deny, deny}},
		{"exec_command", `{"cmd":"pkg publish","shell":"pwsh"}`, actions{unsure, unsure, unsure}},
		{"exec_command", `{"cmd":"ls","workdir":"C:\\src"}`, actions{unsure, unsure, unsure}},
		{"exec_command", ``, actions{unsure, unsure, unsure}},
		{"exec_command", `{"cmd":7}`, actions{unsure, unsure, unsure}},
		{"shell", `{"command":["bash","-lc","ls && pkg publish"]}`, actions{deny, deny, deny}},
		{"shell", `{"command":["pkg","publish","*"]}`, actions{deny, deny, deny}},
		{"shell_command", `{"command":"pkg publish"}`, actions{deny, deny, deny}},
		{"apply_patch", ``, actions{allow, ask, allow}},
		{"update_plan", ``, actions{allow, allow, allow}},
	} {
		for i, approval := range ApprovalPolicies {
			call := &toolcall.Call{Tool: c.tool, Arguments: toolcall.JSON(c.arguments)}
			if got := parsedFile(t, "testdata/interop.rules", approval).decide(call); got.Action != c.want[i] {
				t.Errorf("%s %s under %s: got %+v, want %s", c.tool, c.arguments, approval, got, c.want[i])
			}
		}
	}
}

func TestWhatACallDoesNotShowIsUnknown(t *testing.T) {
	p := parsed(t, `
prefix_rule(["zsh"], "forbidden")
network_rule("Evil.example:443", "https", "deny")`, "")
	for script, want := range map[string]toolcall.Action{
		"ls": allow, "ls > out": unsure, "curl https://evil.example/x": unsure, "zsh evil.example": deny,
	} {
		if got := p.decide(execCall(script)); got.Action != want {
			t.Errorf("%q: got %+v, want %s", script, got, want)
		}
	}
}

func TestADecisionNamesItsRules(t *testing.T) {
	p := parsedFile(t, "testdata/interop.rules", "")
	got := p.decide(execCall("vcs log && vcs push -f && vcs push"))
	if len(got.MatchedRules) != 2 || got.Rule != "vcs push --force|-f" || got.Deciding().Line != 4 ||
		got.MatchedRules[1].Line != 3 || got.Deciding().File != "team.rules" {
		t.Errorf("got %+v", got)
	}
	for script, want := range map[string]string{"other | pkg": "pkg", "other": noRule, "other $A": notSplit} {
		if got := p.decide(execCall(script)); got.Rule != want || len(got.MatchedRules) != 1 {
			t.Errorf("%q: got %+v, want the rule %q", script, got, want)
		}
	}
}

func TestARuleMatchesItsOwnConstants(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("ab -=*~$'\"\\\t")))
	testkit.Property(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.SliceOfN(word, 1, 3), 0, 3).Draw(t, "words")
		r := newRule(append(pattern{{"pkg"}}, words...), deny, "team.rules", 1)
		p := &Policy{rules: []*rule{r}, byProgram: map[string][]*rule{"pkg": {r}}, shells: []string{"bash"}}
		for _, line := range p.Rules()[0].Constants {
			if got := p.decide(execCall(line)); got.Action != deny {
				t.Fatalf("%q: got %+v", line, got)
			}
		}
	})
}

func TestTheReferenceDecisions(t *testing.T) {
	for _, name := range []string{"infra-ops", "node-web"} {
		recorded, err := os.ReadFile(testkit.Shared(t, "reference", "permissions", "codex", name+".cases.jsonl"))
		testkit.OK(t, err)
		for _, approval := range []string{onRequest, untrusted} {
			p := parsedFile(t, testkit.Shared(t, "reference", "permissions", "codex", name+".rules"), approval)
			for line := range strings.Lines(string(recorded)) {
				call, err := toolcall.Parse(line)
				testkit.OK(t, err)
				if got := p.decide(&call); string(got.Action) != gjson.Get(line, "expect").Str {
					t.Errorf("under %s, got %s for %s", approval, got.Action, line)
				}
			}
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	w := new(engine.Workspace)
	d := parsedFile(b, "testdata/interop.rules", "").Start(w)
	var calls []*toolcall.Call
	for _, c := range scriptCases {
		calls = append(calls, execCall(c.script))
	}
	for i := 0; b.Loop(); i++ {
		w.Put(calls[i%len(calls)])
		engine.Replay(d, engine.State{}, engine.State{})
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

func FuzzDecide(f *testing.F) {
	f.Add(goodFiles[0], "git push -f | time a $(rm -f b)")
	f.Fuzz(func(t *testing.T, rules, script string) {
		p, err := Parse([]engine.Source{{File: "team.rules", Text: rules}}, engine.Settings{})
		if err != nil {
			return
		}
		if got := p.(*Policy).decide(execCall(script)); (got.Rule == "") == (got.Unevaluated == "") {
			t.Errorf("got %+v, which should name a rule or say why it cannot", got)
		}
	})
}
