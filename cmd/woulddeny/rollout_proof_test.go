package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// withWebhook serves a policy that allows only read, and gives what its webhook hears.
func withWebhook(t *testing.T) (s *served, policy string, heard <-chan string) {
	posts := make(chan string, 16)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	t.Cleanup(webhook.Close)
	policy = testkit.File(t, "p.yaml", "rules: [{type: tool_allowlist, allowed: [read]}]")
	s = startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t), "--webhook", webhook.URL)
	return s, policy, posts
}

func awaitEvent(t *testing.T, heard <-chan string, event string) (body string) {
	eventually(t, "the webhook hears of a "+event, func() bool {
		select {
		case body = <-heard:
		default:
		}
		return gjson.Get(body, "event").Str == event
	})
	return body
}

func TestATeamsOutageAfterAHealthySpellRollsItAloneBack(t *testing.T) {
	t.Parallel()
	s, policy, heard := withWebhook(t)
	for _, team := range []string{"billing", "support"} {
		s.startFor(policy, "--agent", team)
		for range 3 {
			s.rollout("promote", team, "--force", "a test")
		}
	}
	s.send(byAgent("billing", sessionsOf("read", 0, 4000)))
	// Billing's 150 denials are under 4% of its calls, and under 10% of all the latest ones.
	var outage strings.Builder
	for n := 4000; n < 4150; n++ {
		outage.WriteString(byAgent("billing", sessionsOf("read_v2", n, n+1)))
		outage.WriteString(byAgent("support", sessionsOf("read", 12*n, 12*n+12)))
	}
	s.send(outage.String())
	body := awaitEvent(t, heard, "rollback")
	if got := gjson.Get(body, "[rollout,tool,rule]").Raw; got != `["billing","read_v2","tool_allowlist"]` {
		t.Error(body)
	}
	wantIn(t, s.rollout("status", "billing"), "in a recent window", "the tool read_v2, under the rule tool_allowlist")
	if s.stages() != `["rolled-back","enforce"]` {
		t.Error("the stages are", s.stages())
	}
	for agent, want := range map[string]string{"billing": `["rolled-back"]`, "support": `["enforce"]`} {
		s.await("/v1/report?agent="+agent, "candidates.0.rollouts.#.stage|@ugly", want)
	}
}

func TestAnOutageInOneSessionClosesTheGatesUntilItPasses(t *testing.T) {
	t.Parallel()
	s, policy, heard := withWebhook(t)
	s.enforce(policy)
	s.send(sessionsOf("read", 0, 3000))
	s.send(strings.ReplaceAll(sessionsOf("rm", 3000, 3200), `"session":"s`, `"session":"loop","was":"s`))
	wantIn(t, awaitEvent(t, heard, "doubt"), `"tool":"rm"`, `"rule":"tool_allowlist"`, "in 1 session")
	wantIn(t, s.rollout("status"), "ENFORCE", "there may be an outage")
	if verdict := s.get("/v1/gates/argo", "verdict"); verdict == "go" {
		t.Error("the gate is open")
	}
	s.send(sessionsOf("read", 4000, 13000))
	eventually(t, "the doubt passes", func() bool { return strings.Contains(s.rollout("status"), "no breach") })
}

func TestEachStageAsksForItsPresetAndTheReportKeepsTheRecord(t *testing.T) {
	t.Parallel()
	s, policy, _ := withWebhook(t)
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay", "--who", "ann@example.com")
	s.rollout("promote", "--force", "it is Friday", "--why", "<b>see</b> 412-55-9083")
	s.send(sessionsOf("read", 0, 300) + sessionsOf("rm", 300, 301))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",301]`)
	s.refusesRollout("(canary preset)", "promote")

	s.send(sessionsOf("read", 400, 800))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",701]`)
	const untested = "no call that the policy would deny"
	wantIn(t, s.rollout("promote", "--who", "bob"), "monitor → canary", untested, "would deny calls of rm")
	s.send(s.allowedLive("canary", "ENFORCE", sessionsOf("read", 800, 840)))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",741]`)
	wantIn(t, s.rollout("status"), "The canary has covered "+untested)
	wantIn(t, s.rolloutStatus().Get("caveat").Str, untested)
	s.refusesRollout("(enforce preset)", "promote")
	wantIn(t, s.rollout("promote", "--thresholds", "canary", "--who", "cy"), "canary → enforce", untested)

	const record = "candidates.0.rollouts.0.[stage,approvers.#.forced,approvers.0.who,approvers.3.who]|@ugly"
	const want = `["enforce",[false,true,false,false],"ann@example.com","cy"]`
	if got := s.get("/v1/report", record); got != want {
		t.Error("serve's report has", got)
	}
	s.kill()
	if got := cliJSON(t, "report", "--data", s.data).Get(record).Raw; got != want {
		t.Error("without serve, the report has", got)
	}
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		out, _ := cli(t, "report", "--data", s.data, "--format", format)
		wantIn(t, strings.Join(strings.Fields(out), " "),
			"Rollout default: enforce", "bob", "it is Friday", "GO in run", "canary preset", untested)
		if strings.Contains(out, "412-55-9083") || format != "text" && strings.Contains(out, "<b>see") {
			t.Errorf("the %s report shows a reason as it was typed", format)
		}
	}
}

func TestAReportApprovesAStageOnlyIfItsThresholdsWereAsStrict(t *testing.T) {
	t.Parallel()
	s, policy, _ := withWebhook(t)
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay")
	s.rollout("promote", "--force", "a test")
	s.send(sessionsOf("read", 0, 40))
	traffic, file := testkit.File(t, "calls.jsonl", sessionsOf("read", 0, 400)), filepath.Join(t.TempDir(), "go.json")
	cli(t, "check", traffic, "--candidate", policy, "--data", t.TempDir(), "--output", file)
	s.refusesRollout("judged by looser ones", "promote", "--approval", file)
	cli(t, "check", traffic, "--candidate", policy, "--data", t.TempDir(), "--output", file, "--thresholds", "canary")
	eventually(t, "the sessions count", func() bool { return s.rolloutStatus().Get("progress.samples").Int() == 40 })
	wantIn(t, s.rollout("promote", "--approval", file), "monitor → canary")
}
