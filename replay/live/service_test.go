package live_test

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/thresholds"
)

// enoughForGo is a number of allowed sessions on which the default thresholds give go.
const enoughForGo = 400

// judging has a service decide calls itself, by one policy.
func judging(t *testing.T, policy string) live.Options {
	return live.Options{Plan: plan.Plan{Candidates: []string{testkit.File(t, "policy.yaml", policy)}}, Replay: true}
}

// calls has one call in each of count sessions. The same arguments give the same calls.
func calls(agent, tool string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, `{"id":"c","session":"%s-%s-%d","agent":%[1]q,"tool":%[2]q,`+
			`"arguments":{},"result":"fine","status":"ok"}`+"\n", agent, tool, n)
	}
	return text.String()
}

func (s served) send(t *testing.T, lines string) {
	t.Helper()
	_, err := s.Accept(t.Context(), strings.NewReader(lines), "calls")
	testkit.OK(t, err)
}

// want checks the first verdict that claims to leave nothing out.
func (s served) want(t *testing.T, denied, total int) *report.Result {
	t.Helper()
	result := s.caughtUp(t)
	wantDenials(t, result, denied, total)
	return result
}

func wantDenials(t *testing.T, result *report.Result, denied, total int) {
	t.Helper()
	rate := result.Candidates[0].Metrics["denial_rate"]
	if rate.Count != denied || rate.Total != total {
		t.Fatalf("%v of %v calls are denied, want %d of %d", rate.Count, rate.Total, denied, total)
	}
}

func wantGo(t *testing.T, result *report.Result, want bool) {
	t.Helper()
	if got := result.Verdict == thresholds.Go; got != want {
		t.Fatalf("the verdict is %s, with the blockers %q", result.Verdict, result.Candidates[0].Blockers)
	}
}

func (s served) ofAgent(t *testing.T, agent string) (result *report.Result) {
	t.Helper()
	eventually(t, "the agent's calls are counted", func() bool {
		result, _ = s.CoveringAgent(t.Context(), agent)
		return result != nil && !isBehind(result)
	})
	return result
}

func TestAcknowledgedCallsSurviveARestart(t *testing.T) {
	t.Parallel()
	options, dir := judging(t, statelessPolicy), t.TempDir()
	options.Replay = false // nobody decides them
	s := serve(t, dir, options)
	first := s.Current().ID
	s.send(t, calls("a", "ls", 7)+calls("a", "rm", 3))
	s.stop()

	options.Replay = true
	s = serve(t, dir, options)
	if result := s.want(t, 3, 10); result.Run != first {
		t.Errorf("run %s has taken over from %s", result.Run, first)
	}
	s.send(t, calls("a", "rm", 4)) // three are a sender's retries
	s.want(t, 4, 11)
}

func TestALateRecordHasItsCallDecidedAgain(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), judging(t, "rules: [{type: pii_block}]"))
	const call = `{"id":"c","session":"s","tool":"pay"`
	s.send(t, call+"}")
	if result := s.caughtUp(t); result.Candidates[0].Metrics["denial_rate"].Count != 0 {
		t.Fatal("a call without arguments is denied")
	}
	s.send(t, call+`,"arguments":{"card":"4111 1111 1111 1111"}}`)
	s.want(t, 1, 1)
}

func TestLossesRuleOutGo(t *testing.T) {
	for name, line := range map[string]string{"dropped": `{"dropped":50}`, "rejected": `{"id":"no tool"}`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, dir := judging(t, statelessPolicy), t.TempDir()
			s := serve(t, dir, options)
			s.send(t, calls("a", "ls", enoughForGo))
			wantGo(t, s.caughtUp(t), true)

			s.send(t, strings.Repeat(line+"\n", 50))
			wantGo(t, s.want(t, 0, enoughForGo), false)
			wantGo(t, s.ofAgent(t, "a"), false) // nobody knows whose calls are missing
			s.stop()
			wantGo(t, serve(t, dir, options).want(t, 0, enoughForGo), false)
		})
	}
}

func TestUndecidedCallsRuleOutGo(t *testing.T) {
	t.Parallel()
	options, dir := judging(t, statelessPolicy), t.TempDir()
	s := serve(t, dir, options)
	s.send(t, calls("a", "ls", enoughForGo))
	wantGo(t, s.caughtUp(t), true)
	s.stop()

	options.Replay = false
	s = serve(t, dir, options)
	s.send(t, calls("a", "cat", 1))
	eventually(t, "there is a verdict", func() bool { return s.Latest() != nil })
	wantGo(t, s.Covering(t.Context()), false)
}

func TestAnAgentIsJudgedOnItsOwnCalls(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), judging(t, statelessPolicy))
	s.send(t, calls("reader", "ls", enoughForGo)+calls("cleaner", "rm", 100))
	wantGo(t, s.want(t, 100, enoughForGo+100), false)

	reader := s.ofAgent(t, "reader")
	wantDenials(t, reader, 0, enoughForGo)
	wantGo(t, reader, true)
	wantDenials(t, s.ofAgent(t, "cleaner"), 100, 100)
	wantGo(t, s.ofAgent(t, "read*"), false) // a name is no pattern

	s.send(t, calls("reader", "rm", 1))
	wantDenials(t, s.ofAgent(t, "reader"), 1, enoughForGo+1)
}

func TestAPolicyEditStartsANewRunOnTheSameCalls(t *testing.T) {
	t.Parallel()
	options := judging(t, statelessPolicy)
	s := serve(t, t.TempDir(), options)
	s.send(t, calls("a", "ls", enoughForGo))
	before := s.caughtUp(t)
	wantGo(t, before, true)

	// The file changes at one stroke, since the service may read it at any time.
	edited := testkit.File(t, "edited.yaml", "rules: [{type: tool_blocklist, blocked: [ls]}]")
	testkit.OK(t, os.Rename(edited, options.Plan.Candidates[0]))
	if result := s.Covering(t.Context()); result != nil {
		wantGo(t, result, false)
	}
	eventually(t, "a new run has started", func() bool { return s.Current().ID != before.Run })
	s.want(t, enoughForGo, enoughForGo)
}

func TestCallsThatWereOnlyRecordedAreJudgedLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, live.Options{})
	s.send(t, calls("a", "rm", 5))
	if result := s.Covering(t.Context()); result != nil {
		t.Errorf("without a candidate the verdict is %s", result.Verdict)
	}
	s.stop()
	serve(t, dir, judging(t, statelessPolicy)).want(t, 5, 5)
}

func TestRetentionDeletesCallsPastTheirAge(t *testing.T) {
	t.Parallel()
	options, dir := judging(t, statelessPolicy), t.TempDir()
	options.Retain = time.Hour
	s := serve(t, dir, options)
	s.send(t, calls("a", "rm", 5))
	s.want(t, 5, 5)
	s.stop()
	s = serve(t, dir, options) // each start applies retention
	s.want(t, 5, 5)
	s.stop()

	options.Retain = time.Millisecond
	s = serve(t, dir, options)
	eventually(t, "the calls are deleted", func() bool {
		count, err := store.Get(t.Context(), s.folder.Folder, func(db *store.Store) (int64, error) {
			return db.CountTraffic(0, math.MaxInt64)
		})
		testkit.OK(t, err)
		return count == 0
	})
	s.stop()
	options.Retain = time.Hour
	s = serve(t, dir, options)
	s.send(t, calls("a", "ls", 2))
	s.want(t, 0, 2)
}
