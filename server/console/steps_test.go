package console

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/server/webguard"
)

// startForm is the form of the rollout page, filled in, with further names and values in turn.
func (b *browser) startForm(typed ...string) url.Values {
	page := b.open("?view=rollout")
	return page.form("start-rollout", append([]string{
		"policy", page.all(`<option value="([^"]+)"`)[0], "who", "Ann", "why", "a test",
		"canary-tools", "get_*, read_file", "canary-percent", "10", "high-risk", "issue_refund",
	}, typed...)...)
}

func TestEveryStepHasAName(t *testing.T) {
	h := served(t, checked(t, traffic(), draft))
	b := browse(t, h, webguard.Guard{})
	b.open("?view=held").has(`id="who"`)
	b.refused("rollout", b.startForm("who", " ")).has("give your name")
	b.refused("decide", url.Values{"id": {"abc"}, "answer": {"approve"}}).has("give your name")
	b.do("rollout", b.startForm())
	b.open("?view=rollout").has("Ann (unverified)")

	b = browse(t, h, webguard.Guard{Token: "secret"})
	b.answer(http.StatusUnauthorized, http.MethodPost, "/signin", url.Values{"token": {"secret"}, "name": {" "}}).
		has("Give your name")

	// Whoever has signed in cannot pass for another.
	b = signedIn(t, h, webguard.Approver)
	b.do("rollout", b.open("?view=rollout").lacks(`id="who"`).form("rollback", "why", "a test", "who", "Bob"))
	b.open("?view=rollout").lacks("Bob")
}

func TestTheConsoleStartsOnlyWhatItsPageOffered(t *testing.T) {
	h := served(t, checked(t, traffic(), draft))
	b := browse(t, h, webguard.Guard{})
	b.refused("rollout", b.startForm("policy", testkit.File(t, "other.yaml", draft)))
	b.refused("rollout", b.startForm("canary-percent", "NaN"))
	stale := b.startForm("agents", "billing")

	operator := rollout.Operator{Author: rollout.Author{Who: "test"}}
	_, err := operator.Start(t.Context(), h.Live.Rollouts, rollout.Proposal{
		Policy: testkit.File(t, "draft.yaml", draft), Agents: []string{"billing"}, HoldTimeout: time.Hour,
		Thresholds:  testkit.File(t, "own.yaml", "checks: [{metric: tool_error_rate, max: 1%}]"),
		CanaryTools: []string{"read_file"}, CanaryPercent: 25, HighRisk: []string{"drop"},
	})
	testkit.OK(t, err)
	b.refused("rollout", stale).has("changed")
	b.refused("rollout", b.startForm("agents", "bill*")).has("overlap")

	b.do("rollout", b.startForm("agents", "billing"))
	state, err := h.Live.Rollouts.Named("billing").State(t.Context())
	testkit.OK(t, err)
	if state.Policy.Name != "next" || state.Limits.Name == "rollback" || state.HoldTimeout != time.Hour {
		t.Errorf("the rollout has %s, %s and %v", state.Policy.Name, state.Limits.Name, state.HoldTimeout)
	}
}

func TestAStepMovesOnlyTheRolloutThatIsShown(t *testing.T) {
	b := browse(t, served(t, checked(t, traffic(), draft)), webguard.Guard{})
	b.do("rollout", b.startForm("agents", "<blink>*"))
	b.do("rollout", b.startForm("agents", "billing"))
	billing := b.open("?view=rollout&rollout=billing").lacks("<blink")
	b.do("rollout", billing.form("rollback", "who", "Ann", "why", "refunds fail"))
	b.open("?view=rollout&rollout=billing").has(`id="holding"`, "refunds fail")
	b.open("?view=rollout&rollout=%3Cblink%3E*").lacks(`id="holding"`, "refunds fail", "<blink")
}

func TestTheConsoleStartsATeamWithItsOwnLimitsAndEndsIt(t *testing.T) {
	h := served(t, checked(t, traffic(), draft))
	b := browse(t, h, webguard.Guard{})
	b.refused("rollout", b.startForm("agents", "billing", "hold-minutes", "0")).has("at least 1")
	b.refused("rollout", b.startForm("agents", "billing", "thresholds", "checks: [{metric: nonsense, max: 1}]")).
		has("nonsense")
	b.do("rollout", b.startForm("agents", "billing", "name", "money", "hold-minutes", "5",
		"thresholds", "checks: [{metric: tool_error_rate, max: 1%}]"))
	state, err := h.Live.Rollouts.Named("money").State(t.Context())
	testkit.OK(t, err)
	if state.Limits.Name != "typed in the console" || state.HoldTimeout != 5*time.Minute {
		t.Errorf("the rollout has %s and %v", state.Limits.Name, state.HoldTimeout)
	}

	b.do("rollout", b.open("?view=rollout&rollout=money").form("end-rollout", "who", "Ann", "why", "mistyped"))
	b.open("?view=rollout").has("mistyped").lacks(`id="end-rollout"`)
}
