package review

import (
	"cmp"
	"context"
	"fmt"

	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Step is a labelling or a draw in this run's review.
type Step struct {
	store.Step
	example
}

type example struct {
	// Example is one of a step's calls, or nil if the review lacks that one. Group is the id of its group.
	Example *Call
	Group   string
}

// OfOneCall reports whether the step is the label of a single call.
func (s Step) OfOneCall() bool { return s.Calls == 1 && !s.IsDraw }

// What says what was done, but not to which calls.
func (s Step) What() string {
	if s.IsDraw {
		return "Drew " + human.Count(s.Calls, "call") + " at random"
	}
	return "Labelled " + human.Count(s.Calls, "call") + " " + cmp.Or(s.Label, "from a file")
}

func (s Step) String() string { return s.What() + s.which() }

// Undone says that the step has been taken back.
func (s Step) Undone() string {
	if s.IsDraw {
		return "Cancelled the draw of " + human.Count(s.Calls, "call") + s.which()
	}
	return "Took back " + human.Count(s.Calls, "label") + " (" + cmp.Or(s.Label, "from a file") + ")" + s.which()
}

func (s Step) which() string {
	if s.Example == nil {
		return ""
	}
	call := human.Clip(s.Example.Tool+" "+s.Example.Short(), 80) + " (" + s.Example.ID + ")"
	if s.Calls > 1 {
		return ", such as " + call
	}
	return ": " + call
}

// Steps lists what has been done in this run's review and not undone, latest first.
func (v *Review) Steps(ctx context.Context, which store.WhichSteps) ([]Step, error) {
	stored, err := store.Get(ctx, v.folder, func(s *store.Store) ([]store.Step, error) { return s.Steps(v.run, which) })
	if err == nil {
		err = v.findExamples(ctx, stored)
	}
	steps := make([]Step, len(stored))
	for i, step := range stored {
		steps[i] = Step{Step: step, example: v.examples[step.Key]}
	}
	return steps, err
}

// findExamples keeps them, since a page asks again every second or two.
func (v *Review) findExamples(ctx context.Context, steps []store.Step) error {
	wanted := map[int64]bool{}
	for _, step := range steps {
		if _, known := v.examples[step.Key]; !known {
			wanted[step.Key] = true
		}
	}
	var indexes []int32
	for i := 0; i < len(v.calls) && len(indexes) < len(wanted); i++ {
		if wanted[v.calls[i].Key] {
			indexes = append(indexes, int32(i))
		}
	}
	if indexes == nil {
		return nil
	}
	calls, err := v.show(ctx, indexes, v.masker)
	for _, call := range calls {
		key, _ := labels.ParseKey(call.Key) // it was made from a number
		v.examples[key] = example{Example: &call, Group: v.GroupOf(call.Key)}
	}
	return err
}

// Undo takes back the step of that number, or with 0 the latest. A step in another run's review is left alone.
func (v *Review) Undo(ctx context.Context, number int64) (Step, error) {
	steps, err := v.Steps(ctx, store.WhichSteps{Most: 1, Number: number})
	switch {
	case err != nil:
		return Step{}, err
	case len(steps) == 0 && number == 0:
		return Step{}, fmt.Errorf("there is nothing to undo in run %s; name the run in which it was done with --run",
			v.run.ID)
	case len(steps) == 0:
		return Step{}, fmt.Errorf("step %d has been undone already, or is not of run %s", number, v.run.ID)
	}
	return steps[0], v.change(ctx, func(s *store.Store) error { return s.Undo(steps[0].Step) })
}
