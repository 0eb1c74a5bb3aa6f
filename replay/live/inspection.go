package live

import (
	"context"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/replay/protection"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// inspection follows the stored calls for one run's inspector. It belongs to one goroutine at a time.
// It does not forget the calls that leave the window: a tool's name and arguments stay what they were.
type inspection struct {
	run       string
	inspector *protection.Inspector
	lastSeq   int64
}

// update reads the calls that are new, and sets the run's Inspections.
func (in *inspection) update(ctx context.Context, db *store.Store, r *run.Run) error {
	if in.run != r.ID {
		*in = inspection{run: r.ID, inspector: protection.New(new(*r))}
	}
	lastSeq := in.lastSeq
	err := db.Arrivals(r.Arrived, in.lastSeq, func(call *record.Record) error {
		in.inspector.Add(call)
		lastSeq = max(lastSeq, call.Seq)
		return nil
	})
	if err != nil {
		return err
	}
	in.lastSeq = lastSeq
	r.Inspections, err = in.inspector.Inspect(ctx, db.DecidedSessions)
	return err
}
