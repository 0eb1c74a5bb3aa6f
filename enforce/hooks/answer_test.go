package hooks

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/formats/transcripts"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

const asksAndDenies = `rules: [{type: tool_blocklist, blocked: [rm]},
	{type: tool_blocklist, blocked: [mv], action: ask}]`

func TestAHookOnlyTightens(t *testing.T) {
	b := newBench(t)
	// The answers are on ls, rm, mv and the high-risk pay.
	for _, c := range []struct{ stage, asking, others string }{
		{rollout.Observe, ",,,", ",,,"},
		{rollout.Monitor, ",,,", ",,,"},
		{rollout.Enforce, ",deny,ask,", ",deny,deny,"},
		{rollout.RolledBack, ",,,ask", ",,,deny"},
	} {
		b.enter(c.stage, "p.yaml", asksAndDenies)
		for agent, want := range map[*Agent]string{claudeCode: c.asking, codex: c.others, gemini: c.others} {
			var got []string
			for _, tool := range []string{"ls", "rm", "mv", "pay"} {
				answer := b.send(agent, event("PreToolUse", about("", tool, "{}")))
				got = append(got, decisionIn(answer))
				if decisionIn(answer) == "" && answer != Nothing {
					t.Errorf("%s got %s", agent.Name, answer)
				}
			}
			if got := strings.Join(got, ","); got != want {
				t.Errorf("in %s, %s got %s, want %s", c.stage, agent.Name, got, want)
			}
		}
	}
}

func TestPoliciesInEveryLanguageAreEnforced(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		agent            *Agent
		tool, file, text string
	}{
		{claudeCode, "Bash", "settings.json", `{"permissions": {"allow": ["Bash(ls:*)"], "deny": ["Bash(curl:*)"]}}`},
		{codex, "Bash", "p.rules", `prefix_rule(pattern = ["curl"], decision = "forbidden")`},
		{gemini, "run_shell_command", "p.toml", `rule = [
			{toolName = "run_shell_command", commandPrefix = "curl", decision = "deny", priority = 9},
			{toolName = "run_shell_command", commandPrefix = "ls", decision = "allow", priority = 8}]`},
		{codex, "Bash", "p.rego", "package p\ndeny contains \"no\" if startswith(input.arguments.command, \"curl\")"},
		{codex, "Bash", "p.cedar", `permit(principal, action, resource);
			forbid(principal, action, resource) when { context.input.command like "curl*" };`},
	} {
		b.enter(rollout.Enforce, c.file, c.text)
		for command, want := range map[string]string{"ls src": "", "curl example.com": "deny"} {
			answer := b.send(c.agent, event("PreToolUse", about("", c.tool, `{"command":"`+command+`"}`)))
			if decisionIn(answer) != want {
				t.Errorf("%s answers %s on %s", c.file, answer, command)
			}
		}
	}
}

func TestACallThatIsAtWorstAskedAboutIsNotDenied(t *testing.T) {
	b := newBench(t)
	b.enter(rollout.Enforce, "settings.json", `{"permissions": {"deny": ["WebFetch"]}}`)
	call := about("1", "Skill", `{"skill":"deploy"}`)
	before := b.send(claudeCode, event("PreToolUse", call))
	after := b.send(claudeCode, event("PostToolUse", call+`,"tool_response":"done"`))
	if decisionIn(before) != "ask" || after != Nothing {
		t.Errorf("got %s, and then %s", before, after)
	}
	b.expect("live.action", `["UNKNOWN"]`)
}

func TestLaterEventsAddToTheCall(t *testing.T) {
	b := newBench(t)
	b.enter(rollout.Enforce, "p.yaml", asksAndDenies)
	const refusal = `,"tool_response":"The user doesn't want to proceed with this tool use."`
	for _, e := range []string{
		event("UserPromptSubmit", `,"prompt":"tidy up"`),
		event("PreToolUse", about("1", "ls", "{}")+`,"permission_mode":"default"`),
		event("PreToolUse", about("1", "ls", "{}")), // a second hook
		event("PermissionRequest", about("", "ls", "{}")),
		event("PostToolUse", about("1", "ls", "{}")+`,"permission_mode":"acceptEdits","tool_response":"a"`),
		event("PreToolUse", about("2", "make", "{}")),
		event("PostToolUseFailure", about("2", "make", "{}")+`,"error":"Exit code 1"`),
		event("PreToolUse", about("3", "rm", "{}")),
		event("PreToolUse", about("4", "mv", "{}")),
		event("PostToolBatch", `,"tool_calls":[{`+about("2", "make", "{}")[1:]+`,"tool_response":"again"},{`+
			about("3", "rm", "{}")[1:]+`},{`+about("4", "mv", "{}")[1:]+refusal+`},{`+
			about("x", "typo", "{}")[1:]+`}]`),
		event("PreToolUse", about("5", "mv", "{}")),
		event("PreToolUse", about("6", "sleep", "{}")),
		event("Stop", ""),
		event("UserPromptSubmit", `,"prompt":"go on"`),
		event("PostToolUse", about("7", "unasked", "{}")),
	} {
		b.send(claudeCode, e)
	}
	b.expect("tool,status,live.action,approval,permission_mode,user_request",
		`["ls","ok","ALLOW","approved","default","tidy up"]`,
		`["make","tool_error","ALLOW"]`, `["rm","blocked","DENY"]`,
		`["mv","blocked","ASK","refused"]`, `["mv","blocked","ASK","refused"]`, `["sleep","cancelled","ALLOW"]`,
		`["unasked","ok","go on"]`)
	b.send(claudeCode, event("PostToolUse", about("5", "mv", "{}")))
	if late := b.recorded("s")[4]; late.Status != "ok" || toolcall.CodingOf(late.Extra).Approval != toolcall.Approved {
		t.Errorf("a call that ran after its turn is %+v", late)
	}
}

