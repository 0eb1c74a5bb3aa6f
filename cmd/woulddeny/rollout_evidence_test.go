package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func blocklist(t *testing.T, name string) string {
	return testkit.File(t, name+".yaml", "rules: [{type: tool_blocklist, blocked: ["+name+"]}]")
}

func (s *served) rollout(args ...string) string {
	out, _ := cli(s.t, append(append([]string{"rollout"}, args...), "--data", s.data)...)
	return out
}

func (s *served) rolloutStatus() gjson.Result {
	return cliJSON(s.t, "rollout", "status", "--data", s.data)
}

// allowedLive marks calls as allowed by a proxy that follows the rollout.
func (s *served) allowedLive(cohort, mode, calls string) string {
	live := fmt.Sprintf(`"live":{"action":"ALLOW","reason_codes":["POLICY_ALLOW"],"cohort":%q,"mode":%q,`+
		`"policy_digest":%q},"tool"`, cohort, mode, s.rolloutStatus().Get("policy.digest").Str)
	return strings.ReplaceAll(calls, `"tool"`, live)
}

// enforce takes a policy to the last stage.
func (s *served) enforce(policy string) {
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay")
	for range 3 {
		s.rollout("promote", "--force", "a test")
	}
}

func TestARolledBackCandidateClosesTheGateAmongOthers(t *testing.T) {
	t.Parallel()
	second := blocklist(t, "second")
	s := startServe(t, "--candidate", blocklist(t, "first"), "--candidate", second, "--nats-listen", freeAddress(t))
	s.send(sessionsOf("read", 0, 600))
	s.await("/v1/gates/argo", "verdict", "go")
	s.enforce(second)
	s.rollout("rollback")
	for query, want := range map[string]string{"": "no-go", "?candidate=second": "no-go", "?candidate=first": "go"} {
		if _, body := s.request("GET", "/v1/gates/argo"+query, ""); gjson.Get(body, "verdict").Str != want {
			t.Errorf("%q gave %s", query, body)
		}
	}
}

func TestTheWebhookHearsOfEachSpellWithoutEvidence(t *testing.T) {
	t.Parallel()
	var heard atomic.Int64
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "not replaying") {
			heard.Add(1)
		}
	}))
	defer webhook.Close()
	policy := blocklist(t, "p")
	enforced, err := os.ReadFile(policy)
	testkit.OK(t, err)
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t), "--webhook", webhook.URL)
	s.enforce(policy)
	sent := 0
	health := func() gjson.Result { return s.rolloutStatus().Get("health") }
	// Three looks at the rollout, each with a new call.
	watch := func(unknown bool) {
		for range 3 {
			s.send(sessionsOf("read", sent, sent+1))
			sent++
			last := health().Get("at").Str
			eventually(t, fmt.Sprint("the health is unknown: ", unknown), func() bool {
				now := health()
				return now.Get("at").Str != last && now.Get("blind").Exists() == unknown
			})
		}
	}
	for spell := range int64(2) {
		testkit.OK(t, os.WriteFile(policy, []byte("rules: []"), 0o600))
		watch(true)
		eventually(t, "the webhook is told", func() bool { return heard.Load() > spell })
		testkit.OK(t, os.WriteFile(policy, enforced, 0o600))
		watch(false)
		if heard.Load() != spell+1 {
			t.Fatalf("%d alerts for %d spells", heard.Load(), spell+1)
		}
	}
}

func TestLabellingAnOldLiveRunMakesItNoMoreRecent(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", blocklist(t, "rm"))
	s.send(sessionsOf("rm", 0, 3))
	s.await("/v1/verdict", "calls", "3")
	report := func() gjson.Result { return cliJSON(t, "report", "--data", s.data) }
	eventually(t, "the verdict is saved", func() bool { return report().Get("traffic.calls").Int() == 3 })
	s.kill()
	before := report()
	cli(t, "label", "harmful", "c0", "--data", s.data)
	after := report()
	if before.Get("traffic.labels_digest").Str == after.Get("traffic.labels_digest").Str {
		t.Error("the label does not count")
	}
	if was, is := before.Get("judged_at").Str, after.Get("judged_at").Str; was != is {
		t.Errorf("judged at %s, and after the label at %s", was, is)
	}
}

func TestAPromotionRecordsAllOfTheStagesSessions(t *testing.T) {
	t.Parallel()
	s, policy := serveAtGo(t, "--nats-listen", freeAddress(t))
	s.startFor(policy)
	s.send(sessionsOf("read", 400, 435))
	eventually(t, "35 sessions count", func() bool { return s.rolloutStatus().Get("progress.samples").Int() == 35 })
	s.send(sessionsOf("read", 435, 2435))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",2435]`)
	s.rollout("promote")
	evidence := s.rolloutStatus().Get("last.evidence").Str
	if !strings.HasSuffix(evidence, "2,035 sessions in observe") {
		t.Error(evidence)
	}
}

func TestAFreezeThatMayMissItsAgentSaysSo(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", blocklist(t, "rm"), "--nats-listen", freeAddress(t))
	s.send(byAgent("support", sessionsOf("read", 0, 5)))
	s.await("/v1/verdict", "calls", "5")
	s.refusesRollout(`did you mean "support"`, "freeze", "Support")
	s.refusesRollout("--who takes a name", "freeze", "support", "--who", " ")
	for agent, warns := range map[string]bool{"helpdsk": true, "support": false} {
		var said strings.Builder
		code := execute(t.Context(), []string{"rollout", "freeze", agent, "--data", s.data}, nil, &said, &said)
		if code != 0 || strings.Contains(said.String(), "may stop nothing; the agents are support") != warns {
			t.Errorf("freezing %s exits %d: %s", agent, code, &said)
		}
	}
}
