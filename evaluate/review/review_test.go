package review_test

import (
	"encoding/json"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
)

const policy = `
name: draft
rules:
  - type: tool_allowlist
    allowed: [read]
`

// reviewOf checks calls in a data folder, and opens the review of that run.
func reviewOf(t *testing.T, dir, calls, policy string) *review.Review {
	t.Helper()
	folder, r := checked(t, dir, calls, policy)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	v, err := review.Open(t.Context(), folder, r, "")
	testkit.OK(t, err)
	return v
}

// checked leaves it to the caller to close the folder.
func checked(t *testing.T, dir, calls, policy string) (*store.Folder, *run.Run) {
	t.Helper()
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic:    []string{testkit.File(t, "traffic.jsonl", calls)},
		Candidates: []string{testkit.File(t, "draft.yaml", policy)},
		DataDir:    dir,
	})
	testkit.OK(t, err)
	folder, err := store.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	r, err := store.Get(t.Context(), folder, func(s *store.Store) (*run.Run, error) { return s.Run("") })
	testkit.OK(t, err)
	return folder, r
}

func firstGroup(v *review.Review) *review.Group {
	groups, _ := v.Groups(1)
	return groups[0]
}

const traffic = `{"id":"a","session":"s","tool":"read","arguments":{}}
{"id":"b","session":"s","tool":"drop","arguments":{"n":1}}
{"id":"c","session":"s","tool":"drop","arguments":{"n":2}}
{"id":"d","session":"s","tool":"drop","arguments":{"n":3}}
`

// opened returns a review of traffic, and its one group of denials.
func opened(t *testing.T) (*review.Review, *review.Group) {
	t.Helper()
	v := reviewOf(t, t.TempDir(), traffic, policy)
	groups, _ := v.Groups(10)
	if len(groups) != 2 || groups[0].Tool != "drop" || groups[1].Rule != "" {
		t.Fatalf("got %+v, want the denials and then the allowed call", groups)
	}
	return v, groups[0]
}

func wantCounts(t *testing.T, g *review.Group, want review.Counts) {
	t.Helper()
	want.Seen = g.Seen
	if g.Counts != want {
		t.Errorf("got %+v, want %+v", g.Counts, want)
	}
}

func TestAGroupLabelSparesEarlierLabelsAndCanBeUndone(t *testing.T) {
	v, g := opened(t)
	_, err := v.Label(t.Context(), review.Order{Label: "harmful", IDs: []string{"b"}})
	testkit.OK(t, err)
	receipt, err := v.Label(t.Context(), review.Order{Label: "benign", Group: g.ID})
	testkit.OK(t, err)
	wantCounts(t, g, review.Counts{Calls: 3, Harmful: 1, Benign: 2})

	_, err = v.Undo(t.Context(), receipt.Step)
	testkit.OK(t, err)
	wantCounts(t, g, review.Counts{Calls: 3, Harmful: 1, Unreviewed: 2})
}

func TestASampleIsLabelledBeforeTheNextIsDrawn(t *testing.T) {
	v, g := opened(t)
	testkit.OK(t, v.Draw(t.Context(), g.ID, "test", 1))
	calls, err := v.Awaited(t.Context(), g.ID)
	testkit.OK(t, err)
	if len(calls) != 1 || !calls[0].Drawn {
		t.Errorf("got %+v, want the drawn call only", calls)
	}
	if v.Draw(t.Context(), g.ID, "test", 1) == nil {
		t.Error("a second sample was drawn")
	}
}

func TestAnUnclearOrderLabelsNothing(t *testing.T) {
	v, g := opened(t)
	for _, order := range []review.Order{
		{Label: "benign"},
		{Label: "benign", Group: g.ID, Tool: "drop"},
		{Label: "benign", IDs: []string{"b", "typo"}},
		{Label: "maybe", Group: g.ID},
	} {
		if _, err := v.Label(t.Context(), order); err == nil {
			t.Errorf("%+v was accepted", order)
		}
	}
	testkit.OK(t, v.Refresh(t.Context()))
	wantCounts(t, g, review.Counts{Calls: 3, Unreviewed: 3})
}

func TestAGroupThatHasChangedSinceItWasSeenIsNotLabelled(t *testing.T) {
	v, g := opened(t)
	seen := g.Seen
	_, err := v.Label(t.Context(), review.Order{Label: "harmful", IDs: []string{"b"}})
	testkit.OK(t, err)
	if _, err := v.Label(t.Context(), review.Order{Label: "benign", Group: g.ID, Seen: seen}); err == nil {
		t.Error("the group was labelled")
	}
	_, err = v.Label(t.Context(), review.Order{Label: "benign", Group: g.ID, Seen: g.Seen})
	testkit.OK(t, err)
	wantCounts(t, g, review.Counts{Calls: 3, Harmful: 1, Benign: 2})
}

func TestAReviewForOneUseSaysWhatAnyOtherDoes(t *testing.T) {
	folder, r := checked(t, t.TempDir(), traffic, policy)
	// The first takes the check's saved report, and the second must count.
	for _, id := range []string{"", "b"} {
		once, err := review.OpenOnce(t.Context(), folder, r, "")
		testkit.OK(t, err)
		if id != "" {
			_, err = once.Label(t.Context(), review.Order{Label: "harmful", IDs: []string{id}})
			testkit.OK(t, err)
		}
		lasting, err := review.Open(t.Context(), folder, r, "")
		testkit.OK(t, err)
		says := func(v *review.Review) string {
			groups, _ := v.Groups(10)
			c := v.Candidate()
			text, err := json.Marshal([]any{groups, c.Verdict, c.Reason, c.Checks})
			testkit.OK(t, err)
			return string(text)
		}
		if got, want := says(once), says(lasting); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
