package replay

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/internal/pass"
	"github.com/woulddeny/woulddeny/replay/protection"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Pipeline takes traffic that ends through the stream and into a data folder.
type Pipeline struct {
	folder *evaluate.Folder
	nats   stream.Config
}

// NewPipeline works on a folder, with the NATS server of the configuration.
func NewPipeline(folder *evaluate.Folder, nats stream.Config) Pipeline {
	return Pipeline{folder: folder, nats: nats}
}

// Import stores traffic, all of it or none, and says how many calls are new and how many are stored.
func (p Pipeline) Import(ctx context.Context, traffic *capture.Traffic) (added, stored int64, err error) {
	err = p.connectFor(ctx, traffic, func(c connection, traffic *capture.Traffic) error {
		return c.db.Append(func() error {
			before, err := c.db.Count(store.Traffic)
			if err != nil {
				return err
			}
			files, err := c.readFiles(ctx, traffic, nil)
			if err != nil {
				return err
			}
			if err := files.calls.Finish(files.sources, store.Traffic); err != nil {
				return err
			}
			stored, err = c.db.Count(store.Traffic)
			added = stored - before
			return err
		})
	})
	return added, stored, err
}

// Check replays the traffic, or the stored traffic if it has no files, and gives the run's result.
// The run and its decisions are stored whole or not at all.
func (p Pipeline) Check(
	ctx context.Context, r *run.Run, traffic *capture.Traffic, entries []labels.Entry, reveal bool,
) (*report.Result, error) {
	one := &check{run: r, labels: entries}
	err := p.connectFor(ctx, traffic, func(c connection, traffic *capture.Traffic) error {
		one.connection = c
		return one.replay(ctx, traffic)
	})
	if err != nil {
		return nil, err
	}
	return p.folder.Result(ctx, r.ID, reveal)
}

// A connection is a data folder and a NATS server, ready for passes.
type connection struct {
	folder *evaluate.Folder
	db     *store.Store
	bus    *stream.Bus
}

// connectFor is connect for storing traffic, which may be nil. While that is stored, serve can store no live call.
// So on a folder that serve holds, a slow pipe is waited for first.
func (p Pipeline) connectFor(
	ctx context.Context, traffic *capture.Traffic, do func(connection, *capture.Traffic) error,
) error {
	use := func(traffic *capture.Traffic) error {
		return p.connect(ctx, func(c connection) error { return do(c, traffic) })
	}
	if traffic == nil || !p.folder.Borrowed() {
		return use(traffic)
	}
	return traffic.WithPipesDrained(ctx, p.folder.Scratch(), use)
}

func (p Pipeline) connect(ctx context.Context, do func(connection) error) error {
	config := p.nats
	if config.URL == "" {
		// The streams of a pass are in memory, but the server wants a folder of its own.
		dir, err := os.MkdirTemp(p.folder.Scratch(), "nats")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		config.Dir = dir
	}
	bus, err := stream.Connect(config)
	if err != nil {
		return err
	}
	defer bus.Close()
	return p.folder.With(ctx, func(db *store.Store) error {
		return do(connection{folder: p.folder, db: db, bus: bus})
	})
}

// pass gives the number of calls that went through. If r is set, its subjects decide them, and the
// inspector has seen them.
func (c connection) pass(
	ctx context.Context, p *pass.Pass, r *run.Run,
) (calls int64, inspector *protection.Inspector, err error) {
	p.Bus, p.Scratch = c.bus, c.folder.Scratch()
	if r != nil {
		inspector = protection.New(r)
		p.Run, p.Decisions, p.See = r, c.db.NewDecisions(r), inspector.Add
	}
	loading := c.db.Loading
	if p.Calls != nil {
		loading = c.db.LoadingFiles
	}
	err = loading(func() error {
		const manyDecisions = 1_000_000
		calls, err = p.Do(ctx)
		if r != nil && calls*int64(len(r.Subjects)) > manyDecisions {
			debug.FreeOSMemory() // what the pass held, before DuckDB takes more to sort the decisions
		}
		return err
	})
	return calls, inspector, err
}

// readFiles is what a pass over files leaves to be finished.
type readFiles struct {
	calls     *store.Import
	sources   []record.Source
	stamp     *capture.Stamp
	count     int64
	inspector *protection.Inspector
	// overlap says that the calls are not as the pass saw them.
	overlap bool
}

// readFiles adds the records of some files. If r is set, its subjects decide them in the same pass.
func (c connection) readFiles(
	ctx context.Context, traffic *capture.Traffic, r *run.Run,
) (files readFiles, err error) {
	files.calls, err = c.db.Import()
	if err != nil {
		return files, err
	}
	produce := func(ctx context.Context, emit func(*record.Record) error) (err error) {
		files.sources, files.stamp, err = traffic.WithTempDir(c.folder.Scratch()).Stamped(ctx, emit)
		return err
	}
	reading := &pass.Pass{Produce: produce, Calls: files.calls}
	files.count, files.inspector, err = c.pass(ctx, reading, r)
	if err != nil {
		return files, err
	}
	files.overlap, err = files.calls.Reconcile(files.sources)
	return files, err
}
