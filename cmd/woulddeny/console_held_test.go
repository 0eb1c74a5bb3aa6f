//go:build interop

package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// holdingPay has a real proxy whose calls of pay are held, and Ann's tab on them.
func holdingPay(t *testing.T) (*served, *shop, *tab) {
	policy, bus := blocklist(t, "peek"), freeAddress(t)
	s := startServe(t, "--candidate", policy, "--nats-listen", bus)
	s.startFor(policy, "--hold-timeout", "1h")
	s.rollout("rollback")
	shop := openShop(t, true, "--rollout", "--nats", bus)
	b := openTab(t, s.console("view=held"))
	b.fill("#who", "Ann")
	return s, shop, b
}

// hold makes a call in the session x, and returns once the page shows it.
func (b *tab) hold(shop *shop, tool, echo string) <-chan string {
	b.t.Helper()
	answer := make(chan string, 1)
	go func() { answer <- shop.call("x", tool, echo) }()
	b.await("#held pre", strings.Fields(echo)[0])
	return answer
}

func TestInteropTheHeldPageTellsWhatBecameOfEachCall(t *testing.T) {
	s, shop, b := holdingPay(t)
	shop.call("x", "read", "looked")
	first := b.hold(shop, "pay", "first-try")
	b.click(".held [value=refuse]")
	<-first
	retry := b.hold(shop, "pay", "second-try")
	shop.call("x", "read", "afterwards")
	s.await("/v1/verdict", "calls", "3")
	b.open(s.console("view=held"))
	b.await(".lead", `pay refused, did not run {"echo": "first-try"}`)
	if lead := b.text(".lead"); !strings.Contains(lead, "looked") || strings.Contains(lead, "afterwards") {
		t.Error("before the retry came", lead)
	}

	// Bob approves while Ann's finger is on Refuse, which keeps her page as it is.
	b.aim(".held [value=refuse]")
	b.eval(`dispatchEvent(new Event("pointerdown"))`)
	s.rollout("approve", s.rolloutStatus().Get("held.0.id").Str, "--who", "Bob")
	if got := <-retry; got != "second-try" {
		t.Error("the approved call gave", got)
	}
	b.click(".held [value=refuse]")
	b.await("#toast.problem", "Bob has approved it")

	third := b.hold(shop, "pay", "third-try")
	b.wantFit("held-decided", wide, phone)
	s.rollout("freeze", "clerk")
	if got := <-third; !strings.Contains(got, "FROZEN") {
		t.Error("the frozen agent's call gave", got)
	}
	for row, want := range [][2]string{
		{"third-try", "blocked by a freeze"}, {"second-try", "approved Bob"}, {"first-try", "refused Ann"},
	} {
		selector := fmt.Sprintf("#decided tbody tr:nth-child(%d)", row+1)
		b.await(selector, want[0])
		b.await(selector, want[1])
	}
}

func TestInteropHeldCallsCanBeDecidedByThumbAndByKeyboard(t *testing.T) {
	_, shop, b := holdingPay(t)
	b.resize(phone)
	b.hold(shop, "pay", "long "+strings.Repeat("word ", 1500))
	const gap = `document.querySelector("[value=refuse]").getBoundingClientRect().left -
		document.querySelector("[value=approve]").getBoundingClientRect().right`
	if px, _ := strconv.ParseFloat(b.eval(gap), 64); px < 88 {
		t.Errorf("Approve and Refuse are %v px apart", px)
	}

	const scrolled = `document.querySelector(".held pre").scrollTop`
	b.eval(scrolled + " = 300")
	b.hold(shop, "pay", "another")
	if top := b.eval(scrolled); top != "300" {
		t.Error("the long argument has scrolled to", top)
	}

	// The focus goes to the next call and not to its Approve, and then to where the calls were.
	for _, want := range []string{"another", "No call is waiting"} {
		b.eval(`document.querySelector(".held [value=refuse]").focus()`)
		b.keys("\r")
		b.await("article:focus, #held:focus", want)
		b.idle()
	}
}

func TestInteropConfirmingARollbackReleasesTheCallsThatWait(t *testing.T) {
	policy, bus := blocklist(t, "peek"), freeAddress(t)
	s := startServe(t, "--candidate", policy, "--nats-listen", bus)
	s.startFor(policy, "--hold-timeout", "1h")
	for range 3 {
		s.rollout("promote", "--force", "a test")
	}
	s.send(sessionsOf("peek", 0, 200))
	b := openTab(t, s.console("view=rollout"))
	b.fill("#who", "Ann")
	b.await("#stage", "are held for a person until")
	b.wantFit("rollout-unconfirmed", wide, phone)
	shop := openShop(t, true, "--rollout", "--nats", bus)
	b.open(s.console("view=held"))
	denied := b.hold(shop, "peek", "only-denied")
	b.hold(shop, "pay", "high-risk")

	b.open(s.console("view=rollout"))
	b.click("#confirm-rollback")
	b.confirm("peek is fine")
	if got := <-denied; got != "only-denied" {
		t.Error("the call gave", got)
	}
	b.open(s.console("view=held"))
	b.await("#decided", "it ran when the rollback was confirmed")
	b.await("#held", "high-risk")
}
