//go:build interop

package main

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestInteropTheVerdictIsTheLiveWorstAndEndsWithServe(t *testing.T) {
	s := startServe(t, "--candidate", blocklist(t, "first"), "--candidate", blocklist(t, "rm"))
	b := openTab(t, s.console("view=verdict"))
	s.send(sessionsOf("read", 0, 800))
	b.await(".verdict.go", "GO")
	s.kill()
	b.await(".verdict", "NOT CURRENT")
	if shown := b.text(".word, .pill.go"); shown != "" {
		t.Error("without serve the page shows", shown)
	}
	s.start()
	s.send(withLabel(deniedCalls(), "benign"))
	b.await(".verdict.no-go h1", "NO-GO rm")

	offline := testkit.File(t, "t.jsonl", sessionsOf("read", 5000, 5600))
	if _, code := cli(t, "check", offline, "--candidate", blocklist(t, "other"), "--data", s.data); code != 0 {
		t.Fatal("the offline check exits", code)
	}
	for _, view := range []string{"verdict", "review"} {
		b.open(s.console("view=" + view))
		b.await(".verdict.no-go h1", "NO-GO rm")
	}
}

func TestInteropAKilledServesGoIsNotShown(t *testing.T) {
	s, _ := serveAtGo(t)
	s.kill()
	s.daemon = startDaemon(t, "woulddeny", "review", "--listen", s.address, "--data", s.data)
	s.awaitConsole()
	b := openTab(t, s.console(""))
	for _, view := range []string{"review", "verdict", "findings"} {
		b.open(s.console("view=" + view))
		b.await(".word", "INCONCLUSIVE")
	}
	b.open(s.console("view=runs"))
	b.await("#runs", "INCONCLUSIVE")
}

func TestInteropServeWithoutACandidateSaysWhatToDo(t *testing.T) {
	s := startServe(t)
	b := openTab(t, "http://"+s.address)
	b.await("main", "serve has no candidate")
	b.await("#arrivals", "Calls arriving")
	b.click("#tab-rollout")
	b.await("main", "No rollout has started")
}

func TestInteropARolloutFromTheConsole(t *testing.T) {
	s, policy := serveAtGo(t, "--nats-listen", freeAddress(t))
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay")
	watcher := openTab(t, s.console("view=verdict"))
	b := openTab(t, s.console("view=rollout"))
	b.fill("#who", "Ann")
	s.send(sessionsOf("read", 400, 410))
	b.await("#progress", "10 of the 30")
	b.click("#promote")
	b.confirm("too early")
	b.await("#toast.problem", "10 of the 30")
	s.send(sessionsOf("read", 410, 500))
	b.await("#progress", "100")
	watcher.await(".verdict.go", "500 calls")
	watcher.wantFit("verdict", wide, phone)
	b.click("#promote")
	b.confirm("a week of GO")
	b.await("#history", "a week of GO")

	// A question that was asked about one stage does not answer for the next.
	b.click("#rollback")
	s.rollout("promote", "--force", "a test")
	b.confirm("about the old stage")
	b.await("#toast.problem", "changed")
	oneFailed := strings.Replace(sessionsOf("read", 500, 520), `"ok"`, `"tool_error"`, 1)
	s.send(s.allowedLive("canary", "ENFORCE", oneFailed) +
		s.allowedLive("control", "MONITOR", sessionsOf("read", 520, 560)))
	b.await("#arms", "5% 0%")
	b.wantFit("rollout", wide, phone)

	b.fill("#agent", "clerk")
	b.click("#freeze")
	b.confirm("it loops")
	b.await("#frozen", "clerk")
	b.click("#rollback")
	b.confirm("customers complain")
	b.await("#stage", "rolled-back")
	watcher.await(".verdict.no-go", "rolled back")
	for _, route := range []string{"/v1/report", "/v1/verdict"} {
		if got := s.get(route, "verdict"); got != "no-go" {
			t.Errorf("after the rollback %s says %s", route, got)
		}
	}
}

func TestInteropAnApprovalRunsOnlyTheCallThatWasRead(t *testing.T) {
	policy, bus := blocklist(t, "peek"), freeAddress(t)
	s := startServe(t, "--candidate", policy, "--nats-listen", bus)
	s.rollout("start", policy, "--canary-tools", "read", "--high-risk", "pay", "--hold-timeout", "1h")
	s.rollout("promote", "--force", "a test")
	s.rollout("rollback")
	shop := openShop(t, true, "--rollout", "--nats", bus)
	shop.call("x", "read", "the call before")
	b := openTab(t, s.console("view=held"))
	b.fill("#who", "Ann")
	answers := make(chan string, 3)
	hold := func(echo string) {
		go func() { answers <- shop.call("x", "pay", echo) }()
		b.await("#held", echo[:5])
	}
	hold("first")
	hold("other")
	hold("third " + strings.Repeat("word ", 3000) + "to ann@example.com")
	b.await("#held", "the call before")
	b.await("#held", "The arguments are cut here")
	b.wantFit("held", wide, phone)

	b.doubleClick(".held [value=approve]", "Approved")
	if got := <-answers; got != "first" || s.rolloutStatus().Get("held.#").Int() != 2 {
		t.Fatalf("%q ran, and these wait: %.300s", got, s.rolloutStatus().Get("held"))
	}
	b.await("#decided", "approved")
	b.click(".held:last-child [id^=reveal-]")
	b.await("#revealed", "to ann@example.com")

	id := s.rolloutStatus().Get("held.0.id").Str
	shop.proxy.kill()
	b.await("#held", "No call is waiting")
	if s.answers("POST", "/v1/held/"+id+"/approve", "") {
		t.Error("the call of a dead proxy was approved")
	}
}
