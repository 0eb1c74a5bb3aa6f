package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// FindErased says what Erase would delete.
func (s *Store) FindErased(whose Whose) (found Erased, err error) {
	if err := s.conn.Exec(sql("find_erased"), toJSON(whose.Sessions), toJSON(whose.Principals)); err != nil {
		return found, err
	}
	err = s.conn.Each(func(row *duck.Row) error {
		found.Sessions = append(found.Sessions, row.Int())
		return nil
	}, sql("read_erased_sessions"))
	if err != nil {
		return found, err
	}
	found.Calls, err = s.conn.Int(sql("count_erased_calls"))
	return found, err
}

// Erase deletes whole sessions and all that was made from them. Their bytes stay in the file until Rewrite.
func (s *Store) Erase(whose Whose) error {
	return s.Write(func() error {
		found, err := s.FindErased(whose)
		if err != nil {
			return err
		}
		if err := s.forgetFiles(); err != nil {
			return err
		}
		if err := s.resetErasedRuns(); err != nil {
			return err
		}
		return s.conn.Exec(sql("delete_erased"), toJSON(whose.SessionKeys(found)))
	})
}

// resetErasedRuns makes the runs stale that lose calls, since the loss of a denial must not earn a go.
func (s *Store) resetErasedRuns() error {
	var files []string
	err := s.conn.Each(func(row *duck.Row) error {
		files = append(files, strings.Clone(row.Text()))
		return nil
	}, sql("find_erased_files"))
	if err != nil {
		return err
	}
	var runs []*run.Run
	err = s.conn.Each(func(row *duck.Row) error {
		r, err := scanRun(row)
		if lost := row.Int(); lost > 0 || r.Stale == "" {
			r.Read, r.Stale = max(0, r.Read-lost), "sessions have been erased since; judge the traffic again"
		}
		runs = append(runs, r)
		return err
	}, sql("read_erased_runs"))
	if err != nil {
		return err
	}
	for _, r := range runs {
		forgetFiles(r, files)
		for _, inspection := range r.Inspections {
			inspection.DropPayloads()
		}
		if err := s.conn.Exec(sql("reset_erased_run"), r.Number, toJSON(r)); err != nil {
			return err
		}
	}
	return nil
}

func forgetFiles(r *run.Run, names []string) {
	const erased = "(erased)"
	for i, source := range r.Sources {
		if slices.Contains(names, source.Name) {
			r.Sources[i] = record.Source{Name: erased, Format: source.Format, Calls: source.Calls}
			r.Command = strings.ReplaceAll(r.Command, source.Name, erased)
		}
	}
}

// Rewrite puts a fresh copy in the database file's place. DuckDB leaves deleted rows in the file until it needs
// their blocks. The folder must be this process's own, and not in use.
func (f *Folder) Rewrite(ctx context.Context) error {
	if err := f.With(ctx, func(s *Store) error { return s.conn.Exec(sql("checkpoint")) }); err != nil {
		return err
	}
	if err := f.closeDatabase(); err != nil {
		return err
	}
	path, fresh := filepath.Join(f.Dir, DatabaseFile), filepath.Join(f.Scratch(), DatabaseFile)
	err := duck.Copy(ctx, path, fresh, fileOptions, settings(1))
	if err == nil {
		err = os.Rename(fresh, path)
	}
	if err != nil {
		err = fmt.Errorf("the rows are deleted, but their bytes may remain; free some disk and run this again: %w", err)
	}
	return errors.Join(err, f.openDatabase(context.WithoutCancel(ctx)))
}
