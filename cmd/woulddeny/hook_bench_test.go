package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/enforce/hooks"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// BenchmarkHooks offers an enforcing serve 2,000 calls a second (BENCH_RATE) for 30 seconds (BENCH_SECONDS), and times
// the answers. Under the budget, the policy keeps each session's state.
func BenchmarkHooks(b *testing.B) {
	const checks = `{type: pii_block}, {type: secret_detection},
		{type: arg_validation, tool: Bash, constraints: {command: {blocked_terms: [curl]}}}`
	b.Run("checks", func(b *testing.B) { benchmarkHooks(b, "rules: ["+checks+"]") })
	b.Run("budget", func(b *testing.B) {
		benchmarkHooks(b, "{scope: session, rules: ["+checks+", {type: cost_limit, max_per_session: 1000}]}")
	})
}

func benchmarkHooks(b *testing.B, rules string) {
	const developers, callsPerSession = 50, 40
	rate := number(b, cmp.Or(os.Getenv("BENCH_RATE"), "2000"))
	calls := rate * number(b, cmp.Or(os.Getenv("BENCH_SECONDS"), "30"))
	policy := testkit.File(b, "p.yaml", rules)
	s := startServe(b, "--candidate", policy, "--nats-listen", freeAddress(b))
	s.enforceOnHooks(policy)

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: developers}}
	took, start := make([]time.Duration, calls), time.Now()
	var working sync.WaitGroup
	for developer := range developers {
		working.Go(func() {
			for n := developer; n < calls; n += developers {
				// The developers' sessions begin at different times.
				session := fmt.Sprint(developer, "-", (n/developers+developer)/callsPerSession)
				event := hookEvent("PreToolUse", session, fmt.Sprintf("toolu_%020d", n), "go test ./shop/...", "")
				time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(rate))))
				sent := time.Now()
				response, err := client.Post("http://"+s.address+"/v1/hooks/claude-code", "", strings.NewReader(event))
				if err != nil {
					b.Error(err)
					return
				}
				answer, _ := io.ReadAll(response.Body)
				response.Body.Close()
				took[n] = time.Since(sent)
				if string(answer) != hooks.Nothing {
					b.Errorf("the answer is %s", answer)
					return
				}
			}
		})
	}
	working.Wait()
	b.ReportMetric(float64(calls)/time.Since(start).Seconds(), "calls/s")
	slices.Sort(took)
	for _, percent := range []int{50, 90, 99} {
		b.ReportMetric(took[calls*percent/100].Seconds()*1000, fmt.Sprintf("p%d-ms", percent))
	}
	b.ReportMetric(0, "ns/op")
	if !b.Failed() { // each answered call is recorded, with a decision that the replay repeats
		s.await("/v1/report", "candidates.0.metrics.parity_mismatch_rate.[count,total]", fmt.Sprintf("[0,%d]", calls))
	}
}
