package store

import (
	"reflect"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestARunSeesTheLatestLabelInItsScope(t *testing.T) {
	const key = 42
	s := newStore(t)
	one, two := &run.Run{Number: 1}, &run.Run{Number: 2}
	add := func(scope int64, label string) {
		testkit.OK(t, s.Write(func() error {
			_, err := s.AddLabels(scope, map[int64]Label{key: {Label: label, Source: "test"}})
			return err
		}))
	}
	// sees checks the run's label, and returns its mark.
	sees := func(r *run.Run, want string) int64 {
		t.Helper()
		labels, _, err := s.Labels(r)
		testkit.OK(t, err)
		if !reflect.DeepEqual(labels[key], decided.LabelOf(want)) {
			t.Errorf("run %d sees %v, want %s", r.Number, labels[key], want)
		}
		mark, err := s.LabelsMark(r)
		testkit.OK(t, err)
		return mark
	}

	add(EveryRun, toolcall.Benign)
	before := sees(two, toolcall.Benign)

	add(one.Number, toolcall.Harmful)
	sees(one, toolcall.Harmful)
	if sees(two, toolcall.Benign) != before {
		t.Error("another run's label changed the mark")
	}

	add(EveryRun, toolcall.Harmful)
	if sees(two, toolcall.Harmful) == before {
		t.Error("a new label left the mark as it was, so a saved report would be reused")
	}

	undone, err := s.Undo(0)
	testkit.OK(t, err)
	if !undone || sees(two, toolcall.Benign) != before {
		t.Error("undo did not bring back the earlier labels")
	}
	sees(one, toolcall.Harmful)
}
