//go:build interop

package main

import "testing"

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
	b.await("#verdict", "NO-GO on agents billing")
	b.await("#history", "Ann (unverified)")

	s.startFor(blocklist(t, "rm"), "--agent", "support")
	b.click("#rollouts a:last-child")
	b.await("#verdict .go", "GO on agents support")
	b.click("#start summary")
	b.wantFit("rollout-teams", wide, phone)

	b.click("#rollouts a:first-child")
	b.await("#stage", "rm for billing")
	const holding = "Each call of issue_refund is held for a person, and refused if nobody approves it within 2m0s. " +
		"That lasts until a new rollout starts."
	b.step("#rollback", holding, "refunds fail")
	b.await("#holding", holding)
	b.await("#rollouts", "billing rolled-back support observe")
	if b.eval("document.activeElement.id") != "steps" {
		t.Error("the focus is lost")
	}

	b.fill("#agent", "Support")
	b.step("#freeze", "Support?", "it loops")
	b.await("#toast.problem", `did you mean "support"`)
	b.fill("#agent", "suport")
	b.step("#freeze", "suport?", "it loops")
	b.await("#toast.problem", "may stop nothing; the agents are billing, support")
	b.wantFit("rollout-back", wide, phone)
}
