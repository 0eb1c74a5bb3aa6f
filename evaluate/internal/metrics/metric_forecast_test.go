package metrics

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A step is one call of a test's session. Calls with the same turn are parallel.
type step struct {
	turn, tool  string
	seconds     float64
	before, now decided.Answer
	status      string
	musings     int
}

// forecastOf judges sessions whose turns each take 10,000 tokens and 4 s.
func forecastOf(t *testing.T, prices run.Prices, sessions ...[]step) *report.Result {
	r := watchedRun(t, "checks: [{metric: cost_delta, max: 10%}, {metric: session_time_delta, max: 15%}]")
	r.Live, r.Prices = false, prices
	tally := NewTally(r, Options{})
	for s, steps := range sessions {
		at, last := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), step{}
		for _, each := range steps {
			if each.turn != last.turn {
				at = at.Add(time.Duration((last.seconds + 4) * float64(time.Second)))
			}
			turn := toolcall.Turn{ID: each.turn, Model: "m", InputTokens: 9000, OutputTokens: 1000, DurationMS: 4000}
			musing := turn
			musing.ID = ""
			turns := &decided.Turns{Own: &turn, Others: slices.Repeat([]toolcall.Turn{musing}, each.musings)}
			if each.turn == "" {
				turns = nil
			}
			r.Read++
			tally.Add(&decided.Call{
				Session: int64(s + 1), Seq: r.Read, Tool: each.tool, HasSession: true, Label: decided.Unlabelled,
				Time: at, Duration: new(1000 * each.seconds), Status: cmp.Or(each.status, toolcall.StatusOK),
				Turns:   turns,
				Coding:  &decided.Coding{Mode: "default"},
				Answers: []decided.Answer{each.before, each.now},
			})
			last = each
		}
	}
	return tally.Result(run.Remarks{})
}

func plain(turn string) step {
	return step{turn: turn, tool: "Read", seconds: 1, before: allowing, now: allowing}
}

func changing(turn string, before, now decided.Answer) step {
	return step{turn: turn, tool: "Edit", seconds: 1, before: before, now: now}
}

func copies(n int, steps ...step) [][]step { return slices.Repeat([][]step{steps}, n) }

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestParallelDenialsAddOneTurnAndSaveNothing(t *testing.T) {
	denial := changing("b", allowing, denying)
	c := forecastOf(t, nil, copies(100, plain("a"), denial, denial, plain("c"), plain("d"))...).Candidates[0]
	near(t, "cost_delta", c.Metrics[metricname.CostDelta].Value, 0.25)
	near(t, "session_time_delta", c.Metrics[metricname.TimeDelta].Value, 4.0/20)
	near(t, "the rule's cost_delta", c.ByRule[0].Metrics[metricname.CostDelta].Value, 0.25)
	near(t, "tokens of a session", c.Forecast.Tokens, 40_000)
	if c.Verdict != thresholds.NoGo || c.Cost.Baseline != 0 || strings.Contains(c.Costs, "$") ||
		!strings.Contains(c.Costs, "from rule DENY") || !strings.Contains(c.Costs, "assumed") {
		t.Errorf("%s, %+v: %s", c.Verdict, c.Cost, c.Costs)
	}
}

func TestADenialThatIsLiftedSavesItsTurn(t *testing.T) {
	c := forecastOf(t, nil, copies(100, plain("a"), changing("b", denying, allowing))...).Candidates[0]
	near(t, "cost_delta", c.Metrics[metricname.CostDelta].Value, -0.5)
}

func TestTheTurnsOfADenialAreThoseThatFollowedRefusals(t *testing.T) {
	refused, afterwards := changing("a", asking, denying), plain("b")
	refused.status, afterwards.musings = toolcall.StatusBlocked, 2
	sessions := slices.Concat(copies(40, refused, afterwards), copies(40, changing("a", allowing, denying)))
	f := forecastOf(t, nil, sessions...).Candidates[0].Forecast
	if want := (report.Estimate{Value: 3, Cases: 40}); f.TurnsPerDenial != want {
		t.Errorf("got %+v, want %+v", f.TurnsPerDenial, want)
	}
	near(t, "added turns, which are none for a call that was refused anyway", f.Added.Turns, 1.5)
}

