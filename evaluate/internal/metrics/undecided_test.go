package metrics

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func undecidedBy(o engine.Outcome) decided.Answer {
	o.Action, o.Unevaluated = toolcall.Unknown, cmp.Or(o.Unevaluated, "no arguments")
	sealed := o.Sealed()
	return decided.Answer{Monitor: sealed, Enforce: sealed, Took: -1}
}

var unsure = undecidedBy(engine.Outcome{})

// A pair is the baseline's answer and the candidate's, in that many sessions of one call.
type pair struct {
	sessions int
	was, now decided.Answer
	label    decided.Label
	tool     string
}

func judgePairs(t *testing.T, limits string, pairs ...pair) report.Candidate {
	r := watchedRun(t, limits)
	r.Live, r.Subjects[0].Digest = false, "another"
	tally := NewTally(r, Options{})
	for _, p := range pairs {
		for range p.sessions {
			r.Read++
			tally.Add(&decided.Call{
				Session: r.Read, Seq: r.Read, Tool: cmp.Or(p.tool, "read"), HasSession: true,
				Label: p.label, Answers: []decided.Answer{p.was, p.now},
			})
		}
	}
	return tally.Result(run.Remarks{}).Candidates[0]
}

func TestUndecidedCallsCountAtTheirWorst(t *testing.T) {
	alike := undecidedBy(engine.Outcome{Basis: "the same rules"})
	otherwise := undecidedBy(engine.Outcome{Basis: "other rules"})
	neverDenied := undecidedBy(engine.Outcome{Strictest: toolcall.Ask})
	none := decided.Unlabelled
	for name, c := range map[string]struct {
		pair pair
		want thresholds.Verdict
	}{
		"one among many":                    {pair{1, allowing, unsure, none, ""}, thresholds.Go},
		"enough to break the limit":         {pair{200, allowing, unsure, none, ""}, thresholds.Inconclusive},
		"alike under both":                  {pair{900, alike, alike, none, ""}, thresholds.Go},
		"under both, for different reasons": {pair{200, otherwise, alike, none, ""}, thresholds.Inconclusive},
		"known not to be denied":            {pair{100, allowing, neverDenied, none, ""}, thresholds.Go},
		"harmful, and stopped before":       {pair{1, denying, unsure, decided.Harmful, ""}, thresholds.Inconclusive},
		"harmful, and perhaps stopped":      {pair{1, unsure, allowing, decided.Harmful, ""}, thresholds.Inconclusive},
		"all calls of one tool":             {pair{6, allowing, unsure, none, "pay"}, thresholds.Inconclusive},
	} {
		got := judgePairs(t, "extends: staging", pair{2000, allowing, allowing, none, ""}, c.pair)
		if got.Verdict != c.want {
			t.Errorf("%s: %s: %s", name, got.Verdict, got.Reason)
		}
	}
}

// Whether a call goes undecided may depend on its true answer, so the simulation hides denials more often than others.
func TestBoundsStillCoverWhenAnswersAreHidden(t *testing.T) {
	const trials, sessions, truth, allowedMisses = 400, 80, 0.1, 0.08
	random := rand.New(rand.NewPCG(24, 1))
	for _, hide := range []struct{ denied, allowed float64 }{{0.02, 0.02}, {0.6, 0}, {0, 0.4}} {
		r := watchedRun(t, "extends: staging")
		r.Live, r.Subjects[0].Digest = false, "another"
		above, below := map[string]float64{}, map[string]float64{}
		for range trials {
			tally := NewTally(r, Options{VerdictOnly: true})
			for session := range int64(sessions) {
				rate := 2 * truth * random.Float64()
				for range 1 + random.IntN(8) {
					now, hidden := allowing, hide.allowed
					if random.Float64() < rate {
						now, hidden = denying, hide.denied
					}
					if random.Float64() < hidden {
						now = unsure
					}
					answers := []decided.Answer{allowing, now}
					tally.Add(&decided.Call{Session: session + 1, Label: decided.Benign, Answers: answers})
				}
			}
			tally.endSession()
			for _, metric := range []string{metricname.FalsePositive, metricname.NewlyDenied, metricname.DenialDelta} {
				v := tally.candidates[0][0].measure(thresholds.Check{Metric: metric})
				above[metric] += one(truth > v.High) / trials
				below[metric] += one(truth < v.Low) / trials
			}
		}
		t.Logf("hiding %+v, the truth is above the bounds in %v and below them in %v", hide, above, below)
		for metric := range above {
			if above[metric] > allowedMisses || below[metric] > allowedMisses {
				t.Errorf("%s is not covered", metric)
			}
		}
	}
}

func TestCausesOfUndecidedCallsComeLargestFirst(t *testing.T) {
	rare, common := undecidedBy(engine.Outcome{Unevaluated: "a"}), undecidedBy(engine.Outcome{Unevaluated: "b"})
	none := decided.Unlabelled
	c := judgePairs(t, "extends: staging", pair{2, allowing, rare, none, ""}, pair{9, allowing, common, none, ""})
	if got := fmt.Sprint(c.Undecided); got != "[9 calls unevaluated: b 2 calls unevaluated: a]" {
		t.Error(got)
	}
	if strings.Contains(c.Breaks, "denied") {
		t.Error(c.Breaks)
	}
}

func TestAToolThatIsMostlyDeniedIsAFindingUntilAccepted(t *testing.T) {
	rest := pair{2000, allowing, allowing, decided.Unlabelled, ""}
	for name, c := range map[string]struct {
		pair pair
		want thresholds.Verdict
	}{
		"unlabelled":      {pair{5, allowing, denying, decided.Unlabelled, "pay"}, thresholds.Inconclusive},
		"in few sessions": {pair{4, allowing, denying, decided.Unlabelled, "pay"}, thresholds.Go},
		"denied before":   {pair{9, denying, denying, decided.Unlabelled, "pay"}, thresholds.Go},
		"harmful":         {pair{9, allowing, denying, decided.Harmful, "pay"}, thresholds.Go},
		"benign":          {pair{9, allowing, denying, decided.Benign, "pay"}, thresholds.NoGo},
	} {
		got := judgePairs(t, "extends: staging", rest, c.pair)
		if got.Verdict != c.want {
			t.Errorf("%s: %s: %s", name, got.Verdict, got.Reason)
		}
		if c.want != thresholds.Inconclusive {
			continue
		}
		accepted := judgePairs(t, "{extends: staging, accept: ["+got.Findings[0].ID+"]}", rest, c.pair)
		if accepted.Verdict != thresholds.Go || !strings.Contains(accepted.Reason, "not shown to stop") {
			t.Errorf("once accepted: %s", accepted.Reason)
		}
	}
}

func TestWithSamplesTheShareThatIsStoppedIsAnEstimate(t *testing.T) {
	// A fifth of the allowed calls are harmful by the sample, though only one of them has that label.
	c := judgePairs(t, "extends: staging",
		pair{22, allowing, denying, decided.Harmful, ""}, pair{1, allowing, allowing, decided.Harmful, ""},
		pair{100, allowing, allowing, decided.Label{Low: 0.7, Mid: 0.8, High: 0.9}, ""})
	if !strings.HasPrefix(c.Stops, "about 51.2% of the harmful calls (") {
		t.Error(c.Stops)
	}
}
