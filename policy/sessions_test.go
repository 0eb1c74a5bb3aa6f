package policy_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	oneCallEach    = "budget_limit: 0.002"
	oneCallInAll   = "{scope: global, budget_limit: 0.002}"
	oneCallAMinute = "rules: [{type: rate_limit, max_calls: 1, window_seconds: 60, on_exceeded: deny}]"
)

func parse(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("p.yaml", text)
	testkit.OK(t, err)
	return p
}

func denies(e *policy.Enforcer, session string) bool {
	decision, _ := e.Before(&toolcall.Call{Tool: "t", Session: session})
	return decision.Denied()
}

func TestForgetDropsOnlyIdleSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := parse(t, oneCallEach).NewEnforcer(toolcall.Enforce)
		shared := parse(t, oneCallInAll).NewEnforcer(toolcall.Enforce)
		denies(own, "idle")
		denies(shared, "idle")
		time.Sleep(time.Hour)
		denies(own, "busy")
		own.Forget(time.Minute)
		shared.Forget(time.Minute)
		if denies(own, "idle") {
			t.Error("the idle session's budget is still spent")
		}
		if !denies(own, "busy") {
			t.Error("the busy session got a new budget")
		}
		if !denies(shared, "idle") {
			t.Error("the global budget was reset")
		}
	})
}

func TestConcurrentCallsInAnyModeSpendOneBudget(t *testing.T) {
	enforcer := parse(t, oneCallEach).NewLiveEnforcer(toolcall.Monitor)
	var allowed atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		for _, e := range []*policy.Enforcer{enforcer, enforcer.In(toolcall.Enforce)} {
			callers.Go(func() {
				if !denies(e, "s") {
					allowed.Add(1)
				}
			})
		}
	}
	callers.Wait()
	if allowed.Load() != 1 {
		t.Errorf("%d calls were allowed", allowed.Load())
	}
}

func describe(d engine.Decision) string { return fmt.Sprint(d.Action, d.ReasonCodes, d.Wait, d.Cost) }

// The proxy uses an Enforcer and check a Replayer, and a worker restores sessions at any point.
func TestAReplayThatIsSavedAndRestoredDecidesAsEnforcersDo(t *testing.T) {
	const rules = `rules: [{type: rate_limit, max_calls: 2, window_seconds: 10, max_wait_seconds: 4},
		{type: cel, deny_if: 'session.count > 4 && "b" in session.tools'}, {type: cost_limit, max_per_session: 0.02}]`
	policies := []*policy.Policy{parse(t, "{scope: session, "+rules+"}"), parse(t, "{scope: global, "+rules+"}")}
	testkit.Property(t, func(t *rapid.T) {
		var monitoring, enforcing []*policy.Enforcer
		for _, p := range policies {
			monitoring = append(monitoring, p.NewEnforcer(toolcall.Monitor))
			enforcing = append(enforcing, p.NewEnforcer(toolcall.Enforce))
		}
		replayer, sessions := policy.NewReplayer(toolcall.Monitor, policies...), new(policy.Sessions)
		now := time.Unix(1e9, 0)
		for range 30 {
			now = now.Add(time.Duration(rapid.IntRange(0, 5).Draw(t, "gap")) * time.Second)
			call := &toolcall.Call{
				Tool:    rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tool"),
				Session: rapid.SampledFrom([]string{"x", "y", ""}).Draw(t, "session"),
				Time:    now,
			}
			err := replayer.Replay(t.Context(), []*toolcall.Call{call}, sessions, func(_, i int, a policy.Answer) {
				inMonitor, _ := monitoring[i].Before(call)
				inEnforce, _ := enforcing[i].Before(call)
				got := []string{describe(a.Monitor), describe(a.Enforce)}
				if want := []string{describe(inMonitor), describe(inEnforce)}; !slices.Equal(got, want) {
					t.Fatalf("policy %d: replayed %q, enforced %q", i, got, want)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			if rapid.Bool().Draw(t, "restart") {
				sessions = savedAndRestored(t, sessions)
			}
		}
	})
}

func savedAndRestored(t *rapid.T, sessions *policy.Sessions) *policy.Sessions {
	saved, err := sessions.SaveAll()
	if err != nil {
		t.Fatal(err)
	}
	restored := new(policy.Sessions)
	if err := restored.Restore(saved); err != nil {
		t.Fatal(err)
	}
	return restored
}

func TestSessionsRefuseWhatIsNotTheirs(t *testing.T) {
	var sessions policy.Sessions
	if sessions.Restore([]byte("damaged")) == nil {
		t.Error("damaged sessions were restored")
	}
	p, calls := parse(t, oneCallEach), []*toolcall.Call{{Tool: "t", Session: "s"}}
	ignore := func(int, int, policy.Answer) {}
	testkit.OK(t, policy.NewReplayer(toolcall.Monitor, p).Replay(t.Context(), calls, &sessions, ignore))
	if policy.NewReplayer(toolcall.Monitor, p, p).Replay(t.Context(), calls, &sessions, ignore) == nil {
		t.Error("one policy's sessions served two")
	}
}
