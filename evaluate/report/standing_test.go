package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func concluded(verdicts ...thresholds.Verdict) *Result {
	r := &Result{Traffic: Traffic{Calls: 10, Sessions: 2}}
	for _, verdict := range verdicts {
		r.Candidates = append(r.Candidates, Candidate{Judgement: thresholds.Judgement{Verdict: verdict}})
	}
	r = Standing(r, nil, nil)
	return r
}

func TestARunHasTheVerdictOfItsWorstCandidate(t *testing.T) {
	for want, others := range map[thresholds.Verdict][]thresholds.Verdict{
		thresholds.Go:           {thresholds.Go},
		thresholds.Inconclusive: {thresholds.Inconclusive, thresholds.Go},
		thresholds.NoGo:         {thresholds.NoGo, thresholds.Inconclusive},
	} {
		if got := concluded(append(others, thresholds.Go)...).Verdict; got != want {
			t.Errorf("a GO beside %v: got %s", others, got)
		}
	}
}

func TestABlockedCopyHasNoGoAndLeavesTheOriginal(t *testing.T) {
	const why = "3 calls were lost"
	original := concluded(thresholds.Go, thresholds.NoGo)
	blocked := Standing(original, []string{why}, nil)
	if AnyGo(blocked) || blocked.Verdict != thresholds.NoGo || !slices.Contains(blocked.Candidates[0].Blockers, why) {
		t.Errorf("got %+v", blocked)
	}
	if reason := blocked.Candidates[0].Reason; !strings.Contains(reason, why) {
		t.Errorf("the reason is %q", reason)
	}
	if !AnyGo(original) || len(original.Candidates[0].Blockers) > 0 {
		t.Errorf("the original became %+v", original)
	}
}

func TestTheReasonComesFromTheCheckThatMattersMost(t *testing.T) {
	check := func(status thresholds.Status, more int, reason string) thresholds.Result {
		limit := thresholds.Check{Metric: metricname.Denial, Max: new(0.1)}
		return thresholds.Result{Check: limit, Status: status, MoreSamples: more, Reason: reason}
	}
	failed, stuck := check(thresholds.Fail, 0, "(failed)"), check(thresholds.Undecided, 0, "(stuck)")
	near, far := check(thresholds.Undecided, 5, "(near)"), check(thresholds.Undecided, 500, "(far)")
	for want, checks := range map[string][]thresholds.Result{
		failed.Reason: {stuck, failed},
		far.Reason:    {near, far},
		stuck.Reason:  {far, stuck, near},
	} {
		r := concluded(thresholds.Inconclusive)
		r.Candidates[0].Checks = checks
		r = Standing(r, nil, nil)
		if got := r.Candidates[0].Reason; !strings.Contains(got, want) {
			t.Errorf("got %q, want the check %s", got, want)
		}
	}
}
