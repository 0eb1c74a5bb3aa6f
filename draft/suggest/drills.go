package suggest

import (
	"context"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/replay/protection"
)

// drills tells what an edit costs in protection where no call is labelled harmful.
type drills struct {
	set protection.DrillSet
	// stopped says of each drill whether the unedited policy denies it.
	stopped []bool
}

func (d *drills) start(ctx context.Context, unedited *policy.Policy) (all, stopped int, err error) {
	d.stopped, err = d.set.Denied(ctx, unedited)
	for _, denied := range d.stopped {
		if denied {
			stopped++
		}
	}
	return len(d.stopped), stopped, err
}

func (d *drills) lostBy(ctx context.Context, edited *policy.Policy) (lost int, err error) {
	now, err := d.set.Denied(ctx, edited)
	for i, denied := range now {
		if d.stopped[i] && !denied {
			lost++
		}
	}
	return lost, err
}
