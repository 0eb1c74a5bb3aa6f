package suggest

import (
	"context"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/replay/protection"
	"github.com/woulddeny/woulddeny/toolcall"
)

// drills tells what an edit costs in protection where no call is labelled harmful.
type drills struct {
	set protection.DrillSet
	// before has the unedited policy's answer to each drill.
	before []toolcall.Action
}

func (d *drills) start(ctx context.Context, from source) (all, stopped int, err error) {
	d.before, err = d.set.Answers(ctx, from.policy)
	for _, action := range d.before {
		if from.stops(&engine.Outcome{Action: action}) {
			stopped++
		}
	}
	return len(d.before), stopped, err
}

func (d *drills) lostBy(ctx context.Context, from source, edited *policy.Policy) (lost int, err error) {
	now, err := d.set.Answers(ctx, edited)
	for i, action := range now {
		if from.loosens(d.before[i], action) {
			lost++
		}
	}
	return lost, err
}
