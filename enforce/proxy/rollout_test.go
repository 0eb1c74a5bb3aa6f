package proxy

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
)

// rolledBackUnconfirmed stands for the rolled-back stage while it holds denied calls.
const rolledBackUnconfirmed = "unconfirmed"

// rolling is a proxy that follows a rollout, and a way to move that to a stage.
func rolling(t *testing.T, candidate, approved string) (*recording, func(stage string)) {
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(func() { bus.Close() })
	_, err = bus.CreateLive(t.Context(), 1<<20)
	testkit.OK(t, err)
	states, err := rollout.Open(t.Context(), bus)
	testkit.OK(t, err)
	follower, err := states.Follow(t.Context(), func(string, ...any) {})
	testkit.OK(t, err)
	pack := func(text string) *rollout.Policy {
		if text == "" {
			return nil
		}
		parsed, err := policy.Parse("p.yaml", text)
		testkit.OK(t, err)
		return &rollout.Policy{Name: parsed.Name(), Digest: parsed.Digest(), Source: text}
	}
	return record(t, Options{Rollout: follower}), func(stage string) {
		unconfirmed := stage == rolledBackUnconfirmed
		if unconfirmed {
			stage = rollout.RolledBack
		}
		_, err := states.Change(t.Context(), rollout.Author{Who: "test"}, func(s *rollout.State) error {
			s.Stage, s.Terms = stage, rollout.Terms{
				Policy: pack(candidate), Approved: pack(approved), CanaryTools: []string{"read"}, CanaryShare: 0.5,
			}
			s.HoldsDenied = unconfirmed
			return nil
		})
		testkit.OK(t, err)
		eventually(t, "the proxy follows", func() bool {
			return follower.Plan().Stage == stage && follower.Plan().HoldsDenied == unconfirmed
		})
	}
}

func TestAChangeOfPolicyResetsNoBudget(t *testing.T) {
	const budget = "{scope: session, cost_per_call: 1, budget_limit: %d}"
	r, enter := rolling(t, fmt.Sprintf(budget, 3), fmt.Sprintf(budget, 4))
	l := newLink("stdio", "s")
	for _, stage := range []string{rollout.Monitor, rollout.Enforce, rollout.RolledBack} {
		enter(stage)
		for range 2 {
			r.fromClient(l, nil, message{text: callLine(1, "t", "")})
			r.fromServer(l, message{text: resultLine(1, "r", "")})
		}
	}
	r.expect("status", `["ok"]`, `["ok"]`, `["ok"]`, `["blocked"]`, `["ok"]`, `["blocked"]`)
}

func TestAConversationIsInOneCohort(t *testing.T) {
	r, enter := rolling(t, "rules: []", "")
	enter(rollout.Canary)
	l := newLink("http", "")
	for n := range 40 {
		r.fromClient(l, nil, message{text: callLine(1, "ask", "")})
		r.fromServer(l, message{
			text: resultLine(1, "r", fmt.Sprintf(`,"_meta":{"ai.ag2/conversation":"handle-%d"}`, n)),
		})
		r.fromClient(l, nil, message{
			text: callLine(2, "ask", fmt.Sprintf(`,"arguments":{"conversation":"handle-%d"}`, n)),
		})
		r.fromServer(l, message{text: resultLine(2, "r", "")})
	}
	testkit.OK(t, r.Close())
	text, err := os.ReadFile(r.path)
	testkit.OK(t, err)
	places := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if gjson.Get(line, "live.cohort").Str != "" {
			places[gjson.Get(line, "[session,live.cohort]").Raw] = true
		}
	}
	if len(places) != 40 {
		t.Errorf("40 conversations take %d places", len(places))
	}
}

func TestAnUnreadableAnswerIsPassedOnOrReplaced(t *testing.T) {
	r, enter := rolling(t, "rules: [{type: output_scan}]", "")
	l, unreadable := newLink("stdio",
		"s"), func(id int) message { return message{text: resultLine(id, "r", `,"n":NaN`)} }
	enter(rollout.Canary)
	r.fromClient(l, nil, message{text: callLine(1, "not-in-the-canary", "")})
	if instead, replaced := r.fromServer(l, unreadable(1)); replaced {
		t.Errorf("a monitored call got %q", instead)
	}
	enter(rollout.Enforce)
	r.fromClient(l, nil, message{text: callLine(2, "read", "")})
	if instead, _ := r.fromServer(l, unreadable(3)); gjson.Get(instead, "[id,error.code]").Raw != "[3,-32000]" {
		t.Errorf("a request beside an enforced call got %q", instead)
	}
	if instead, _ := r.fromServer(l, unreadable(2)); !strings.Contains(instead, "Result withheld") {
		t.Errorf("an enforced call got %q", instead)
	}
	testkit.OK(t, r.Close())
}

func TestAnUnconfirmedRollbackHoldsWhatThePolicyWouldDeny(t *testing.T) {
	const candidate = `{scope: session, rules: [{type: tool_blocklist, blocked: [rm, old]},
		{type: rate_limit, tool: twice, max_calls: 2, window_seconds: 3600, on_exceeded: deny},
		{type: rate_limit, tool: once, max_calls: 1, window_seconds: 3600, max_wait_seconds: 1}]}`
	const blocksOld = "rules: [{type: tool_blocklist, blocked: [old]}]"
	for approved, old := range map[string]string{"": "held", blocksOld: "stopped"} {
		r, enter := rolling(t, candidate, approved)
		l, id := newLink("stdio", "s"), 0
		expect := func(tool, want string) {
			t.Helper()
			id++
			got := "forwarded"
			switch ruled := r.fromClient(l, nil, message{text: callLine(id, tool, "")}); {
			case ruled.stopped:
				got = "stopped"
			case ruled.delayed != nil && ruled.delayed.decision.Held():
				got = "held"
			}
			if got != want {
				t.Errorf("with %q approved, call %d to %s was %s", approved, id, tool, got)
			}
		}
		enter(rollout.Enforce)
		expect("once", "forwarded")
		enter(rolledBackUnconfirmed)
		expect("once", "held")
		expect("twice", "forwarded")
		expect("twice", "forwarded")
		expect("twice", "held")
		expect("read", "forwarded")
		expect("rm", "held")
		expect("old", old)
		enter(rollout.RolledBack)
		expect("rm", "forwarded")
		testkit.OK(t, r.Close())
	}
}

func TestAnUnconfirmedRollbackReleasesNoWithheldResult(t *testing.T) {
	const secret = "AKIAAAAAAAAAAAAAAAAA"
	for _, approved := range []string{"", "rules: []"} {
		r, enter := rolling(t, "rules: [{type: output_scan}]", approved)
		l := newLink("stdio", "s")
		for _, c := range []struct {
			stage, result, more string
			withheld            bool
		}{
			{rolledBackUnconfirmed, secret, "", true},
			{rolledBackUnconfirmed, "unreadable", `,"n":NaN`, true},
			{rolledBackUnconfirmed, "plain", "", false},
			{rollout.RolledBack, secret, "", false},
		} {
			enter(c.stage)
			r.fromClient(l, nil, message{text: callLine(1, "read", "")})
			instead, _ := r.fromServer(l, message{text: resultLine(1, c.result, c.more)})
			if strings.Contains(instead, "Result withheld") != c.withheld {
				t.Errorf("with %q approved, %+v gave %q", approved, c, instead)
			}
		}
		testkit.OK(t, r.Close())
	}
}