func TestARepeatedEventGetsTheAnswerOfThePresentStage(t *testing.T) {
	b := newBench(t)
	for _, c := range [][2]string{{rollout.Monitor, ""}, {rollout.Enforce, "deny"}} {
		b.enter(c[0], "p.yaml", asksAndDenies)
		if answer := b.send(codex, event("PreToolUse", about("1", "rm", "{}"))); decisionIn(answer) != c[1] {
			t.Errorf("in %s: %s", c[0], answer)
		}
	}
	b.expect("status,live.mode", `["blocked","ENFORCE"]`)
}

func TestCallsWithoutIDsCountOnceAcrossARestart(t *testing.T) {
	b := newBench(t)
	b.send(gemini, event("BeforeTool", about("", "ls", `{"dir":"a"}`)))
	b.send(gemini, event("Notification", `,"notification_type":"ToolPermission"`))
	b.send(gemini, event("AfterTool", about("", "ls", `{"dir": "a"}`)+`,"tool_response":1`))
	b.send(gemini, event("BeforeTool", about("", "ls", `{"dir":"a"}`)))
	b.restart()
	b.send(gemini, event("AfterTool", about("", "ls", `{"dir":"a"}`)+`,"tool_response":""`))
	b.expect("agent,result,approval", `["gemini-cli",1,"approved"]`, `["gemini-cli",""]`)
}

func TestResultsAreScreenedInEachAgentsForm(t *testing.T) {
	b := newBench(t)
	const response = `,"tool_response":{"type":"text","stdout":"number 412-55-9083","lines":1}`
	outputs := map[string]string{"REDACT": `"number [`, "BLOCK": `{"lines":0,"stdout":"","type":"text"}`}
	for action, want := range outputs {
		b.enter(rollout.Enforce, "p.yaml", "rules: [{type: output_scan, categories: [ssn], pii_action: "+action+"}]")
		for _, agent := range Agents {
			call := about(action+agent.Name, "Bash", "{}")
			b.send(agent, event("PreToolUse", call))
			if agent == codex {
				b.restart()
			}
			answer := b.send(agent, event("PostToolUse", call+response))
			replaced := decisionIn(answer) != ""
			if agent == claudeCode {
				replaced = strings.Contains(gjson.Get(answer, "hookSpecificOutput.updatedToolOutput").Raw, want)
			}
			if !replaced || strings.Contains(answer, "412") {
				t.Errorf("with %s, %s got %s", action, agent.Name, answer)
			}
		}
	}
}

func TestAWaitThatWouldOutlastTheHookIsADenial(t *testing.T) {
	b := newBench(t)
	b.enter(rollout.Enforce, "p.yaml",
		"rules: [{type: rate_limit, tool: ls, max_calls: 1, window_seconds: 60, max_wait_seconds: 600}]")
	for _, want := range []string{"", "deny"} {
		if answer := b.send(codex, event("PreToolUse", about("", "ls", "{}"))); decisionIn(answer) != want {
			t.Errorf("got %s, want %q", answer, want)
		}
	}
}

func TestASessionThatCannotBeRecalledIsStoppedOnlyInEnforce(t *testing.T) {
	b := newBench(t)
	b.unreadable = true
	for _, c := range [][2]string{{rollout.Monitor, ""}, {rollout.Enforce, "deny"}} {
		b.enter(c[0], "p.yaml", budget)
		if answer := b.send(codex, event("PreToolUse", about("", "ls", "{}"))); decisionIn(answer) != c[1] {
			t.Errorf("in %s: %s", c[0], answer)
		}
	}
}

