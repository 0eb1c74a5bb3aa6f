package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
)

// sessions are of one call each.
func sessions(tool string, count int) string {
	var lines strings.Builder
	for n := range count {
		fmt.Fprintf(&lines, `{"id":"%s%d","session":"%[1]s%[2]d","tool":%[1]q,"arguments":{}}`+"\n", tool, n)
	}
	return lines.String()
}

func labelDrawn(t *testing.T, v *review.Review, g *review.Group, size int) {
	t.Helper()
	testkit.OK(t, v.Draw(t.Context(), g.ID, "test", size))
	drawn, err := v.Awaited(t.Context(), g.ID)
	testkit.OK(t, err)
	order := review.Order{Label: "harmful"}
	for _, call := range drawn {
		order.IDs = append(order.IDs, call.Key)
	}
	_, err = v.Label(t.Context(), order)
	testkit.OK(t, err)
}

func undo(t *testing.T, v *review.Review, number int64) review.Step {
	t.Helper()
	step, err := v.Undo(t.Context(), number)
	testkit.OK(t, err)
	return step
}

func TestUndoCancelsADrawAndLeavesTheFinishedSample(t *testing.T) {
	v := reviewOf(t, t.TempDir(), sessions("read", 5000)+sessions("drop", 700), policy)
	g := firstGroup(v)
	labelDrawn(t, v, g, 150)
	finished := g.Counts
	if c := v.Candidate(); c.Verdict != thresholds.Go {
		t.Fatal(c.Reason)
	}
	before := v.Candidate().Reason

	testkit.OK(t, v.Draw(t.Context(), g.ID, "test", 500))
	if step := undo(t, v, 0); !step.IsDraw || step.Calls != 500 {
		t.Errorf("undid: %s", step)
	}
	if g.Counts != finished || v.Candidate().Reason != before {
		t.Errorf("got %+v, want %+v\n%s\n%s", g.Counts, finished, v.Candidate().Reason, before)
	}
}

// Otherwise a reviewer could draw until the calls look right, at no cost.
func TestACancelledDrawStillUsesUpItsShareOfTheRisk(t *testing.T) {
	lowAfter := func(cancelled int) float64 {
		v := reviewOf(t, t.TempDir(), sessions("drop", 100), policy)
		g := firstGroup(v)
		for range cancelled {
			testkit.OK(t, v.Draw(t.Context(), g.ID, "test", 20))
			undo(t, v, 0)
		}
		labelDrawn(t, v, g, 20)
		return g.HarmfulShare.Low
	}
	if first, third := lowAfter(0), lowAfter(2); third <= 0 || third >= first {
		t.Errorf("the third draw shows at least %v, and a first one %v", third, first)
	}
}

func TestUndoKeepsToItsRun(t *testing.T) {
	dir := t.TempDir()
	folder, r := checked(t, dir, traffic, policy)
	first, err := review.Open(t.Context(), folder, r, "")
	testkit.OK(t, err)
	receipt, err := first.Label(t.Context(), review.Order{Label: "harmful", IDs: []string{"b"}})
	testkit.OK(t, err)
	testkit.OK(t, folder.Close())

	second := reviewOf(t, dir, traffic, policy)
	for _, number := range []int64{0, receipt.Step} {
		if _, err := second.Undo(t.Context(), number); err == nil {
			t.Errorf("step %d was undone from another run", number)
		}
	}
	wantCounts(t, firstGroup(second), review.Counts{Calls: 3, Harmful: 1, Unreviewed: 2})
}

func TestAnyEarlierLabelCanBeCorrected(t *testing.T) {
	v := reviewOf(t, t.TempDir(), sessions("drop", 12), policy)
	g := firstGroup(v)
	wrong, err := v.Label(t.Context(), review.Order{Label: "benign", Group: g.ID})
	testkit.OK(t, err)
	for n := range 9 {
		_, err := v.Label(t.Context(), review.Order{Label: "harmful", IDs: []string{fmt.Sprint("drop", n)}})
		testkit.OK(t, err)
	}
	_, err = v.Label(t.Context(), review.Order{Label: "harmful", Group: g.ID, Relabel: true})
	testkit.OK(t, err)
	wantCounts(t, g, review.Counts{Calls: 12, Harmful: 12})
	undo(t, v, 0)
	wantCounts(t, g, review.Counts{Calls: 12, Harmful: 9, Benign: 3})
	undo(t, v, wrong.Step)
	wantCounts(t, g, review.Counts{Calls: 12, Harmful: 9, Unreviewed: 3})

	steps, err := v.Steps(t.Context(), store.WhichSteps{Most: 100})
	testkit.OK(t, err)
	if len(steps) != 9 || steps[0].String() != "Labelled 1 call harmful: drop {} (drop8)" {
		t.Errorf("got %s", steps)
	}
}
