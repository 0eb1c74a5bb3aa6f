package render

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
)

var update = flag.Bool("update", false, "write the golden files again")

// sample is a check of the draft policy on the first calls of the synthetic traffic. Its file is the JSON golden file.
func sample(t *testing.T) *report.Result {
	data, err := os.ReadFile("testdata/report.json")
	testkit.OK(t, err)
	result := new(report.Result)
	testkit.OK(t, json.Unmarshal(data, result))
	return result
}

func TestEachFormatMatchesItsGoldenFile(t *testing.T) {
	result := sample(t)
	for _, format := range Formats() {
		var got bytes.Buffer
		testkit.OK(t, Write(&got, result, format.Name, Options{}))
		golden := "testdata/report." + format.Name
		if *update {
			testkit.OK(t, os.WriteFile(golden, got.Bytes(), 0o600))
		}
		want, err := os.ReadFile(golden)
		testkit.OK(t, err)
		if !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s differs; run this test with -update, and read the diff", golden)
		}
	}
}

func TestAPolicyNameStaysText(t *testing.T) {
	const markup, escape = "<script>", "\x1b[2J"
	result := sample(t)
	result.Candidates[0].Name = markup + escape
	// Markdown puts a name in a code span, where markup has no effect.
	for name, unwanted := range map[string]string{"text": escape, "markdown": escape, "html": markup, "junit": markup} {
		var got strings.Builder
		testkit.OK(t, Write(&got, result, name, Options{}))
		if strings.Contains(got.String(), unwanted) {
			t.Errorf("the %s report holds %q", name, unwanted)
		}
	}
}

func TestMarkdownCountsWhatItLeavesOut(t *testing.T) {
	for _, c := range []struct {
		candidates int
		want       []string
	}{
		{1, []string{"- and 5 more; see the full report", "| and 10 more; see the full report |"}},
		{100, []string{"Left out to fit a comment: 25 reasons ruling out GO", "and 2 notes on the traffic"}},
	} {
		result := sample(t)
		candidate := result.Candidates[0]
		candidate.Blockers = slices.Repeat([]string{"a file was not read"}, 25)
		candidate.PolicyChanges = make([]engine.Difference, 50)
		result.Candidates = slices.Repeat([]report.Candidate{candidate}, c.candidates)
		result.Warnings = []string{"one", "two"}
		var got strings.Builder
		testkit.OK(t, Write(&got, result, "markdown", Options{}))
		for _, want := range c.want {
			if !strings.Contains(got.String(), want) || got.Len() > commentLimit {
				t.Errorf("%d candidates: want %q, and got %d bytes:\n%.3000s", c.candidates, want, got.Len(), &got)
			}
		}
	}
}

func TestTheFirstPageSaysWhoAcceptedWhat(t *testing.T) {
	result := sample(t)
	result.Candidates[0].Findings = []report.Finding{
		{Kind: "Suspect rules", Parts: []report.FindingPart{{AcceptedBy: "ann"}, {AcceptedBy: "ann"}, {}}},
		{Kind: "Untested loosenings", Parts: []report.FindingPart{{AcceptedBy: "ann"}, {AcceptedBy: report.ByOptions}}},
	}
	var got strings.Builder
	testkit.OK(t, Write(&got, result, "html", Options{}))
	first, _, _ := strings.Cut(got.String(), `class="sign"`)
	for _, want := range []string{
		"by ann: suspect rules (2), untested loosenings (1).",
		"by --accept or the thresholds: untested loosenings (1).",
	} {
		if !strings.Contains(first, want) {
			t.Errorf("the first page lacks %q", want)
		}
	}
}
