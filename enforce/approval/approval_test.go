package approval

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/demo"
	"github.com/woulddeny/woulddeny/thresholds"
)

// reportFile writes a report with a GO for the digest "good", after a change to it.
func reportFile(t *testing.T, change func(*report.Result)) string {
	result := &report.Result{Schema: report.Schema, Run: "r1", Verdict: thresholds.NoGo}
	result.Thresholds.Confidence = 0.95
	result.Traffic.Digest = "abc"
	result.Candidates = []report.Candidate{
		{Digest: "other", Judgement: thresholds.Judgement{Verdict: thresholds.NoGo}},
		{Digest: "good", Judgement: thresholds.Judgement{Verdict: thresholds.Go}, CostCeiling: 2.5},
	}
	change(result)
	text, err := json.Marshal(result)
	testkit.OK(t, err)
	return testkit.File(t, "report.json", string(text))
}

func TestACandidatesGoCountsWhateverTheOthersGot(t *testing.T) {
	found, err := Source{ReportFile: reportFile(t, func(*report.Result) {})}.Find(t.Context(), Request{Digest: "good"})
	testkit.OK(t, err)
	if found.Run != "r1" || found.TrafficDigest != "abc" || found.CostCeiling != 2.5 {
		t.Errorf("found %#v", found)
	}
}

func TestWhatIsNoApproval(t *testing.T) {
	for want, change := range map[string]func(*report.Result){
		"did not judge this exact policy": func(r *report.Result) { r.Candidates[1].Digest = "edited" },
		"is no-go":                        func(r *report.Result) { r.Candidates[1].Verdict = thresholds.NoGo },
		"is inconclusive":                 func(r *report.Result) { r.Candidates[1].Verdict = thresholds.Inconclusive },
		"is the demo":                     func(r *report.Result) { r.Command = demo.Command },
		"only part of the traffic":        func(r *report.Result) { r.Filter.Tools = []string{"read"} },
		"confidence bounds off":           func(r *report.Result) { r.Thresholds.Confidence = 0 },
		"is not a JSON report":            func(r *report.Result) { r.Schema++ },
	} {
		_, err := Source{ReportFile: reportFile(t, change)}.Find(t.Context(), Request{Digest: "good"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestAnEmptyDataFolderSaysHowToGetAGo(t *testing.T) {
	_, err := Source{DataDir: t.TempDir(), Command: "test"}.Find(t.Context(), Request{Digest: "good"})
	if err == nil || !strings.Contains(err.Error(), "woulddeny check TRAFFIC") {
		t.Errorf("got %v", err)
	}
}

func TestAGoHasAnAgeAndCoversItsAgents(t *testing.T) {
	agents := func(names ...string) (all []report.Agent) {
		for _, name := range names {
			all = append(all, report.Agent{Name: name, Key: report.AgentKey(name)})
		}
		return all
	}
	for name, c := range map[string]struct {
		age          time.Duration
		seen, wanted []report.Agent
		refusal      string
	}{
		"the same agent":        {time.Hour, agents("shop", "clerk"), agents("shop"), ""},
		"another agent":         {time.Hour, agents("shop", ""), agents("shop", "billing"), "agent billing"},
		"traffic without names": {time.Hour, agents(""), agents("billing"), ""},
		"too old":               {2 * DefaultAge, nil, nil, "too long ago"},
	} {
		result := report.Result{
			Schema: report.Schema, Judged: time.Now().Add(-c.age), Traffic: report.Traffic{Agents: c.seen},
			Thresholds: thresholds.Thresholds{Confidence: 0.95},
			Candidates: []report.Candidate{{Digest: "good", Judgement: thresholds.Judgement{Verdict: thresholds.Go}}},
		}
		text, err := json.Marshal(result)
		testkit.OK(t, err)
		source := Source{ReportFile: testkit.File(t, "go.json", string(text)), DataDir: t.TempDir(), MaxAge: DefaultAge}
		_, err = source.Find(t.Context(), Request{Digest: "good", Agents: c.wanted})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
