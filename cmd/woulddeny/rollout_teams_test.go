package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func byAgent(agent, calls string) string {
	return strings.ReplaceAll(calls, `"tool"`, `"agent":"`+agent+`","tool"`)
}

// refusesRollout runs a rollout command that must fail with some words.
func (s *served) refusesRollout(want string, args ...string) {
	s.t.Helper()
	var said bytes.Buffer
	args = append(append([]string{"rollout"}, args...), "--data", s.data)
	if execute(s.t.Context(), args, nil, io.Discard, &said) == 0 || !strings.Contains(said.String(), want) {
		s.t.Fatalf("%v: want a refusal with %q, got %q", args, want, said.String())
	}
}

func (s *served) stages() string {
	return s.rolloutStatus().Get("rollouts.#.stage|@ugly").Raw
}

func (s *served) startFor(policy string, more ...string) {
	s.rollout(append([]string{"start", policy, "--canary-tools", "read", "--high-risk", "pay"}, more...)...)
}

func TestATeamIsPromotedOnItsOwnEvidence(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	s.startFor(policy, "--agent", "support-*", "--name", "support")
	s.startFor(policy, "--agent", "billing")
	s.refusesRollout("name one of: support  billing", "promote")

	// The whole traffic has a GO, which says little about billing's 40 sessions.
	s.send(byAgent("support-eu", sessionsOf("read", 0, 600)) + byAgent("billing", sessionsOf("read", 600, 640)))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",640]`)
	s.refusesRollout("inconclusive", "promote", "billing")

	// And billing's denials, which end that GO, are nothing to support.
	s.send(byAgent("billing", sessionsOf("rm", 640, 1000)))
	s.await("/v1/gates/argo?rollout=billing", "[verdict,calls]", `["no-go",400]`)
	s.await("/v1/gates/argo?rollout=support", "[verdict,calls]", `["go",600]`)
	s.rollout("promote", "support")
	evidence := cliJSON(t, "rollout", "status", "support", "--data", s.data).Get("last.evidence").Str
	if !strings.Contains(evidence, "(only agents support-*)") || s.stages() != `["monitor","observe"]` {
		t.Errorf("the stages are %s, on %s", s.stages(), evidence)
	}
	for _, query := range []string{"rollout=nobody", "rollout=", "rollout=support&agent=billing"} {
		if verdict := s.get("/v1/gates/argo?"+query, "verdict"); verdict != "inconclusive" {
			t.Errorf("%s gives %s", query, verdict)
		}
	}
}

func TestOneTeamsRollbackLeavesTheOthersRunning(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	limits := testkit.File(t, "back.yaml", "{extends: none, checks: [{metric: tool_error_rate, max: 5%}]}")
	s.startFor(policy, "--agent", "billing", "--thresholds", limits)
	s.startFor(policy, "--thresholds", limits)
	for range 3 {
		s.rollout("promote", "billing", "--force", "a test")
		s.rollout("promote", "default", "--force", "a test")
	}
	failing := strings.ReplaceAll(sessionsOf("read", 600, 900), `"ok"`, `"tool_error"`)
	s.send(byAgent("support", sessionsOf("read", 0, 600)) + byAgent("billing", failing))
	eventually(t, "billing is rolled back", func() bool { return s.stages() == `["rolled-back","enforce"]` })
	for query, want := range map[string]string{
		"": "no-go", "rollout=billing": "no-go", "agent=billing": "no-go",
		"rollout=default": "go", "agent=support": "go",
	} {
		s.await("/v1/gates/argo?"+query, "verdict", want)
	}

	// Starting the policy again for others does not lift billing's rollback.
	s.startFor(policy, "--agent", "support")
	s.await("/v1/gates/argo?agent=support", "verdict", "go")
	if reason := s.get("/v1/gates/argo?agent=billing", "reason"); !strings.Contains(reason, "rolled back") {
		t.Error(reason)
	}
}

func TestARollbackOutlastsTheEndOfItsTeam(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	s.startFor(policy, "--agent", "helpdsk")
	if status, body := s.request("POST", "/v1/rollouts/helpdsk/end?why=mistyped", ""); status != http.StatusOK {
		t.Fatal(status, body)
	}
	s.refusesRollout("no rollout is for exactly", "end", "--agent", "helpdsk")

	s.startFor(policy, "--agent", "billing")
	s.send(byAgent("billing", sessionsOf("read", 0, 600)))
	s.await("/v1/gates/argo?agent=billing", "verdict", "go")
	s.rollout("rollback", "billing")
	s.refusesRollout("They lose the holding of pay", "end", "billing")
	s.rollout("end", "--agent", "billing", "--force", "the team is gone")
	for _, query := range []string{"", "agent=billing"} {
		if reason := s.get("/v1/gates/argo?"+query, "reason"); !strings.Contains(reason, "rolled back") {
			t.Errorf("%q: %s", query, reason)
		}
	}

	s.startFor(policy)
	s.await("/v1/gates/argo?agent=billing", "verdict", "go")
}

func TestARolloutNamesAFolderOfRegoAsReportsDo(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "next")
	rego := fstest.MapFS{"p.rego": {Data: []byte("package main\ndeny contains \"RM\" if input.tool == \"rm\"")}}
	testkit.OK(t, os.CopyFS(folder, rego))
	s := startServe(t, "--candidate", folder, "--nats-listen", freeAddress(t))
	s.startFor(folder)
	s.await("/v1/report", "candidates.0.name", "next")
	if name := s.rolloutStatus().Get("policy.name").Str; name != "next" {
		t.Errorf("the rollout calls it %s", name)
	}
}

func TestAReleasedRolloutBecomesTheDefaultOne(t *testing.T) {
	t.Parallel()
	forEachArchive(t, "testdata/released/rolled-back", func(t *testing.T, dir, data string) {
		s := startServeOn(t, data, "--candidate", filepath.Join(dir, "next.yaml"), "--nats-listen", freeAddress(t),
			"--window", "36500d", "--session-idle", "36500d", "--retain", "0", "--silence", "0")
		s.startFor(blocklist(t, "rm"), "--agent", "billing")
		released := contentOf(t, dir, "status.json")
		today := cliJSON(t, "rollout", "status", "default", "--data", data)
		sameAt(t, "[stage,policy,approved,high_risk,since,last,history]", today, released)

		// The team keeps the policy that was enforced on it, and the rollback.
		team := cliJSON(t, "rollout", "status", "billing", "--data", data)
		sameAt(t, "[approved]", team, released)
		if digest := team.Get("earlier_rollbacks.0.digest").Str; digest != gjson.Get(released, "policy.digest").Str {
			t.Errorf("the team's rollbacks are %s", team.Get("earlier_rollbacks"))
		}
		s.await("/v1/verdict?agent=billing", "verdict", "no-go")
	})
}
