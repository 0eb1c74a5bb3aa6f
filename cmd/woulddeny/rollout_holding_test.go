package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAnAgentCannotTryItsWayPastADenial(t *testing.T) {
	t.Parallel()
	policy, bus := blocklist(t, "peek"), freeAddress(t)
	hooks := make(chan string, 8)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hooks <- string(body)
	}))
	defer webhook.Close()
	s := startServe(t, "--candidate", policy, "--nats-listen", bus, "--webhook", webhook.URL)
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay", "--hold-timeout", "1s")
	for range 3 {
		s.rollout("promote", "--force", "a test")
	}
	shop := openShop(t, true, "--rollout", "--nats", bus)
	tries := 0
	eventually(t, "the call is held", func() bool {
		tries++
		return strings.Contains(shop.call(fmt.Sprint("s", tries), "peek", ""), "HELD")
	})
	if shop.ran.Load() != 0 {
		t.Fatal("a denied call ran")
	}
	eventually(t, "the webhook is called", func() bool { return len(hooks) > 0 })
	if hook := <-hooks; !gjson.Get(hook, "holds_denied").Bool() || !strings.Contains(hook, "rollout confirm") {
		t.Error(hook)
	}
	if got := shop.call("other", "read", ""); got != "done" {
		t.Error("an allowed call gave", got)
	}
	s.rollout("confirm", "--why", "peek is fine")
	eventually(t, "service is restored", func() bool { return shop.call("other", "peek", "") == "done" })
}

func TestLabelsDecideWhatDenialsDoToARollout(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	s.enforce(policy)
	labelled := func(label string, from, to int) string {
		return strings.ReplaceAll(sessionsOf("rm", from, to), `"tool"`, `"label":"`+label+`","tool"`)
	}
	s.send(labelled("harmful", 0, 200))
	eventually(t, "the stage is healthy", func() bool { return s.rolloutStatus().Get("health.calls").Int() == 200 })
	s.send(labelled("benign", 200, 400))
	eventually(t, "it is rolled back", func() bool { return s.rolloutStatus().Get("stage").Str == "rolled-back" })
	if status := s.rolloutStatus(); status.Get("holds_denied").Bool() {
		t.Error("confirmed false positives are held:", status)
	}
}

func TestServeCountsTheSamplesOfEachStage(t *testing.T) {
	t.Parallel()
	policy := blocklist(t, "rm")
	s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t))
	s.send(sessionsOf("read", 0, 600))
	s.await("/v1/verdict", "[verdict,calls]", `["go",600]`)
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay")
	s.send(sessionsOf("read", 600, 610))
	eventually(t, "ten sessions count", func() bool { return s.rolloutStatus().Get("progress.samples").Int() == 10 })
	var refusal strings.Builder
	code := execute(t.Context(), []string{"rollout", "promote", "--data", s.data}, nil, io.Discard, &refusal)
	if code != exitError || !strings.Contains(refusal.String(), "10 of the 30 sessions") {
		t.Fatalf("promote exits %d: %s", code, &refusal)
	}
	s.send(sessionsOf("read", 610, 630))
	eventually(t, "thirty sessions count", func() bool { return s.rolloutStatus().Get("progress.samples").Int() == 30 })
	s.await("/v1/verdict", "[verdict,calls]", `["go",630]`)
	s.rollout("promote")
	if got := s.rolloutStatus().Get("[stage,progress.samples]").Raw; got != `["monitor",0]` {
		t.Error(got)
	}

	// In the canary, only sessions count in which the policy was enforced, and each of them once.
	s.rollout("promote", "--force", "a test")
	inCanary := func(mode string, from, to int) string {
		return s.allowedLive("canary", mode, sessionsOf("read", from, to))
	}
	enforced := inCanary("ENFORCE", 700, 720)
	s.send(enforced + strings.ReplaceAll(enforced, `"id":"c`, `"id":"again`) + inCanary("MONITOR", 720, 760))
	eventually(t, "twenty sessions count", func() bool {
		return s.rolloutStatus().Get("[health.calls,progress.samples]").Raw == "[80,20]"
	})
	s.await("/v1/gates/argo", "verdict", "inconclusive")
	s.send(inCanary("ENFORCE", 760, 770))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",720]`)
	s.rollout("promote", "--thresholds", "canary")
	if stage := s.rolloutStatus().Get("stage").Str; stage != "enforce" {
		t.Error("the stage is", stage)
	}
}
