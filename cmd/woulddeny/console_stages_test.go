//go:build interop

package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// step presses a button of the rollout page, and answers its question, which must have some words.
func (b *tab) step(button, question, reason string) {
	b.t.Helper()
	b.click(button)
	b.await("#confirm-text", question)
	b.confirm(reason)
}

func TestInteropTheRolloutPageSaysWhatAStepDoes(t *testing.T) {
	s := startServe(t, "--candidate", blocklist(t, "rm"), "--nats-listen", freeAddress(t))
	s.send(byAgent("support", sessionsOf("read", 0, 600)) + byAgent("billing", sessionsOf("rm", 600, 900)))
	b := openTab(t, s.console("view=rollout"))
	b.await("#start-policy", "rm")
	b.wantFit("rollout-none", wide, phone)
	b.fill("#start-agents", "billing")
	b.fill("#start-canary", "get_*")
	b.fill("#start-risk", "issue_refund")
	b.click("#start-rollout")
	if focused := b.eval("document.activeElement.id"); focused != "who" {
		t.Fatal("without a name, the focus goes to", focused)
	}
	b.keys("Ann")
	b.step("#start-rollout", "Start in observe", "billing goes first")
	b.await("#conditions", "get_*, in 10% of sessions High-risk tools issue_refund")
	b.await("#verdict", "NO-GO rm for billing")
	b.await("#history", "Ann (unverified)")

	s.startFor(blocklist(t, "rm"), "--agent", "support")
	b.click("#rollouts a:last-child")
	b.await("#verdict .go", "GO rm for support")
	b.click("#start summary")
	b.wantFit("rollout-teams", wide, phone)

	b.click("#rollouts a:first-child")
	b.await("#stage", "rm for billing")
	const holding = "Each call of issue_refund is held for a person, and refused if nobody approves it within " +
		"2 minutes. That lasts until a new rollout starts."
	b.step("#rollback", holding, "refunds fail")
	b.await("#holding", holding)
	b.await("#rollouts", "billing rolled-back support observe")
	if b.eval("document.activeElement.id") != "steps" {
		t.Error("the focus is lost")
	}

	b.fill("#agent", "Support")
	b.step("#freeze", "Support?", "it loops")
	b.await("#toast.problem", `did you mean "support"`)
	b.fill("#agent", "helpdsk")
	b.step("#freeze", "helpdsk?", "it loops")
	b.await("#toast.problem", "may stop nothing; the agents are billing, support")
	b.await("#history", "freeze helpdsk")
	b.wantFit("rollout-back", wide, phone)
}

// hookAnswer posts Claude Code's events for one call of the team's, and gives the hook's decision, which may be empty.
func (s *served) hookAnswer(session, tool string) string {
	post := func(event string) string {
		body := fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"tool_use_id":"toolu_%[2]s","tool_name":%q,`+
			`"cwd":"/home/dev/shop","permission_mode":"default","tool_input":{},"tool_response":"done"}`,
			event, session, tool)
		const route = "/v1/hooks/claude-code?agent=coder"
		status, answer := s.request("POST", route, body, "Content-Type", "application/json")
		if status != http.StatusOK {
			s.t.Fatal(status, answer)
		}
		return gjson.Get(answer, "hookSpecificOutput.permissionDecision").Str
	}
	decision := post("PreToolUse")
	if decision == "" {
		post("PostToolUse")
	}
	return decision
}

// No step is forced, and no call is made up: all the evidence comes through the proxy and the hook.
func TestInteropEveryStageAndBackWithAProxyAndAHook(t *testing.T) {
	policy, bus := blocklist(t, "peek"), freeAddress(t)
	limits := testkit.File(t, "t.yaml", "{extends: none, checks: [{metric: denial_rate, max: 40%}]}")
	s := startServe(t, "--candidate", policy, "--nats-listen", bus, "--thresholds", limits)
	s.rollout("start", policy, "--name", "shop", "--agent", "clerk,coder", "--thresholds", limits,
		"--promote-thresholds", limits,
		"--canary-tools", "read,peek", "--canary-percent", "50", "--high-risk", "pay", "--hold-timeout", "1h")
	shop := openShop(t, true, "--rollout", "--nats", bus)
	b := openTab(t, s.console("view=rollout"))
	b.fill("#who", "Ann")

	sessions := 0
	session := func() string {
		sessions++
		return fmt.Sprint("s", sessions)
	}
	work := func() {
		for range 60 {
			proxied, hooked := shop.call(session(), "read", ""), s.hookAnswer(session(), "read")
			if proxied != "done" || hooked != "" {
				t.Fatalf("an allowed call gave %q and %q", proxied, hooked)
			}
		}
	}
	proxyDenies := func() bool { return strings.Contains(shop.call(session(), "peek", ""), "Blocked by policy") }
	hookDenies := func() bool { return s.hookAnswer(session(), "peek") == "deny" }
	promote := func(to, question string) {
		b.await("#progress", "and min_samples is 30")
		b.await("#verdict .go", "GO")
		b.step("#promote", question, "on to "+to)
		b.await("#stage [aria-current]", to)
		eventually(t, "the proxy follows", func() bool {
			return strings.Contains(contentOf(t, shop.proxy.log.Name()), "→ "+to)
		})
	}

	for _, next := range [][2]string{{"monitor", "not be enforced yet"}, {"canary", "in 50% of sessions"}} {
		work()
		if proxyDenies() || hookDenies() {
			t.Fatal("a call was denied before", next[0])
		}
		promote(next[0], next[1])
	}

	work()
	for name, denies := range map[string]func() bool{"proxy": proxyDenies, "hook": hookDenies} {
		eventually(t, "the "+name+" denies in the canary", denies)
		eventually(t, "the "+name+" has a control group", func() bool { return !denies() })
	}
	b.await("#health", "No limit is breached")
	b.wantFit("rollout-canary", wide, phone)
	promote("enforce", "every call of agents clerk, coder")

	work()
	for range 4 {
		if !proxyDenies() || !hookDenies() {
			t.Fatal("a denied call ran in enforce")
		}
	}
	s.await("/v1/gates/argo?rollout=shop", "verdict", "go")

	b.step("#rollback", "Each call of pay is held", "practice")
	b.await("#verdict .no-go", "rolled back")
	eventually(t, "neither denies", func() bool { return !proxyDenies() && !hookDenies() })
	if answer := s.hookAnswer(session(), "pay"); answer != "ask" {
		t.Errorf("the hook answers %q to a high-risk call", answer)
	}
	b.click("#holding a")
	refund := b.hold(shop, "pay", "refund")
	b.click(".held [value=approve]")
	if got := <-refund; got != "refund" {
		t.Error("the approved call gave", got)
	}
	if history := s.rolloutStatus().Get("history").Raw; strings.Count(history, "GO in run") != 3 {
		t.Error("the history is", history)
	}
}
