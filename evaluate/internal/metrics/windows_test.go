package metrics

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A stage takes calls of any session in any order, as a live tally does. All are made in the same instant.
type stage struct {
	tally    *Tally
	seq      int64
	sessions map[int64][]decided.Call
	// counted has the sessions that changed since the last look, as they were then.
	counted map[int64][]decided.Call
}

var stageBegan = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

func newStage(t testing.TB, limits string) *stage {
	return &stage{
		tally: NewTally(watchedRun(t, limits), Options{VerdictOnly: true, StageBegan: stageBegan}),
		seq:   1_000_003, sessions: map[int64][]decided.Call{}, counted: map[int64][]decided.Call{},
	}
}

// send makes healthy calls, each in a session of its own, and lets edit change them.
func (s *stage) send(count int, edit func(n int64, c *decided.Call)) {
	allowed := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}
	for n := range int64(count) {
		s.seq++
		c := decided.Call{
			Session: s.seq, Seq: s.seq, Time: stageBegan, Tool: "get", Status: toolcall.StatusOK,
			Label: decided.Unlabelled, Answers: []decided.Answer{allowed, allowed},
		}
		edit(n, &c)
		s.replace(c.Session, append(s.sessions[c.Session], c))
	}
}

func (s *stage) replace(session int64, calls []decided.Call) {
	if _, noted := s.counted[session]; !noted {
		s.counted[session] = s.sessions[session]
	}
	s.sessions[session] = calls
}

// look gives the reason of the first check that fails, if one does.
func (s *stage) look() (breach string, seen *report.Watch) {
	for session, before := range s.counted {
		s.tally.Replace(before, s.sessions[session])
	}
	clear(s.counted)
	c := s.tally.Result(run.Remarks{}).Candidates[0]
	for _, check := range c.Checks {
		if check.Status == thresholds.Fail {
			return check.Reason, c.Watch
		}
	}
	return "", c.Watch
}

func unchanged(int64, *decided.Call) {}

var refusal = engine.OutcomeOf(&toolcall.Live{Action: toolcall.Deny}, "only-orders")

func deny(c *decided.Call, tool string) {
	c.Tool, c.Answers[1] = tool, decided.Answer{Monitor: refusal, Enforce: refusal, Took: -1}
}

