package replay

import (
	"bytes"
	"context"
	"encoding/gob"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A memo is what a check found in its files, so that the next one need not read them again. What one file means
// depends on the others, as with a fork or a copy, so a memo stands for all of them or none.
// It is kept as a gob, since a source's JSON leaves fields out.
type memo struct {
	Stamp   *capture.Stamp
	Sources []record.Source
	Calls   int64
	// Overlap says that the calls were decided once they were stored, and not as they were read.
	Overlap bool
}

// storesWhole reports whether the stored traffic gets all that the run's files hold.
func (c *check) storesWhole() bool { return !c.run.Unlisted && !c.run.WithoutPayloads }

// remember keeps the run's own selection for the next check, if that could use it.
func (c *check) remember(found *memo) error {
	if found.Stamp == nil || !c.storesWhole() {
		return c.db.Unselect(c.run.Number)
	}
	var kept bytes.Buffer
	if err := gob.NewEncoder(&kept).Encode(found); err != nil {
		return err
	}
	return c.db.Remember(c.run.Number, found.Calls, kept.Bytes())
}

// replayUnchanged replays the stored calls of the last check, if the traffic would give just those again.
func (c *check) replayUnchanged(ctx context.Context, traffic *capture.Traffic) (replayed bool, err error) {
	if !c.storesWhole() {
		return false, nil
	}
	selection, kept, err := c.db.Recall()
	if err != nil {
		return false, err
	}
	var last memo
	// There may be no memo, or that of another build.
	readable := gob.NewDecoder(bytes.NewReader(kept)).Decode(&last) == nil && last.Stamp != nil
	if !readable || !traffic.Unchanged(ctx, last.Stamp) {
		return false, nil
	}
	c.run.Sources = last.Sources
	if traffic.OnSource != nil {
		for _, source := range last.Sources {
			traffic.OnSource(source)
		}
	}
	var filter run.Filter // calls that are decided as they are read are all decided
	if last.Overlap {
		filter = c.run.Filter
	}
	return true, c.replaySelection(ctx, selection, filter)
}
