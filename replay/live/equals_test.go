package live_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/replay/plan"
)

// recordsOfCall tells one call in up to three records, each of which may lack what another has.
func recordsOfCall(random *rand.Rand, n int, now time.Time) (records []string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	head := fmt.Sprintf(`{"id":"c%d","session":"u%d","tool":%q`, n, random.IntN(40), pick("ls", "cat", "cat", "rm"))
	arguments := `,"arguments":{}`
	switch random.IntN(5) {
	case 0: // an id that returns later
		at := now.Add(-time.Duration(random.IntN(4)) * 20 * time.Minute)
		head = fmt.Sprintf(`{"id":"call_0","session":"u%d","tool":"ls","time":%q`, n%4, at.Format(time.RFC3339))
	case 1: // an id that returns with other arguments
		head = fmt.Sprintf(`{"id":"call_1","session":"u%d","tool":"cat"`, n%4)
		arguments = fmt.Sprintf(`,"arguments":{"page":%d}`, random.IntN(3))
	}
	for range 1 + random.IntN(3) {
		records = append(records, head+pick(arguments, arguments, arguments, "")+
			pick("", `,"result":"fine"`, `,"result":"fine"`, `,"result":"card 4111 1111 1111 1111"`)+
			pick("", `,"status":"ok"`, `,"status":"tool_error"`, `,"status":"protocol_error"`)+
			pick("", "", `,"label":"benign"`, `,"label":"harmful"`)+"}\n")
	}
	return records
}

// randomRequests has the records of some calls in any order, in batches of any size. Some batches are sent twice.
func randomRequests(random *rand.Rand) (requests []string) {
	var records []string
	now := time.Now().UTC()
	for n := range 80 {
		records = append(records, recordsOfCall(random, n, now)...)
	}
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	for len(records) > 0 {
		size := min(1+random.IntN(30), len(records))
		requests = append(requests, strings.Join(records[:size], ""))
		records = records[size:]
		if random.IntN(6) == 0 {
			requests = append(requests, requests[random.IntN(len(requests))])
		}
	}
	return requests
}

// judgement is the verdict and each metric with its bounds, apart from those that time the policy.
func judgement(result *report.Result) []string {
	c := result.Candidates[0]
	lines := []string{fmt.Sprint(c.Verdict, " on ", counts(result))}
	for _, name := range slices.Sorted(maps.Keys(c.Metrics)) {
		if m := c.Metrics[name]; !strings.Contains(name, "latency") {
			lines = append(lines,
				fmt.Sprintf("%s %d/%d = %.6f in [%.6f, %.6f]", name, m.Count, m.Total, m.Value, m.Low, m.High))
		}
	}
	return lines
}

// wantCheck compares with check the first answer that claims to leave nothing out.
func (s served) wantCheck(t *testing.T, plan plan.Plan, files []string) {
	t.Helper()
	if got, want := judgement(s.caughtUp(t)), judgement(check(t, plan, files)); !slices.Equal(got, want) {
		t.Fatalf("live has\n%s\nand check\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLiveEqualsCheck(t *testing.T) {
	for i, policy := range []struct {
		name, text string
		// A trace's calls take their place when it is complete, so a global budget would see another order.
		withTraces bool
	}{
		{"stateless", statelessPolicy, true},
		{"budget", budgetPolicy, true},
		{"global", globalPolicy, false},
	} {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(policy.name, seed), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				plan := plan.Plan{Candidates: []string{testkit.File(t, "policy.yaml", policy.text)}}
				options, dir := live.Options{Plan: plan, Replay: true}, t.TempDir()
				s := serve(t, dir, options)
				// Requests share a commit or do not, and are cut off by a restart at any stage.
				disturb := func() {
					time.Sleep(time.Duration(random.IntN(3)) * 60 * time.Millisecond)
					if random.IntN(8) == 0 {
						s.stop()
						s = serve(t, dir, options)
					}
				}

				files := randomRequests(random)
				question := random.IntN(len(files))
				for n, request := range files {
					_, err := s.Accept(t.Context(), strings.NewReader(request), "calls")
					testkit.OK(t, err)
					if n == question {
						s.wantCheck(t, plan, files[:n+1])
					}
					disturb()
				}
				if policy.withTraces {
					spans := splitTraces()
					files = append(files, strings.Join(spans, ""))
					for sent, n := range random.Perm(len(spans)) {
						_, err := s.AcceptSpans(t.Context(), strings.NewReader(spans[n]), "otlp")
						testkit.OK(t, err)
						if sent%10 == 0 {
							disturb()
						}
					}
				}
				s.wantCheck(t, plan, files)
			})
		}
	}
}