func TestAnOutageAfterAHealthySpell(t *testing.T) {
	const breach, doubt, neither = "a breach", "a doubt", "neither"
	inSessions := func(count int64) func(int64, *decided.Call) {
		return func(n int64, c *decided.Call) { c.Session = 1 + n%count }
	}
	everyNth := func(nth int64, do func(*decided.Call)) func(int64, *decided.Call) {
		return func(n int64, c *decided.Call) {
			if n%nth == 0 {
				do(c)
			}
		}
	}
	denyOne := func(c *decided.Call) { deny(c, "pay") }
	for _, c := range []struct {
		name string
		// Always edits the calls of the healthy spell and of the outage.
		always, outage func(int64, *decided.Call)
		calls, after   int
		limits, want   string
	}{
		{"a burst", unchanged, everyNth(1, denyOne), 400, 0, "", breach},
		{"a burst that is over by the next look", unchanged, everyNth(1, denyOne), 400, 3000, "", breach},
		{"a burst in sessions that were healthy", inSessions(50), everyNth(1, denyOne), 400, 0, "", breach},
		{"a burst in three sessions", inSessions(3), everyNth(1, denyOne), 400, 0, "", doubt},
		{"the same, by the call", inSessions(3), everyNth(1, denyOne), 400, 0, "\nunit: call", breach},
		{"a burst, by equal sessions", unchanged, everyNth(1, denyOne), 400, 0, "\nweight: session", breach},
		{"a burst, without bounds", unchanged, everyNth(1, denyOne), 400, 0, "\nconfidence: 0", breach},
		{"a loop that is long over", inSessions(3), everyNth(1, denyOne), 400, 9000, "", neither},
		{"a slow one", unchanged, everyNth(5, denyOne), 3000, 0, "", breach},
		{
			"a rise within the limit", unchanged,
			everyNth(12, func(c *decided.Call) { deny(c, "get") }), 3000, 0, "", neither,
		},
		{
			"one tool, which used to work", everyNth(25, func(c *decided.Call) { c.Tool = "pay" }),
			everyNth(25, denyOne), 1500, 0, "", breach,
		},
		{"one tool, which is new", unchanged, everyNth(25, denyOne), 4000, 0, "", doubt},
		{"one tool, which was always denied", everyNth(25, denyOne), unchanged, 4000, 0, "", neither},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t, "checks: [{metric: denial_rate, max: 10%}]"+c.limits)
			s.send(12_000, c.always)
			if reason, seen := s.look(); reason+seen.Doubt != "" {
				t.Fatal("in the healthy spell:", reason, seen.Doubt)
			}
			s.send(c.calls, func(n int64, call *decided.Call) {
				c.always(n, call)
				c.outage(n, call)
			})
			s.send(c.after, unchanged)
			for range 2 { // a look that finds nothing new says the same
				reason, seen := s.look()
				got, text := neither, cmp.Or(reason, seen.Doubt)
				if reason != "" {
					got = breach
				} else if seen.Doubt != "" {
					got = doubt
				}
				if got != c.want {
					t.Fatalf("got %s, want %s: %s", got, c.want, text)
				}
				named := strings.HasSuffix(text, "the tool pay, under the rule only-orders")
				if got != neither && (!named || seen.Culprit != report.Culprit{Tool: "pay", Rule: "only-orders"}) {
					t.Errorf("%s; the culprit is %+v", text, seen.Culprit)
				}
			}
		})
	}
}

func TestEveryRateIsWatchedInWindows(t *testing.T) {
	answer := func(o *engine.Outcome) decided.Answer { return decided.Answer{Monitor: o, Enforce: o, Took: -1} }
	ask := answer(engine.OutcomeOf(&toolcall.Live{Action: toolcall.Ask}, "r"))
	unknown := answer(engine.Unevaluated("why"))
	wronglyDenied := func(c *decided.Call) {
		deny(c, "pay")
		c.Label = decided.Benign
	}
	// Each of these spoils the metrics that it lists.
	outages := map[string]func(*decided.Call){
		"denial_rate false_positive_rate unjustified_denial_rate newly_denied_rate denial_rate_delta " +
			"session_denial_rate unjustified_session_denial_rate broken_task_rate": wronglyDenied,
		"ask_rate newly_asked_rate ask_rate_delta": func(c *decided.Call) { c.Answers[1] = ask },
		"newly_allowed_rate":                       func(c *decided.Call) { c.Answers[0] = answer(refusal) },
		"unevaluated_rate":                         func(c *decided.Call) { c.Answers[1] = unknown },
		"tool_error_rate tool_error_rate_delta":    func(c *decided.Call) { c.Status = toolcall.StatusToolError },
		"protocol_error_rate protocol_error_rate_delta": func(c *decided.Call) {
			c.Status = toolcall.StatusProtocolError
		},
		"unknown_handle_rate continuity_failure_rate":     func(c *decided.Call) { c.Protocol.HandleRefused = true },
		"receipt_loss_rate":                               func(c *decided.Call) { c.Live.DecisionID = "d" },
		"parity_mismatch_rate":                            func(c *decided.Call) { c.Live.Action = toolcall.Deny },
		"cost_anomaly_rate":                               func(c *decided.Call) { c.Cost = new(50.0) },
		"handoff_rate handoff_rate_delta":                 func(c *decided.Call) { c.Handoff = new(true) },
		"task_completion_rate task_completion_rate_delta": func(c *decided.Call) { c.Success = new(false) },
	}
	for metrics, spoil := range outages {
		for metric := range strings.FieldsSeq(metrics) {
			limit := map[string]string{"task_completion_rate": "min: 80%", "task_completion_rate_delta": "min: -20%"}
			s := newStage(t, fmt.Sprintf("checks: [{metric: %s, %s}]", metric, cmp.Or(limit[metric], "max: 20%")))
			healthy := func(n int64, c *decided.Call) {
				c.Live = engine.Allowed.Live(toolcall.Enforce)
				c.Live.PolicyDigest = s.tally.run.Subjects[1].Digest
				c.Live.Cohort = []string{toolcall.Control, toolcall.Canary}[n%2]
				c.Protocol, c.HandleIssued = &toolcall.Protocol{HandleSent: "h"}, true
				c.Cost, c.Success, c.Handoff = new(1.0), new(true), new(false)
			}
			s.send(4000, healthy)
			before, _ := s.look()
			s.send(400, func(n int64, c *decided.Call) {
				healthy(n, c)
				if c.Live.Cohort == toolcall.Canary || !formulas[metric].versus {
					spoil(c)
				}
			})
			if after, _ := s.look(); before != "" || !strings.Contains(after, "in a recent window") {
				t.Errorf("%s: before the outage %q, and after it %q", metric, before, after)
			}
		}
	}
	for _, metric := range metricname.All {
		if _, known := formulas[metric]; !known && metricname.IsRate(metric) && metric != metricname.DrillMiss {
			t.Errorf("%s has no formula", metric)
		}
	}
}

