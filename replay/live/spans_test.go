package live_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/replay/plan"
)

// splitTraces has one span in each request. Six traces share two sessions, which only their roots name, and each of
// their calls is seen by a framework and by its MCP client.
func splitTraces() (requests []string) {
	add := func(trace, id int, parent, name, attribute, value string) {
		requests = append(requests, fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[`+
			`{"traceId":"%032x","spanId":"%016x","parentSpanId":%q,"name":%q,`+
			`"attributes":[{"key":%q,"value":{"stringValue":%q}}]}]}]}]}`+"\n",
			trace, id, parent, name, attribute, value))
	}
	for trace := 1; trace <= 6; trace++ {
		add(trace, 1, "", "agent", "gen_ai.conversation.id", fmt.Sprint("s", trace%2))
		for id := 2; id < 10; id += 2 {
			add(trace, id, fmt.Sprintf("%016x", 1), "execute_tool ls", "gen_ai.tool.call.arguments", "{}")
			add(trace, id+1, fmt.Sprintf("%016x", id), "tools/call ls", "gen_ai.tool.call.result", "fine")
		}
	}
	return requests
}

func TestSplitTracesGiveChecksVerdictAcrossRestarts(t *testing.T) {
	t.Parallel()
	plan := plan.Plan{Candidates: []string{testkit.File(t, "policy.yaml", budgetPolicy)}}
	traffic, dir := splitTraces(), t.TempDir()
	want := counts(check(t, plan, []string{strings.Join(traffic, "")}))

	options := live.Options{Plan: plan, Replay: true}
	s := serve(t, dir, options)
	for sent, i := range rand.New(rand.NewPCG(1, 14)).Perm(len(traffic)) {
		_, err := s.AcceptSpans(t.Context(), strings.NewReader(traffic[i]), "otlp")
		testkit.OK(t, err)
		if sent%20 == 19 {
			s.stop()
			s = serve(t, dir, options)
		}
	}
	for deadline := time.Now().Add(time.Minute); counts(s.Latest()) != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("live has\n%s\nand check\n%s\n%v", counts(s.Latest()), want, s.Troubles())
		}
	}
}
