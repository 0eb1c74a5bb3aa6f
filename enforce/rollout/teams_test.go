package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

var forcing = Operator{Author: Author{Who: "test"}, Force: "a test"}

func startTeam(t *testing.T, store *Store, name string, agents ...string) (State, error) {
	return forcing.Start(t.Context(), store, Proposal{
		Name: name, Agents: agents, Thresholds: "rollback",
		Policy:      testkit.File(t, "team.yaml", "rules: [{type: tool_blocklist, blocked: [drop]}]"),
		CanaryTools: []string{"read"}, CanaryPercent: 25, HighRisk: []string{"pay"},
	})
}

func TestWhichRolloutAStartMeans(t *testing.T) {
	teams := []team{
		{Name: "support", Agents: []string{"support-*", "triage"}},
		{Name: "money", Agents: []string{"bill*"}, Ended: true},
	}
	for _, c := range []struct{ name, agents, want, refusal string }{
		{"", "", "", ""},
		{"default", "", "", ""},
		{"support", "", "support", ""},
		{"", "triage support-*", "support", ""},
		{"", "billing pay-*", "billing,pay-*", ""},
		{"money", "billing", "money", ""},
		{"", "support-eu", "", "may overlap"},
		{"", "*-eu", "", "may overlap"},
		{"other", "triage support-*", "", "may overlap"},
		{"support", "billing", "", "is for agents support-*, triage"},
		{"money", "", "", "no rollout is called"},
		{"default", "billing", "", "another --name"},
		{"", "default", "", "default is taken"},
	} {
		got, err := teamFor(teams, c.name, strings.Fields(c.agents))
		if got.Name != c.want || (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%+v: got %q, %v", c, got.Name, err)
		}
	}
}

func TestACallGetsTheOrdersOfItsAgentsRollout(t *testing.T) {
	store, ctx := openStore(t), t.Context()
	advance(t, store, Enforce)
	_, err := startTeam(t, store, "support", "support-*")
	testkit.OK(t, err)
	_, err = store.Change(ctx, forcing.Author, func(s *State) error { return s.Freeze("support-us") })
	testkit.OK(t, err)
	follower, err := store.Follow(ctx, func(string, ...any) {})
	testkit.OK(t, err)
	orders := func(agent string) Orders { return follower.Plan().For(&toolcall.Call{Agent: agent, Tool: "pay"}) }
	if o := orders("support-eu"); o.Policy.Name() != "p" || o.Mode != toolcall.Enforce || o.Standby.Name() != "team" {
		t.Errorf("a team must keep the policy that was enforced on it, and has %+v", o)
	}
	if !orders("support-us").Frozen || orders("support-eu").Frozen {
		t.Error("a freeze must reach a team's agent, and no other")
	}

	_, err = store.Named("support").Change(ctx, forcing.Author, (*State).RollBack)
	testkit.OK(t, err)
	follower, err = store.Follow(ctx, func(string, ...any) {})
	testkit.OK(t, err)
	if !orders("support-eu").Hold || orders("billing").Hold || orders("").Mode != toolcall.Enforce {
		t.Error("the rollback is not the team's alone")
	}
}

func TestAFollowersOwnChangeIsInForceAtOnce(t *testing.T) {
	store, ctx := openStore(t), t.Context()
	advance(t, store, Enforce)
	follower, err := store.Follow(ctx, func(string, ...any) {})
	testkit.OK(t, err)
	_, err = startTeam(t, follower.Store, "support", "support-*")
	testkit.OK(t, err)
	_, err = follower.Named("support").Change(ctx, forcing.Author, (*State).RollBack)
	testkit.OK(t, err)
	if !follower.Plan().For(&toolcall.Call{Agent: "support-eu", Tool: "pay"}).Hold {
		t.Error("the rollback waits for the next poll")
	}
}

func TestATeamCannotLeaveACanary(t *testing.T) {
	store := openStore(t)
	advance(t, store, Canary)
	if _, err := startTeam(t, store, "", "billing"); err == nil {
		t.Error("it left")
	}
	if teams, _, err := store.teams(t.Context()); err != nil || len(teams) > 0 {
		t.Errorf("the refused start left %v, %v", teams, err)
	}
}

func TestAnEndedTeamFollowsTheDefaultRollout(t *testing.T) {
	store, ctx := openStore(t), t.Context()
	advance(t, store, Enforce)
	_, err := startTeam(t, store, "support", "support-*")
	testkit.OK(t, err)
	_, err = Operator{Author: forcing.Author}.End(ctx, store, "support")
	testkit.OK(t, err)

	follower, err := store.Follow(ctx, func(string, ...any) {})
	testkit.OK(t, err)
	o := follower.Plan().For(&toolcall.Call{Agent: "support-eu", Tool: "pay"})
	if o.Policy.Name() != "p" || o.Mode != toolcall.Enforce || o.Standby != nil {
		t.Errorf("its agents have %+v", o)
	}
	if states, err := store.States(ctx); err != nil || len(states) != 1 || !states[0].Everyone() {
		t.Errorf("the rollouts are %+v, %v", states, err)
	}
	for _, name := range []string{"support", Default, "nobody"} {
		if _, err := forcing.End(ctx, store, name); err == nil {
			t.Errorf("%s was ended", name)
		}
	}
	if state, err := startTeam(t, store, "support", "support-eu"); err != nil || state.Stage != Observe {
		t.Errorf("the name and the agents are not free again: %v", err)
	}
}

func TestAnEndThatChangesWhatIsEnforcedTakesForce(t *testing.T) {
	store, ctx := openStore(t), t.Context()
	_, err := startTeam(t, store, "support", "support-*")
	testkit.OK(t, err)
	for range 3 {
		_, err = forcing.Promote(ctx, store.Named("support"))
		testkit.OK(t, err)
	}
	_, err = Operator{Author: forcing.Author}.End(ctx, store, "support")
	if !strings.Contains(fmt.Sprint(err), "They lose the policy team") {
		t.Fatalf("want a refusal, got %v", err)
	}
	state, err := forcing.End(ctx, store, "support")
	if err != nil || !strings.Contains(state.Last.Caveat, "They lose the policy team") {
		t.Errorf("the history says %q, %v", state.Last.Caveat, err)
	}
}

func TestATeamCannotJoinACanary(t *testing.T) {
	store := openStore(t)
	_, err := startTeam(t, store, "support", "support-*")
	testkit.OK(t, err)
	advance(t, store, Canary)
	if _, err := forcing.End(t.Context(), store, "support"); !strings.Contains(fmt.Sprint(err), "canary") {
		t.Errorf("want a refusal, got %v", err)
	}
}