func TestLabellingAnOutageHarmfulEndsIt(t *testing.T) {
	s := newStage(t, "checks: [{metric: denial_rate, max: 10%}]")
	s.send(3000, unchanged)
	s.send(200, func(_ int64, c *decided.Call) { deny(c, "pay") })
	if breach, _ := s.look(); breach == "" {
		t.Fatal("no breach")
	}
	for session := s.seq; session > s.seq-200; session-- {
		calls := slices.Clone(s.sessions[session])
		calls[0].Label = decided.Harmful
		s.replace(session, calls)
	}
	if breach, seen := s.look(); breach+seen.Doubt != "" {
		t.Error(breach, seen.Doubt)
	}
}

func TestWindowsDoNotDependOnWhenTheLooksFall(t *testing.T) {
	const limits = "checks: [{metric: denial_rate, max: 10%}, {metric: session_denial_rate, max: 99%}]"
	cells := func(callsPerLook int) (all []string) {
		s, r := newStage(t, limits), rand.New(rand.NewPCG(3, 3))
		for range 3000 / callsPerLook {
			s.send(callsPerLook, func(_ int64, c *decided.Call) {
				c.Session = s.seq/20 + r.Int64N(30)
				if r.IntN(10) == 0 {
					deny(c, "get")
				}
			})
			s.look()
		}
		for _, level := range s.tally.candidates[0][0].windows.recent {
			for _, in := range level {
				if in != nil {
					all = append(all, fmt.Sprintf("%d %d %v %v", in.shift, in.number, in.cells, in.stops))
				}
			}
		}
		return all
	}
	if often, once := cells(10), cells(3000); len(once) < 100 || !slices.Equal(often, once) {
		t.Errorf("%d windows differ from %d", len(often), len(once))
	}
}

// BenchmarkWatch times a look at 1,000 new calls, after healthy spells of several lengths.
func BenchmarkWatch(b *testing.B) {
	for _, spell := range []int{10_000, 300_000} {
		b.Run(fmt.Sprint(spell), func(b *testing.B) {
			s := newStage(b, "extends: rollback")
			mixed := func(n int64, c *decided.Call) { c.Session, c.Tool = c.Seq/5, fmt.Sprint("t", n%10) }
			s.send(spell, mixed)
			s.look()
			for b.Loop() {
				s.send(1000, mixed)
				s.look()
			}
		})
	}
}
