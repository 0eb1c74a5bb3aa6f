package run

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
)

const (
	blocklist = "rules: [{type: tool_blocklist, blocked: [rm]}]"
	budget    = "budget_limit: 1"
)

func subject(t *testing.T, role, text string) *Subject {
	t.Helper()
	p, err := policy.Parse("p.yaml", text)
	testkit.OK(t, err)
	return NewSubject(role, p)
}

func TestAStoredRunGetsItsPoliciesBack(t *testing.T) {
	r := New()
	r.Add(subject(t, Baseline, blocklist))
	r.Add(subject(t, Candidate, budget))
	stored, err := json.Marshal(r)
	testkit.OK(t, err)

	var back Run
	testkit.OK(t, json.Unmarshal(stored, &back))
	testkit.OK(t, back.Restore())
	for i, p := range back.Policies() {
		if p.Digest() != r.Subjects[i].Digest {
			t.Errorf("subject %d came back as another policy", i)
		}
	}
	if back.Judges(r.Subjects[0].Digest) || !back.Judges(r.Subjects[1].Digest) {
		t.Error("a run judges its candidate, and not its baseline")
	}
	if !back.Needs().Session {
		t.Error("the run does not need the sessions that its budget needs")
	}

	back.Subjects[1].Source = "rules: ["
	if err := back.Restore(); err == nil || !strings.Contains(err.Error(), r.ID) {
		t.Errorf("got %v, want an error that names the run", err)
	}
}

func TestCandidatesOfOneNameAreNumbered(t *testing.T) {
	var q Question
	var names []string
	for i, role := range []string{Baseline, Candidate, Candidate, Candidate} {
		q.Add(&Subject{Role: role, Name: "p"})
		names = append(names, q.Subjects[i].Name)
	}
	if want := []string{"p", "p", "p#2", "p#3"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestEvidencePassesOnlyWithAGo(t *testing.T) {
	for verdict, want := range map[thresholds.Verdict]thresholds.Status{
		thresholds.Go: thresholds.Pass, thresholds.NoGo: thresholds.Fail,
		thresholds.Inconclusive: thresholds.Undecided, "": thresholds.Undecided,
	} {
		if got := (Evidence{Verdict: verdict}).Status(); got != want {
			t.Errorf("%q: got %v, want %v", verdict, got, want)
		}
	}
}

func TestDroppingPayloadsLeavesASharedInspectionWhole(t *testing.T) {
	shared := Inspection{
		Loosenings: []Loosening{{Witness: &Witness{Tool: "pay", Arguments: "private"}}},
		Drills:     &Drills{Groups: []DrillGroup{{Tool: "pay", Example: "private"}}},
	}
	dropped := shared
	dropped.DropPayloads()
	for in, want := range map[*Inspection]int{&shared: 2, &dropped: 0} {
		stored, err := json.Marshal(in)
		testkit.OK(t, err)
		if got := strings.Count(string(stored), "private"); got != want {
			t.Errorf("got %d payloads, want %d: %s", got, want, stored)
		}
	}
}
