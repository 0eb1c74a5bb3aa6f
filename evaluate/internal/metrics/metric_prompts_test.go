package metrics

import (
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func answerBy(action toolcall.Action, line int) decided.Answer {
	match := toolcall.Match{Rule: "rule " + string(action), File: "settings.json", Line: line}
	o := engine.Outcome{Action: action, Rule: match.Rule, MatchedRules: []toolcall.Match{match}}.Sealed()
	return decided.Answer{Monitor: o, Enforce: o, Took: -1}
}

var allowing, asking, denying = answerBy(toolcall.Allow, 1), answerBy(toolcall.Ask, 2), answerBy(toolcall.Deny, 3)

// judgeSessions judges copies of a session, each of whose calls is the baseline's answer and the candidate's.
func judgeSessions(t *testing.T, checks string, copies int, session ...[]decided.Answer) report.Candidate {
	r := watchedRun(t, checks)
	r.Live, r.Read = false, int64(copies*len(session))
	tally := NewTally(r, Options{})
	for s := range copies {
		for i, answers := range session {
			tally.Add(&decided.Call{
				Session: int64(s + 1), Seq: int64(s*len(session) + i), Tool: "Bash", HasSession: true,
				Label: decided.Unlabelled, Answers: answers,
			})
		}
	}
	return tally.Result(run.Remarks{}).Candidates[0]
}

func TestEveryChangeAmongTheThreeAnswers(t *testing.T) {
	// The nine changes come 1, 2, 4 … times, so that each count shows which of them it holds.
	var session [][]decided.Answer
	times := 1
	for _, before := range []decided.Answer{allowing, asking, denying} {
		for _, now := range []decided.Answer{allowing, asking, denying} {
			session = append(session, slices.Repeat([][]decided.Answer{{before, now}}, times)...)
			times *= 2
		}
	}
	const allowAsk, allowDeny, askAllow, askAsk, askDeny, denyAllow, denyAsk, denyDeny = 2, 4, 8, 16, 32, 64, 128, 256
	const prompts, morePrompts = allowAsk + askAsk + denyAsk, allowAsk + denyAsk - askAllow
	for _, unit := range []string{"session", "call"} {
		c := judgeSessions(t, "{unit: "+unit+", checks: [{metric: ask_rate, max: 1%}]}", 2, session...)
		for name, want := range map[string][2]int{
			metricname.Denial:       {allowDeny + askDeny + denyDeny, 511},
			metricname.NewlyDenied:  {allowDeny + askDeny, 511},
			metricname.NewlyAllowed: {askAllow + denyAllow + denyAsk, 511},
			metricname.DenialDelta:  {allowDeny + askDeny - denyAllow - denyAsk, 511},
			metricname.Ask:          {prompts, 511},
			metricname.NewlyAsked:   {allowAsk, 511},
			metricname.AskDelta:     {morePrompts, 511},
			metricname.Prompts:      {prompts, 1},
			metricname.PromptsDelta: {morePrompts, 1},
		} {
			v := c.Metrics[name]
			if v.Count != 2*want[0] || v.Total != 2*want[1] || v.Low > v.Value || v.Value > v.High {
				t.Errorf("by %s, %s is %+v, want twice %d of %d", unit, name, v, want[0], want[1])
			}
		}
		allowed, askedInstead := c.Loosenings()
		got := []int{
			report.Total(c.NewlyAsked), report.Total(c.StillAsked), report.Total(allowed), report.Total(askedInstead),
			c.BaselineAsked,
		}
		want := []int{
			2 * allowAsk, 2 * askAsk, 2 * (askAllow + denyAllow), 2 * denyAsk,
			2 * (askAllow + askAsk + askDeny),
		}
		if !slices.Equal(got, want) {
			t.Errorf("the lists hold %v calls, want %v", got, want)
		}
		row := c.NewlyAsked[0]
		if row.Cited() != "rule ASK (settings.json:2)" ||
			row.Versus("was") != "was allowed by rule ALLOW (settings.json:1)" {
			t.Errorf("newly asked: %+v", row)
		}
	}
}

func TestTheVerdictOnPrompts(t *testing.T) {
	same, more := []decided.Answer{asking, asking}, []decided.Answer{allowing, asking}
	for _, c := range []struct {
		check string
		call  []decided.Answer
		want  thresholds.Verdict
	}{
		{"{metric: ask_rate_delta, max: 5%}", same, thresholds.Go},
		{"{metric: ask_rate_delta, max: 5%}", more, thresholds.NoGo},
		{"{metric: prompts_per_session, max: 3}", more, thresholds.Go},
		{"{metric: prompts_per_session, max: 1}", more, thresholds.NoGo},
		{"{metric: prompts_per_session, max: 0}", []decided.Answer{asking, allowing}, thresholds.Go},
		{"{metric: prompts_per_session_delta, max: 1}", same, thresholds.Go},
		{"{metric: newly_allowed_rate, max: 0}", []decided.Answer{denying, asking}, thresholds.NoGo},
		{"{metric: denial_rate, max: 0}", same, thresholds.Go},
		// This candidate did not say that it can ask.
		{"{metric: denial_rate, max: 0}", more, thresholds.Inconclusive},
	} {
		if got := judgeSessions(t, "checks: ["+c.check+"]", 100, c.call, c.call); got.Verdict != c.want {
			t.Errorf("%s: %s, want %s. %s", c.check, got.Verdict, c.want, got.Reason)
		}
	}
}

func TestARunWithoutPromptsListsNoMetricOfThem(t *testing.T) {
	c := judgeSessions(t, "checks: [{metric: ask_rate, max: 0}]", 40, []decided.Answer{allowing, denying})
	if _, listed := c.Metrics[metricname.Ask]; listed || c.Prompts() != "" || c.Verdict != thresholds.Go {
		t.Errorf("%s, with %v", c.Verdict, c.Metrics)
	}
}

func TestOnlyARunThatConcernsAG2SpeaksOfIt(t *testing.T) {
	p, err := policy.Parse("p.yaml", "rules: [{type: pii_block}, {type: cost_limit, max_per_session: 1}]")
	testkit.OK(t, err)
	for _, live := range []*toolcall.Live{nil, {Action: toolcall.Allow}} {
		r := watchedRun(t, "checks: [{metric: denial_rate, max: 0}]")
		r.Subjects[1] = run.NewSubject(run.Candidate, p)
		tally := NewTally(r, Options{})
		tally.Add(&decided.Call{Session: 1, Tool: "t", Live: live, Answers: []decided.Answer{allowing, allowing}})
		said := strings.Join(tally.Result(run.Remarks{}).Candidates[0].Warnings, "\n")
		if strings.Contains(said, "AG2") != (live != nil) || !strings.Contains(said, "no scope") {
			t.Errorf("with the live decision %v:\n%s", live, said)
		}
	}
}
