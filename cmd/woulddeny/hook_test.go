package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/hooks"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// hookEvent is one of Claude Code's, about a shell command. More has further members.
func hookEvent(name, session, id, command, more string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"tool_use_id":%q,"cwd":"/shop",`+
		`"tool_name":"Bash","tool_input":{"command":%q}%s}`, name, session, id, command, more)
}

// decides posts an event, and gives the decision in the answer, if there is one.
func (s *served) decides(route, event string) string {
	s.t.Helper()
	status, answer := s.request("POST", "/v1/hooks/"+route, event)
	if status != http.StatusOK {
		s.t.Fatalf("%d %s", status, answer)
	}
	return decisionIn(answer)
}

func decisionIn(answer string) string {
	return cmp.Or(gjson.Get(answer, "hookSpecificOutput.permissionDecision").Str, gjson.Get(answer, "decision").Str)
}

// enforceOnHooks returns once serve's hooks have heard of the last stage.
func (s *served) enforceOnHooks(policy string) {
	s.enforce(policy)
	eventually(s.t, "hooks enforce", func() bool {
		request, _ := http.NewRequest("POST", "http://"+s.address+"/v1/hooks/codex",
			strings.NewReader(`{"hook_event_name":"SessionStart"}`))
		request.Header.Set("Authorization", "Bearer "+s.token)
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.Header.Get(hooks.EnforcementHeader) == "all"
	})
}

// wantDecided waits for the run's decisions, as "tool action" in order.
func (s *served) wantDecided(want ...string) {
	s.t.Helper()
	s.request("GET", "/v1/gates/argo", "")
	s.await("/v1/verdict", "calls", fmt.Sprint(len(want)))
	var got []string
	out, _ := cli(s.t, "decisions", "--format", "jsonl", "--data", s.data)
	gjson.ForEachLine(out, func(row gjson.Result) bool {
		got = append(got, row.Get("tool").Str+" "+row.Get("action").Str)
		return true
	})
	if !slices.Equal(got, want) {
		s.t.Errorf("decided %q, want %q", got, want)
	}
}

func TestHooksKeepASessionsHistoryAcrossARestart(t *testing.T) {
	t.Parallel()
	policy := testkit.File(t, "p.yaml",
		`rules: [{type: cel, deny_if: 'args.command == "send" && session.calls.exists(c, c.result == "payroll")'}]`)
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	s.enforceOnHooks(policy)
	post := func(name, session, id, command, more, want string) {
		t.Helper()
		if got := s.decides("claude-code", hookEvent(name, session, "toolu_000"+id, command, more)); got != want {
			t.Errorf("%s of %s in %s got %q, want %q", name, command, session, got, want)
		}
	}
	for session, result := range map[string]string{"a": "payroll", "b": "weather"} {
		post("PreToolUse", session, session+"1", "read", "", "")
		post("PostToolUse", session, session+"1", "read", `,"tool_response":"`+result+`"`, "")
	}
	post("PreToolUse", "a", "a2", "send", "", "deny")
	post("PreToolUse", "c", "c1", "read", "", "")
	s.request("GET", "/v1/gates/argo", "")
	s.await("/v1/verdict", "calls", "4")
	s.restart()
	eventually(t, "serve is back", func() bool { return s.answers("GET", "/healthz", "") })
	post("PreToolUse", "a", "a3", "send", "", "deny")
	post("PreToolUse", "b", "b2", "send", "", "")
	post("PostToolUse", "c", "c1", "read", `,"tool_response":"payroll"`, "")
	post("PreToolUse", "c", "c2", "send", "", "deny")
	s.await("/v1/report", "candidates.0.metrics.parity_mismatch_rate.[count,total]", "[0,7]")
	s.await("/v1/report", "traffic.calls", "7")
	s.await("/v1/report", "candidates.0.metrics.receipt_loss_rate.count", "0") // though one call is still running
}

func TestAResultThatIsTooLargeToTakeIsWithheld(t *testing.T) {
	t.Parallel()
	policy := testkit.File(t, "scan.yaml", "rules: [{type: output_scan}]")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	s.enforceOnHooks(policy)
	response := `,"tool_response":"` + strings.Repeat("a", 33<<20) + `"`
	if got := s.decides("codex", hookEvent("PostToolUse", "s", "1", "cat", response)); got != "block" {
		t.Errorf("got %q", got)
	}
}

func TestTheHookTokenGetsDecisionsAndNothingElse(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", blocklist(t, "rm"),
		"--token", "all", "--hook-token", "laptop", "--ingest-token", "in")
	event := hookEvent("PreToolUse", "s", "toolu_0001", "ls", "")
	for _, c := range []struct {
		token, method, path string
		want                int
	}{
		{"laptop", "POST", "/v1/hooks/codex", 200}, {"all", "POST", "/v1/hooks/codex", 200},
		{"in", "POST", "/v1/hooks/codex", 403}, {"", "POST", "/v1/hooks/codex", 401},
		{"laptop", "POST", "/v1/calls", 403}, {"laptop", "POST", "/v1/outcomes", 403},
		{"laptop", "GET", "/v1/verdict", 403}, {"laptop", "GET", "/v1/held", 403},
		{"laptop", "POST", "/v1/held/x/approve", 403}, {"laptop", "GET", "/metrics", 403}, {"laptop", "GET", "/", 403},
	} {
		s.token = c.token
		if status, _ := s.request(c.method, c.path, event); status != c.want {
			t.Errorf("%s with %q got %d, want %d", c.path, c.token, status, c.want)
		}
	}
}

func TestAnswersThatAKilledServeHadNotRecordedCountAsLost(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", blocklist(t, "rm"))
	s.send(sessionsOf("read", 0, 600))
	s.await("/v1/gates/argo", "verdict", "go")
	s.kill()
	testkit.OK(t, os.WriteFile(filepath.Join(s.data, "unrecorded"), []byte("1"), 0o600))
	s.start()
	s.await("/v1/report", "traffic.dropped", "1")
	s.await("/v1/gates/argo", "verdict", "inconclusive")
}

func TestACommandHookSpoolsWhileServeIsAway(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	// A repository's own settings must not reach the hook.
	repository := filepath.Dir(testkit.File(t, "woulddeny.yaml", "hook: {fail-open: true}\nunknown: 1"))
	spool := t.TempDir()
	hook := func(name, tool, want string, flags ...string) {
		t.Helper()
		cmd := exec.Command("woulddeny", "hook", "gemini", "--serve", "http://"+s.address, "--spool", spool)
		cmd.Args, cmd.Dir = append(cmd.Args, flags...), repository
		cmd.Stdin = strings.NewReader(fmt.Sprintf(
			"{\"hook_event_name\":%q,\n\"session_id\":\"s\",\"tool_name\":%q,\"tool_input\":{}}", name, tool))
		out, err := cmd.Output()
		if err != nil || decisionIn(string(out)) != want {
			t.Fatalf("%s of %s got %s (%v), want %q", name, tool, out, err, want)
		}
	}
	sent := func() bool {
		tails, _ := filepath.Glob(filepath.Join(spool, "*", "tail"))
		sealed, _ := filepath.Glob(filepath.Join(spool, "*", "*.jsonl"))
		return len(tails)+len(sealed) == 0
	}
	s.kill()
	hook("BeforeTool", "rm", "")
	hook("AfterTool", "rm", "")
	s.start()
	s.wantDecided("rm DENY")
	eventually(t, "the spool is sent", sent)

	s.enforceOnHooks(policy)
	hook("AfterTool", "ls", "") // from which the hook learns of the stage, however long serve takes
	eventually(t, "the spool is sent", sent)
	hook("BeforeTool", "rm", "deny")
	s.wantDecided("rm DENY", "ls ALLOW", "rm DENY")
	s.kill()
	hook("BeforeTool", "stopped", "deny")
	hook("BeforeTool", "passed", "", "--fail-open")
	s.start()
	s.wantDecided("rm DENY", "ls ALLOW", "rm DENY", "stopped ALLOW", "passed ALLOW")
	eventually(t, "the spool is sent", sent)
}

func TestAWrongTokenDoesNotGetPastEnforcement(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t), "--token", "all")
	s.token = "all"
	s.enforceOnHooks(policy)
	codex, err := hooks.Named("codex")
	testkit.OK(t, err)
	eventually(t, "a new laptop's first call is denied", func() bool { // a busy serve may answer too late
		laptop := hooks.Client{Agent: codex, Serve: "http://" + s.address, SpoolDir: t.TempDir(), Warn: t.Logf}
		testkit.OK(t, laptop.Open())
		answer, _ := laptop.Handle(t.Context(), []byte(hookEvent("PreToolUse", "s", "toolu_0001", "ls", "")))
		return decisionIn(answer) == "deny"
	})
}

func TestAMistakeInAHooksCommandBlocksNothing(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"hook"}, {"hook", "vim"}, {"hook", "codex"}, {"hook", "codex", "--srve"}} {
		var errs strings.Builder
		code := execute(t.Context(), args, strings.NewReader("{}"), io.Discard, &errs)
		if code != 1 || errs.Len() == 0 {
			t.Errorf("%q exits %d with %q", args, code, errs.String())
		}
	}
}
