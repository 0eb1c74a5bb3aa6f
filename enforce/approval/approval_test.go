package approval

import (
	"encoding/json"
	"strings"
	"testing"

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
	found, err := Source{ReportFile: reportFile(t, func(*report.Result) {})}.Find(t.Context(), "good")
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
		_, err := Source{ReportFile: reportFile(t, change)}.Find(t.Context(), "good")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestAnEmptyDataFolderSaysHowToGetAGo(t *testing.T) {
	_, err := Source{DataDir: t.TempDir(), Command: "test"}.Find(t.Context(), "good")
	if err == nil || !strings.Contains(err.Error(), "woulddeny check TRAFFIC") {
		t.Errorf("got %v", err)
	}
}
