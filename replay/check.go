package replay

import (
	"context"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/progress"
	"github.com/woulddeny/woulddeny/replay/internal/pass"
	"github.com/woulddeny/woulddeny/replay/protection"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A check is one run on traffic that ends.
type check struct {
	connection
	run    *run.Run
	labels []labels.Entry
}

func (c *check) replay(ctx context.Context, traffic *capture.Traffic) error {
	if traffic == nil || len(traffic.Files()) == 0 {
		return c.db.Append(func() error { return c.replayStored(ctx) })
	}
	var left *memo
	err := c.db.Append(func() (err error) {
		if err := c.db.NumberRun(c.run); err != nil {
			return err
		}
		if replayed, err := c.replayUnchanged(ctx, traffic); err != nil || replayed {
			return err
		}
		left, err = c.replayFiles(ctx, traffic)
		return err
	})
	if err != nil || left == nil {
		return err
	}
	return c.db.Append(func() error {
		if err := c.replaySelection(ctx, c.run.Number, c.run.Filter); err != nil {
			return err
		}
		return c.remember(left)
	})
}

// replayFiles stores and decides in one pass. Where files overlap, a call is only known whole once all are read.
// It then leaves the run's own selection to be replayed, and gives its memo.
func (c *check) replayFiles(ctx context.Context, traffic *capture.Traffic) (left *memo, err error) {
	files, err := c.readFiles(ctx, traffic, c.run)
	if err != nil {
		return nil, err
	}
	c.run.Sources = files.sources

	selections := []int64{c.run.Number}
	var listed []record.Source
	if !c.run.Unlisted {
		selections, listed = []int64{store.Traffic, c.run.Number}, files.sources
	}
	if err := files.calls.Finish(listed, selections...); err != nil {
		return nil, err
	}
	found := &memo{Stamp: files.stamp, Sources: files.sources, Overlap: files.overlap}
	found.Calls, err = c.db.Count(c.run.Number)
	if err != nil {
		return nil, err
	}
	if files.overlap {
		return found, c.db.DropDecisions(c.run)
	}
	if err := c.remember(found); err != nil {
		return nil, err
	}
	return nil, c.finish(ctx, files.count, files.inspector)
}

func (c *check) replayStored(ctx context.Context) (err error) {
	c.run.Sources, err = c.db.Sources(c.run.Filter.Since)
	if err != nil {
		return err
	}
	if err := c.db.NumberRun(c.run); err != nil {
		return err
	}
	return c.replaySelection(ctx, store.Traffic, c.run.Filter)
}

// replaySelection may leave out the sessions that have no call in the period of the filter.
func (c *check) replaySelection(ctx context.Context, selection int64, filter run.Filter) (err error) {
	total, err := c.db.Count(selection)
	if err != nil {
		return err
	}
	needs := c.run.Needs()
	reading := store.Reading{
		Selection: selection, AnyOrder: !needs.Order, WithoutResults: !needs.Result && !needs.History,
	}
	if !needs.Order { // otherwise, sessions outside the period spent from the same budget
		reading.Since, reading.Until = filter.Since, filter.Until
	}
	produce := func(ctx context.Context, emit func(*record.Record) error) error {
		meter, read := progress.Of(ctx), int64(0)
		return c.folder.With(ctx, func(reader *store.Store) error {
			return reader.Calls(reading, func(r *record.Record) error {
				meter.Step("replaying", read, total)
				read++
				return emit(r)
			})
		})
	}
	count, inspector, err := c.pass(ctx, &pass.Pass{Produce: produce}, c.run)
	if err != nil {
		return err
	}
	return c.finish(ctx, count, inspector)
}

// finish stores the run, whose decisions are in.
func (c *check) finish(ctx context.Context, read int64, inspector *protection.Inspector) (err error) {
	c.run.Read = read
	for _, s := range c.run.Subjects {
		if s.Clock == run.ExternalClock {
			s.Terms = s.Policy.Terms()
		}
	}
	if c.run.Inspections, err = inspector.Inspect(ctx, c.db.DecidedSessions); err != nil {
		return err
	}
	if err := labels.AddTo(c.db, c.run, c.labels); err != nil {
		return err
	}
	return c.db.AddRun(c.run)
}
