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
	var overlap bool
	err := c.db.Append(func() (err error) {
		overlap, err = c.replayFiles(ctx, traffic)
		return err
	})
	if err != nil || !overlap {
		return err
	}
	return c.db.Append(func() error {
		if err := c.replaySelection(ctx, c.run.Number); err != nil {
			return err
		}
		return c.db.Unselect(c.run.Number)
	})
}

// replayFiles stores and decides in one pass. Where files overlap, a call is only known whole once all are read.
// It then leaves the run's own selection to be replayed.
func (c *check) replayFiles(ctx context.Context, traffic *capture.Traffic) (overlap bool, err error) {
	if err := c.db.NumberRun(c.run); err != nil {
		return false, err
	}
	files, err := c.readFiles(ctx, traffic, c.run)
	if err != nil {
		return false, err
	}
	c.run.Sources = files.sources

	var selections []int64
	var listed []record.Source
	if !c.run.Unlisted {
		selections, listed = []int64{store.Traffic}, files.sources
	}
	if files.overlap {
		if err := c.db.DropDecisions(c.run); err != nil {
			return false, err
		}
		return true, files.calls.Finish(listed, append(selections, c.run.Number)...)
	}
	if err := files.calls.Finish(listed, selections...); err != nil {
		return false, err
	}
	return false, c.finish(ctx, files.count, files.inspector)
}

func (c *check) replayStored(ctx context.Context) (err error) {
	c.run.Sources, err = c.db.Sources(c.run.Filter.Since)
	if err != nil {
		return err
	}
	if err := c.db.NumberRun(c.run); err != nil {
		return err
	}
	return c.replaySelection(ctx, store.Traffic)
}

func (c *check) replaySelection(ctx context.Context, selection int64) (err error) {
	total, err := c.db.Count(selection)
	if err != nil {
		return err
	}
	needs := c.run.Needs()
	reading := store.Reading{
		Selection: selection, AnyOrder: !needs.Order, WithoutResults: !needs.Result && !needs.History,
	}
	if !needs.Order { // otherwise, sessions outside the period spent from the same budget
		reading.Since, reading.Until = c.run.Filter.Since, c.run.Filter.Until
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
