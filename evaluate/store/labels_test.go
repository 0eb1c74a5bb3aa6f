package store

import (
	"errors"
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
	// sees checks the run's label.
	sees := func(r *run.Run, want string) {
		t.Helper()
		labels, _, err := s.Labels(r)
		testkit.OK(t, err)
		if !reflect.DeepEqual(labels[key], decided.LabelOf(want)) {
			t.Errorf("run %d sees %v, want %s", r.Number, labels[key], want)
		}
	}

	add(EveryRun, toolcall.Benign)
	sees(two, toolcall.Benign)

	add(one.Number, toolcall.Harmful)
	sees(one, toolcall.Harmful)
	sees(two, toolcall.Benign)

	step, err := s.GiveLabels(two, "test", map[int64]Label{key: {Label: toolcall.Harmful}})
	testkit.OK(t, err)
	sees(two, toolcall.Harmful)

	testkit.OK(t, s.Undo(Step{Number: step}))
	sees(two, toolcall.Benign)
	sees(one, toolcall.Harmful)
}

func TestOnlyAnAppendLeavesFinishedRunsTheirRevision(t *testing.T) {
	s, finished, live := newStore(t), &run.Run{}, &run.Run{LiveState: run.LiveState{Live: true}}
	nothing := func() error { return nil }
	outcome := func() error { return s.AddOutcomes([]SessionOutcome{{Session: "s1", Handoff: new(true)}}) }
	for name, c := range map[string]struct {
		write  func() error
		amends bool
	}{
		"a write":    {func() error { return s.Write(nothing) }, true},
		"an append":  {func() error { return s.Append(nothing) }, false},
		"an outcome": {func() error { return s.Append(outcome) }, true},
	} {
		before, err := s.Revision()
		testkit.OK(t, errors.Join(err, c.write()))
		after, err := s.Revision()
		testkit.OK(t, err)
		if after.Of(live) == before.Of(live) || (after.Of(finished) != before.Of(finished)) != c.amends {
			t.Errorf("%s: from %+v to %+v", name, before, after)
		}
	}
}