func TestAPromptWaitsAsLongAsRecordedOnesLessTheToolsOwnTime(t *testing.T) {
	prompted, leftOpen := changing("a", asking, asking), changing("a", asking, asking)
	prompted.seconds, leftOpen.seconds = 9, 86_400
	added := copies(50, changing("a", allowing, asking))
	for _, test := range []struct {
		recorded [][]step
		want     report.Estimate
	}{
		{copies(50, prompted), report.Estimate{Value: 8, Cases: 50}},
		{copies(50, leftOpen), report.Estimate{Value: longestWait - 1, Cases: 50}},
		{slices.Concat(copies(5, prompted), added[5:]), report.Estimate{Value: assumedWait, Cases: 5, Assumed: true}},
	} {
		f := forecastOf(t, nil, slices.Concat(test.recorded, added)...).Candidates[0].Forecast
		if f.Wait != test.want {
			t.Errorf("got %+v, want %+v", f.Wait, test.want)
		}
		near(t, "waiting", f.Added.Waiting, f.Added.Prompts*test.want.Value)
	}
}

func TestDollarsNeedAPriceForEveryModel(t *testing.T) {
	sessions := copies(100, plain("a"), changing("b", allowing, denying))
	c := forecastOf(t, run.Prices{"m": {Input: 1e-6, Output: 1e-5}}, sessions...).Candidates[0]
	near(t, "added dollars", c.Forecast.Added.Dollars, 0.019)
	near(t, "all dollars", c.Cost.Candidate, 100*3*0.019)

	result := forecastOf(t, run.Prices{"other": {Input: 1}}, sessions...)
	near(t, "cost_delta in tokens", result.Candidates[0].Metrics[metricname.CostDelta].Value, 0.5)
	if result.Candidates[0].Forecast.Dollars != 0 || !strings.Contains(fmt.Sprint(result.Warnings), "no price for m") {
		t.Errorf("%+v, %q", result.Candidates[0].Forecast, result.Warnings)
	}
}

func TestTheBoundsOfCostAndTimeCoverClusteredDenials(t *testing.T) {
	// One session in twenty has half of its calls denied, whatever its length. Each call takes a turn and 5 s.
	const trials, cost, seconds = 150, 0.025, 0.02
	random, missed := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		sessions := make([][]step, 60)
		for s := range sessions {
			hit := random.IntN(20) == 0
			for i := range 1 + int(10*random.ExpFloat64()) {
				call := plain(strconv.Itoa(i))
				if hit && random.IntN(2) == 0 {
					call.now = denying
				}
				sessions[s] = append(sessions[s], call)
			}
		}
		metrics := forecastOf(t, nil, sessions...).Candidates[0].Metrics
		if metrics[metricname.CostDelta].High < cost || metrics[metricname.TimeDelta].High < seconds {
			missed++
		}
	}
	if missed > trials/20 {
		t.Errorf("an upper bound was too low in %d of %d trials", missed, trials)
	}
}

func TestARemovedPromptSavesNoMoreThanItsCallTook(t *testing.T) {
	instant, brief := changing("a", asking, allowing), changing("b", asking, allowing)
	instant.seconds, brief.seconds = 0.04, 2
	added := changing("c", allowing, asking)
	added.tool = "Bash"
	c := forecastOf(t, nil, copies(20, instant, instant, instant, brief, added)...).Candidates[0]
	near(t, "prompts", c.Forecast.Added.Prompts, 0)
	near(t, "waiting", c.Forecast.Added.Waiting, assumedWait-2)
}

func TestCallsWithoutATurnCountAsHavingTheMeanOne(t *testing.T) {
	recorded := copies(100, plain("a"), plain("b"))
	unrecorded := copies(100, plain(""), changing("", allowing, denying))
	result := forecastOf(t, nil, slices.Concat(recorded, unrecorded)...)
	near(t, "cost_delta", result.Candidates[0].Metrics[metricname.CostDelta].Value, 0.25)
	if !strings.Contains(fmt.Sprint(result.Warnings), "200 of 400 calls record no turn") {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}
