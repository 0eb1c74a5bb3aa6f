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
	// Three looks at the rollout, each with a new call.
	watch := func(blind bool) {
		for range 3 {
			s.send(sessionsOf("read", sent, sent+1))
			sent++
			last := gjson.Get(s.rollout("status", "--format", "json"), "health.at").Str
			eventually(t, fmt.Sprint("blind is ", blind), func() bool {
				health := gjson.Get(s.rollout("status", "--format", "json"), "health")
				return health.Get("at").Str != last && health.Get("blind").Exists() == blind
			})
		}
	}
	for spell := range int64(2) {
		testkit.OK(t, os.WriteFile(policy, []byte("rules: []"), 0o600))
		watch(true)
		eventually(t, "the webhook is told", func() bool { return heard.Load() > spell })
		testkit.OK(t, os.WriteFile(policy, enforced, 0o600))
		if watch(false); heard.Load() != spell+1 {
			t.Fatalf("%d alerts for %d spells", heard.Load(), spell+1)
		}
	}
}

func TestLabellingAnOldLiveRunMakesItNoMoreRecent(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", blocklist(t, "rm"))
	s.send(sessionsOf("rm", 0, 3))
	s.await("/v1/verdict", "calls", "3")
	eventually(t, "the verdict is saved", func() bool {
		out, _ := cli(t, "report", "--format", "json", "--data", s.data)
		return gjson.Get(out, "traffic.calls").Int() == 3
	})
	s.kill()
	before, _ := cli(t, "report", "--format", "json", "--data", s.data)
	cli(t, "label", "harmful", "c0", "--data", s.data)
	after, _ := cli(t, "report", "--format", "json", "--data", s.data)
	same := func(path string) bool { return gjson.Get(before, path).Str == gjson.Get(after, path).Str }
	if same("traffic.labels_digest") || !same("judged_at") {
		t.Errorf("before %s, after %s", gjson.Get(before, "[judged_at,traffic.labels_digest]"), gjson.Get(after, "[judged_at,traffic.labels_digest]"))
	}
}
