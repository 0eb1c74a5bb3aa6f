package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

func originPolicies(t *testing.T) (policies []*policy.Policy) {
	for _, name := range []string{"rule.yaml", "cel.yaml", "p.rego"} {
		p, err := policy.Parse(name, vouching[name])
		testkit.OK(t, err)
		policies = append(policies, p)
	}
	return policies
}

func replayAll(
	t *testing.T, policies []*policy.Policy, calls []*toolcall.Call, sessions *policy.Sessions,
) (answers []string, err error) {
	replayer := policy.NewReplayer(toolcall.Monitor, policies...)
	err = replayer.Replay(t.Context(), calls, sessions, func(_, _ int, a policy.Answer) {
		answers = append(answers, fmt.Sprint(
			describe(a.Monitor), a.Monitor.MatchedRules, describe(a.Enforce), a.Enforce.MatchedRules))
	})
	return answers, err
}

func TestShelvedSessionsDecideAsThoseInMemoryDo(t *testing.T) {
	policies := append(originPolicies(t), parse(t, `{scope: global, rules: [
		{type: cel, deny_if: 'session.calls.exists(c, c.tool == "get_blocked")'},
		{type: cost_limit, max_per_session: 0.05}]}`), parse(t, "budget_limit: 0.006"))
	kinds := sessionOf(t, inField, inText, `"tool": "get_contact"`, strings.Replace(inField, "contact", "blocked", 1))
	testkit.Property(t, func(r *rapid.T) {
		var calls []*toolcall.Call
		for n := range 40 {
			call := rapid.SampledFrom(kinds).Draw(r, "call")
			call.ID = fmt.Sprint(n)
			call.Session = rapid.SampledFrom([]string{"a", "b", "c", "d", "e", ""}).Draw(r, "session")
			calls = append(calls, &call)
		}
		want, err := replayAll(t, policies, calls, new(policy.Sessions))
		testkit.OK(t, err)

		var shelved policy.Sessions
		shelved.Shelve(t.TempDir(), rapid.IntRange(1, 2000).Draw(r, "turn"))
		defer shelved.Close()
		got, err := replayAll(t, policies, calls, &shelved)
		testkit.OK(t, err)
		if !slices.Equal(got, want) {
			r.Fatalf("with a shelf: %q\nwithout: %q", got, want)
		}
	})
}

func TestIdleSessionsLeaveMemoryAndNoFile(t *testing.T) {
	const sessions, resultBytes = 1000, 100_000
	result := toolcall.Text(strings.Repeat("x", resultBytes))
	var calls []*toolcall.Call
	for n := range sessions {
		calls = append(calls, &toolcall.Call{Session: fmt.Sprint(n), Tool: "get_page", Arguments: "{}", Result: result})
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	dir, policies, before := t.TempDir(), originPolicies(t)[:1], heap()
	var shelved policy.Sessions
	shelved.Shelve(dir, 1<<20)
	defer shelved.Close()
	_, err := replayAll(t, policies, calls, &shelved)
	testkit.OK(t, err)
	if held := heap() - before; held > sessions*resultBytes/4 {
		t.Errorf("%d bytes are held", held)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the folder holds %v", left)
	}

	var homeless policy.Sessions
	homeless.Shelve(filepath.Join(dir, "missing"), 1<<20)
	if _, err := replayAll(t, policies, calls, &homeless); err == nil {
		t.Error("a shelf that cannot be written gave no error")
	}
}
