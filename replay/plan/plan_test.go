package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

const blocksRm = "name: strict\nrules: [{type: tool_blocklist, blocked: [rm]}]\n"

func TestAPlanNamesEveryMistakeAtOnce(t *testing.T) {
	plan := Plan{Baseline: "no-baseline.yaml", Candidates: []string{"no-candidate.yaml"}, Thresholds: "no-gate.yaml"}
	_, err := plan.Run()
	for _, file := range []string{"no-baseline.yaml", "no-candidate.yaml", "no-gate.yaml"} {
		if err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("%s is not in the error: %v", file, err)
		}
	}
}

func TestAStoredRunHasItsPolicies(t *testing.T) {
	file := testkit.File(t, "p.yaml", blocksRm)
	planned, err := Plan{Candidates: []string{file, file}}.Run()
	testkit.OK(t, err)
	stored, err := json.Marshal(planned)
	testkit.OK(t, err)

	var restored run.Run
	testkit.OK(t, json.Unmarshal(stored, &restored))
	testkit.OK(t, restored.Restore())
	for i, name := range []string{"strict", "strict#2"} {
		subject := restored.Subjects[i+1]
		if subject.Name != name || subject.Policy.Digest() != planned.Subjects[1].Digest {
			t.Errorf("candidate %d is %s, with digest %s", i, subject.Name, subject.Policy.Digest())
		}
	}
}

func TestAFilterTakesItsStartAndLeavesItsEnd(t *testing.T) {
	since := time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)
	until := since.Add(time.Hour)
	matches := run.Filter{Since: since, Until: until, Tools: []string{"get_*"}}.Matcher()
	for name, c := range map[string]struct {
		tool string
		at   time.Time
		want bool
	}{
		"at the start":   {"get_order", since, true},
		"at the end":     {"get_order", until, false},
		"without a time": {"get_order", time.Time{}, false},
		"another tool":   {"send_note", since, false},
	} {
		if got := matches(c.tool, "", c.at); got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}