func TestWhatCannotBeReadIsCounted(t *testing.T) {
	b := newBench(t)
	hook := Hook{Agent: codex, Desk: b.desk}
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	bad := []string{"", "{", "[]", event("PreToolUse", ""), event("PreToolUse", about("1", "ls", deep))}
	for _, stage := range []string{rollout.Monitor, rollout.Enforce} {
		b.enter(stage, "p.yaml", asksAndDenies)
		for _, text := range bad {
			_, err := hook.Answer(t.Context(), text, "")
			if err == nil {
				t.Fatalf("%.40q is read", text)
			}
			if _, denied := hook.Unreadable(text, err); denied != (stage == rollout.Enforce) {
				t.Errorf("in %s, denied is %t", stage, denied)
			}
		}
	}
	testkit.OK(t, hook.Backlog(t.Context(), "{\"dropped\":5}\nhalf a line\n", 0))
	if want := 2*len(bad) + 6; b.lost != want {
		t.Errorf("%d are lost, want %d", b.lost, want)
	}
}

func TestAResultThatCannotBeReadIsWithheldWhereResultsAreScanned(t *testing.T) {
	b := newBench(t)
	deep := `{"stdout":"412-55-9083","more":` + strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 301)
	text := event("PostToolUse", about("1", "Bash", "{}")+`,"tool_response":`+deep)
	for rules, scans := range map[string]bool{"rules: [{type: output_scan}]": true, asksAndDenies: false} {
		b.enter(rollout.Enforce, "p.yaml", rules)
		for agent, want := range map[*Agent]string{claudeCode: `"stdout":""`, codex: `"block"`, gemini: `"deny"`} {
			hook := Hook{Agent: agent, Desk: b.desk}
			_, err := hook.Answer(t.Context(), text, "")
			answer, withheld := hook.Unreadable(text, err)
			if withheld != scans || scans && !strings.Contains(answer, want) || strings.Contains(answer, "412") {
				t.Errorf("under %s, %s got %s", rules, agent.Name, answer)
			}
		}
	}
}

const budget = `{scope: session, cost_per_call: 1, rules: [{type: cost_limit, max_per_session: 6},
	{type: cel, deny_if: 'tool == "send" && session.calls.exists(c, c.status == "ok" && c.result == "secret")'}]}`

// Calls overlap, end late or never, come from the spool, and meet restarts.
func TestLiveDecisionsAgreeWithTheirReplay(t *testing.T) {
	b := newBench(t)
	for _, mode := range []toolcall.Mode{toolcall.Monitor, toolcall.Enforce} {
		parsed, compared := b.enter(strings.ToLower(string(mode)), "p.yaml", budget), 0
		for seed := range uint64(12) {
			session := fmt.Sprint(mode, seed)
			b.actAtRandom(rand.New(rand.NewPCG(seed, 1)), session)
			replay := parsed.NewEnforcer(mode)
			for _, call := range b.recorded(session) {
				decision, _ := replay.Before(&call)
				outcome, _ := replay.After(&call, decision.Outcome)
				if call.Live == nil || call.Live.Unrepeatable != "" || call.Live.Action == toolcall.Unknown {
					continue
				}
				compared++
				if outcome.Evaluated() && !outcome.Agrees(call.Live) {
					t.Errorf("call %s of %s was %+v, and is replayed as %+v", call.ID, session, call.Live, outcome)
				}
			}
		}
		if compared < 12 {
			t.Errorf("in %s, only %d calls were compared", mode, compared)
		}
	}
}

func (b *bench) actAtRandom(random *rand.Rand, session string) {
	deliver := func(name, more string) string {
		text := strings.Replace(event(name, more), `"s"`, strconv.Quote(session), 1)
		if random.IntN(8) > 0 {
			return b.send(codex, text)
		}
		line, _ := json.Marshal(spooled{Time: time.Now(), Event: []byte(text)})
		testkit.OK(b.t, Hook{Agent: codex, Desk: b.desk}.Backlog(b.t.Context(), string(line), 0))
		return Nothing
	}
	var running []string
	for id := range 10 {
		call := about(fmt.Sprint(id), []string{"read", "send"}[random.IntN(2)], "{}")
		if deliver("PreToolUse", call) == Nothing {
			running = append(running, call)
		}
		for len(running) > 0 && random.IntN(4) > 0 {
			deliver("PostToolUse", running[0]+`,"tool_response":`+[]string{`"secret"`, `"a"`, `"b"`}[random.IntN(3)])
			running = running[1:]
		}
		switch random.IntN(10) {
		case 0:
			b.restart()
		case 1:
			deliver("Stop", "")
		}
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(event("PostToolUse", about("1", "ls", "{}")+`,"tool_response":[{"type":"text","text":"a"}],"duration_ms":1`))
	f.Add(event("PostToolBatch", `,"tool_calls":[{"tool_name":"a"}]`))
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := transcripts.ParseHookEvent(text)
		if err != nil {
			return
		}
		for _, call := range parsed.Calls {
			if _, err := call.MarshalJSON(); err != nil {
				t.Errorf("%+v: %v", call, err)
			}
		}
	})
}
