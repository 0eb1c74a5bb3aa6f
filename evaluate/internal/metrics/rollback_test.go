package metrics

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

var times = flag.Int("times", 1, "how many times as many runs to simulate")

// watchedRun is a live run whose checks share the risk with each other and with their windows, as in a rollout.
func watchedRun(t testing.TB, checks string) *run.Run {
	limits, err := thresholds.Parse("t", checks)
	testkit.OK(t, err)
	limits.Confidence = stats.Method{Confidence: limits.Confidence}.Split(2 * len(limits.Checks)).Confidence
	limits.Extends = "" // as for a preset
	r := run.New()
	r.Live, r.Thresholds = true, limits
	r.Add(run.NewSubject(run.Baseline, policy.AllowAll()))
	r.Add(run.NewSubject(run.Candidate, policy.AllowAll()))
	return r
}

// A simulation feeds sessions of 1 to 7 calls to the watch on a stage. A fifth of them are in the canary, a twentieth
// of the calls are of the tool "rare", and errors cluster: one session in ten has half of them.
type simulation struct {
	*rand.Rand
	tally           *Tally
	sessions, calls int
}

// errorRates gives the share of calls that fail.
type errorRates func(cohort, tool string) float64

func everywhere(rate float64) errorRates { return func(string, string) float64 { return rate } }

func newSimulation(t *testing.T, r *rand.Rand, limits string) *simulation {
	options := Options{VerdictOnly: true, StageBegan: time.Unix(1, 0)}
	return &simulation{Rand: r, tally: NewTally(watchedRun(t, limits), options)}
}

func (s *simulation) session(rates errorRates) {
	allowed := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}
	cohort, luck := toolcall.Control, 5.0/9
	if s.IntN(5) == 0 {
		cohort = toolcall.Canary
	}
	if s.IntN(10) == 0 {
		luck = 5
	}
	s.sessions++
	for range 1 + s.IntN(7) {
		s.calls++
		tool, status := "usual", toolcall.StatusOK
		if s.IntN(20) == 0 {
			tool = "rare"
		}
		if rate := rates(cohort, tool); rate == 1 || s.Float64() < rate*luck {
			status = toolcall.StatusToolError
		}
		s.tally.Add(&decided.Call{
			Session: int64(s.sessions), Seq: int64(s.calls), Tool: tool, Status: status, Label: decided.Unlabelled,
			Live: &toolcall.Live{Cohort: cohort}, Answers: []decided.Answer{allowed, allowed},
		})
	}
}

// untilBreach returns the number of calls that it took, or 0 if the looks run out.
func (s *simulation) untilBreach(rates errorRates, looks, sessionsPerLook int) int {
	before := s.calls
	fails := func(check thresholds.Result) bool { return check.Status == thresholds.Fail }
	for range looks {
		for range sessionsPerLook {
			s.session(rates)
		}
		if slices.ContainsFunc(s.tally.Checks()[0], fails) {
			return s.calls - before
		}
	}
	return 0
}

func TestHealthyTrafficIsRarelyRolledBack(t *testing.T) {
	// The worst case: the traffic sits exactly on both limits.
	const limits = "checks: [{metric: tool_error_rate, max: 2%}, {metric: tool_error_rate_delta, max: 0}]"
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ runs, looks, sessionsPerLook int }{{40 * *times, 250, 2}, {4 * *times, 1000, 25}} {
		rolledBack := 0
		for range c.runs {
			if newSimulation(t, r, limits).untilBreach(everywhere(0.02), c.looks, c.sessionsPerLook) > 0 {
				rolledBack++
			}
		}
		t.Logf("%d of %d healthy runs were rolled back, each of %d sessions and %d looks",
			rolledBack, c.runs, c.looks*c.sessionsPerLook, c.looks)
		if rolledBack > c.runs/20 {
			t.Fail()
		}
	}
}

func TestAnOutageIsRolledBack(t *testing.T) {
	runs := 4 * *times
	const (
		overall  = "checks: [{metric: tool_error_rate, max: 3%}]"
		compared = "checks: [{metric: tool_error_rate_delta, max: 1%}]"
	)
	only := func(name string, rate float64) errorRates {
		return func(cohort, tool string) float64 {
			if cohort == name || tool == name {
				return rate
			}
			return 0.02
		}
	}
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		name, limits              string
		rates                     errorRates
		sessionsPerLook, deadline int
	}{
		{"every call fails", overall, everywhere(1), 1, 200},
		{"the rare tool always fails", "checks: [{metric: tool_error_rate, max: 10%}]", only("rare", 1), 5, 2000},
		{"every call of the canary fails", compared, only(toolcall.Canary, 1), 5, 2000},
		{"the rate triples", overall, everywhere(0.06), 25, 20_000},
		{"the rate triples in the canary", compared, only(toolcall.Canary, 0.06), 100, 150_000},
	} {
		for _, healthySessions := range []int{0, 10_000} {
			if healthySessions == 0 && strings.Contains(c.name, "rare") {
				continue // a tool that has always failed is no outage
			}
			var needed []int
			for range runs {
				s := newSimulation(t, r, c.limits)
				s.untilBreach(everywhere(0.02), 1, healthySessions+r.IntN(1+healthySessions/10))
				needed = append(needed, s.untilBreach(c.rates, 1000, c.sessionsPerLook))
			}
			slices.Sort(needed)
			t.Logf("after %d healthy sessions %s: caught after %d calls at the median, and %d at worst",
				healthySessions, c.name, needed[runs/2], needed[runs-1])
			if needed[0] == 0 || needed[runs-1] > c.deadline {
				t.Errorf("%s: it went unnoticed for too long", c.name)
			}
		}
	}
}
