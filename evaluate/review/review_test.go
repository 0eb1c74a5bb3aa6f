package review_test

import (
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

// checked returns a data folder that holds one run of policy on traffic.
func checked(t *testing.T) (folder *store.Folder, r *run.Run) {
	t.Helper()
	dir := t.TempDir()
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic:    []string{testkit.File(t, "traffic.jsonl", traffic)},
		Candidates: []string{testkit.File(t, "draft.yaml", policy)},
		DataDir:    dir,
	})
	testkit.OK(t, err)
	folder, err = store.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	testkit.OK(t, folder.With(t.Context(), func(s *store.Store) error {
		r, err = s.Run("")
		return err
	}))
	return folder, r
}

const traffic = `{"id":"a","session":"s","tool":"read","arguments":{}}
{"id":"b","session":"s","tool":"drop","arguments":{"n":1}}
{"id":"c","session":"s","tool":"drop","arguments":{"n":2}}
{"id":"d","session":"s","tool":"drop","arguments":{"n":3}}
`

// opened returns a review of traffic, and its one group of denials.
func opened(t *testing.T) (*review.Review, *review.Group) {
	t.Helper()
	folder, r := checked(t)
	v, err := review.Open(t.Context(), folder, r, "")
	testkit.OK(t, err)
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

	_, err = v.Undo(t.Context(), receipt.Batch)
	testkit.OK(t, err)
	wantCounts(t, g, review.Counts{Calls: 3, Harmful: 1, Unreviewed: 2})
}

func TestASampleIsLabelledBeforeTheNextIsDrawn(t *testing.T) {
	v, g := opened(t)
	testkit.OK(t, v.Draw(t.Context(), g.ID, 1))
	calls, err := v.Calls(t.Context(), g.ID, 0, 10)
	testkit.OK(t, err)
	if len(calls) != 1 || !calls[0].Drawn {
		t.Errorf("got %+v, want the drawn call only", calls)
	}
	if v.Draw(t.Context(), g.ID, 1) == nil {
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
