package evaluate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/internal/export"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/toolcall"
)

// DecisionsOptions say which of a run's decisions to write, and how.
type DecisionsOptions struct {
	// Format is "jsonl" (the default), "csv" or "parquet".
	Format string
	// Mode is the run's own if it is empty.
	Mode toolcall.Mode
	// Denied keeps only the calls that are denied or unevaluated.
	Denied bool
	// WithBaseline adds the baseline's rows to the candidates'.
	WithBaseline bool
	// Reveal leaves personal data and secrets unmasked.
	Reveal bool
	// Asked keeps only the calls that a person would be asked about, or with Denied adds them.
	Asked bool
}

// WriteDecisions writes a row for each call and candidate of the named run, in traffic order.
func (f *Folder) WriteDecisions(ctx context.Context, w io.Writer, run string, options DecisionsOptions) error {
	return f.With(ctx, func(s *store.Store) error {
		r, decisions, err := options.choose(s, run)
		if err != nil {
			return err
		}
		return decisions.Write(ctx, w, f.Folder, s, r)
	})
}

// SaveDecisions is WriteDecisions into a file, which a mistake in the run's name or the options leaves as it was.
// A new file that is unmasked is for its owner alone.
func (f *Folder) SaveDecisions(ctx context.Context, path, run string, options DecisionsOptions) error {
	return f.With(ctx, func(s *store.Store) error {
		r, decisions, err := options.choose(s, run)
		if err != nil {
			return err
		}
		permissions := os.FileMode(0o644)
		if options.Reveal {
			permissions = 0o600
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, permissions)
		if err != nil {
			return err
		}
		return errors.Join(decisions.Write(ctx, file, f.Folder, s, r), file.Close())
	})
}

// choose finds the run, and checks the options and fills in their defaults.
func (o DecisionsOptions) choose(s *store.Store, name string) (*run.Run, export.Decisions, error) {
	chosen := export.Decisions{Denied: o.Denied, Asked: o.Asked, WithBaseline: o.WithBaseline, Reveal: o.Reveal}
	r, err := s.Run(name)
	if err != nil {
		return nil, chosen, err
	}
	if chosen.Format, err = hint.OneOf("format", cmp.Or(o.Format, "jsonl"), "jsonl", "csv", "parquet"); err != nil {
		return nil, chosen, err
	}
	mode, err := hint.OneOf("mode", string(cmp.Or(o.Mode, r.Mode)), "monitor", "enforce")
	chosen.Mode = toolcall.Mode(strings.ToUpper(mode))
	return r, chosen, err
}

// QueryOptions say how to write the rows of a query.
type QueryOptions struct {
	// Format is "text" (the default), "json", "jsonl" or "csv".
	Format string
	// Reveal leaves personal data and secrets unmasked.
	Reveal bool
}

// Query writes the result of one SELECT on the views calls, decisions, runs, policies and labels.
// The statement can change nothing and read no file.
func (f *Folder) Query(ctx context.Context, w io.Writer, sql string, options QueryOptions) error {
	format, err := hint.OneOf("format", cmp.Or(options.Format, "text"), "text", "json", "jsonl", "csv")
	if err != nil {
		return err
	}
	// The view of runs shows no verdict that is out of date, so those are worked out first.
	if strings.Contains(strings.ToLower(sql), "runs") {
		if _, err := f.Runs(ctx); err != nil {
			return err
		}
	}
	return f.With(ctx, func(s *store.Store) error { return export.Query(w, s, sql, format, options.Reveal) })
}
