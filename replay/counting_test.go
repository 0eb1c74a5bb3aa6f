package replay

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/run/report"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// mixedTraffic has sessions that overlap, calls without a session, and costs that no float holds exactly.
func mixedTraffic(calls int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for n := range calls {
		session := fmt.Sprint("s", n/4+random.IntN(200))
		if n%50 == 0 {
			session = ""
		}
		fmt.Fprintf(&text, `{"id":"c%d","session":%q,"agent":"a%d","tool":%q,"arguments":{},"cost_usd":%.4f,`,
			n, session, n%3, []string{"read", "write", "list", "drop"}[random.IntN(40)/13], random.Float64())
		fmt.Fprintf(&text, `"time":%d,"label":%q,"status":%q,"task_success":%t}`+"\n", 1_790_000_000+n,
			[]string{"", "benign", "harmful"}[random.IntN(3)], []string{"ok", "tool_error"}[random.IntN(9)/8], n%7 > 0)
	}
	return text.String()
}

// A check counts its calls as they pass. Any later report reads them back.
func TestCountingAlongGivesWhatReadingBackDoes(t *testing.T) {
	const policy = "rules:\n- {type: tool_blocklist, blocked: [drop]}\n- {type: cost_limit, max_per_session: 0.01}\n"
	long := mixedTraffic(50_000)
	for name, c := range map[string]struct {
		traffic, policy string
		counted         bool
	}{
		"sessions that end":            {long, policy, true},
		"one order for all":            {mixedTraffic(3000), "scope: global\n" + policy, true},
		"a session that goes on later": {long + `{"session":"s150","tool":"drop","arguments":{}}`, policy, false},
	} {
		t.Run(name, func(t *testing.T) {
			folder, err := evaluate.Open(t.Context(), t.TempDir(), "test")
			testkit.OK(t, err)
			defer folder.Close()
			plan := run.Plan{Mode: "monitor", Candidates: []string{testkit.File(t, "policy.yaml", c.policy)}}
			r, err := plan.Run()
			testkit.OK(t, err)
			one := &check{run: r}
			testkit.OK(t, NewPipeline(folder, stream.Config{}).connect(t.Context(), func(to connection) error {
				one.connection = to
				return one.replay(t.Context(), capture.FromReader(strings.NewReader(c.traffic)))
			}))
			if gaveUp := one.counter.(interface{ GaveUp() bool }).GaveUp(); gaveUp == c.counted {
				t.Errorf("the counter gave up: %t", gaveUp)
			}

			counted, err := folder.ResultOf(t.Context(), r, one.counter, false)
			testkit.OK(t, err)
			readBack, err := folder.Evaluate(t.Context(), r, report.Options{})
			testkit.OK(t, err)
			got, _ := json.MarshalIndent(counted, "", "")
			want, _ := json.MarshalIndent(readBack, "", "")
			wantLines := strings.Split(string(want), "\n")
			for i, line := range strings.Split(string(got), "\n") {
				if line != wantLines[i] {
					t.Fatalf("got %s, want %s, after %v", line, wantLines[i], wantLines[max(0, i-8):i])
				}
			}
		})
	}
}
