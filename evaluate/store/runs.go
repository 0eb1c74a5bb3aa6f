package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/thresholds"
)

// NumberRun gives a run its number, within the Write that first uses it.
func (s *Store) NumberRun(r *run.Run) (err error) {
	r.Number, err = s.conn.Int(sql("next_run"))
	return err
}

// AddRun stores a run, within the Write that stores its decisions.
func (s *Store) AddRun(r *run.Run) error {
	err := s.conn.Exec(sql("add_run"), r.Number, r.ID, r.Created, toJSON(r))
	rows := s.conn.Appender("subjects")
	for i, subject := range r.Subjects {
		name := strings.ToValidUTF8(subject.Name, "?")
		rows.Int(r.Number, int64(i)).Text(subject.Role, name, subject.Digest, subject.Clock, subject.Source)
		err = errors.Join(err, rows.End())
	}
	return errors.Join(err, rows.Flush())
}

func scanRun(row *duck.Row) (*run.Run, error) {
	r := &run.Run{Number: row.Int()}
	return r, json.Unmarshal([]byte(row.Text()), r)
}

// LoadDetectors makes the masker know the detectors of every stored run's policies.
// It is for whatever shows stored calls apart from a run.
func (s *Store) LoadDetectors() error {
	return s.conn.Each(func(row *duck.Row) error {
		r, err := scanRun(row)
		if err != nil {
			return err
		}
		return r.Restore()
	}, sql("runs_with_detectors"))
}

// ErrNoRun says that no stored run has the name that was asked for.
var ErrNoRun = errors.New("no such run; `woulddeny runs` lists them, and `woulddeny check` makes one")

// Run finds a run by its id, the start of it or its last part. The empty name is the latest run.
func (s *Store) Run(name string) (*run.Run, error) {
	if name == "latest" {
		name = ""
	}
	var found []*run.Run
	err := s.conn.Each(func(row *duck.Row) error {
		r, err := scanRun(row)
		found = append(found, r)
		return err
	}, sql("find_run"), name)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, ErrNoRun
	case len(found) > 1 && name != "":
		return nil, fmt.Errorf("%q fits both %s and %s; give more of the id", name, found[0].ID, found[1].ID)
	case found[0].Mirror: // it has no policy of its own
		return found[0], errors.Join(found[0].Restore(), s.LoadDetectors())
	}
	return found[0], found[0].Restore()
}

// PolicyRun is Run for the commands that work on a policy's denials, of which a mirror has none.
func (s *Store) PolicyRun(name string) (*run.Run, error) {
	if name == "" || name == "latest" {
		err := s.conn.Each(func(row *duck.Row) error {
			name = row.Text()
			return nil
		}, sql("latest_policy_run"))
		if err != nil {
			return nil, err
		}
	}
	r, err := s.Run(name)
	if err == nil && r.Mirror {
		return nil, fmt.Errorf("run %s is a mirror, which judges no policy; `woulddeny check` makes a run that does",
			r.ID)
	}
	return r, err
}

// Listed is a run, without its parsed policies, and its saved verdict if that is still current.
type Listed struct {
	*run.Run
	Verdict thresholds.Verdict
	Calls   int64
}

// Runs lists the runs, latest first.
func (s *Store) Runs() (runs []Listed, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		r, err := scanRun(row)
		runs = append(runs, Listed{r, thresholds.Verdict(row.Text()), row.Int()})
		return err
	}, sql("list_runs"))
	return runs, err
}

// Report returns the JSON report that was saved at this revision, or nothing.
func (s *Store) Report(r *run.Run, at Revision) (saved string, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		saved = row.Text()
		return nil
	}, sql("read_report"), r.Number, at.Of(r))
	return saved, err
}

// SaveReport keeps a run's report as of a revision, which it does not raise.
func (s *Store) SaveReport(r *run.Run, result *report.Result, at Revision) error {
	return s.conn.Write(func() error { return s.saveReport(r, result, at) })
}

// SaveLook is SaveReport for a live run, whose description changes with each look.
func (s *Store) SaveLook(r *run.Run, result *report.Result, at Revision) error {
	return s.conn.Write(func() error {
		if err := s.UpdateRun(r); err != nil {
			return err
		}
		return s.saveReport(r, result, at)
	})
}

func (s *Store) saveReport(r *run.Run, result *report.Result, at Revision) error {
	return s.conn.Exec(sql("save_report"), r.Number, string(result.Verdict), toJSON(result), at.Of(r))
}

var errDryRun = errors.New("dry run")

// Prune deletes runs and sessions from before a time, but for the latest keepRuns runs and the calls that they judged.
func (s *Store) Prune(before time.Time, keepRuns int, dryRun bool) (runs, calls int64, err error) {
	return s.prune(before, keepRuns, dryRun, false)
}

// prune goes by when calls were stored, if byArrival is set, and otherwise by their own time.
func (s *Store) prune(before time.Time, keepRuns int, dryRun, byArrival bool) (runs, calls int64, err error) {
	err = s.Write(func() (err error) {
		if err := s.forgetFiles(); err != nil {
			return err
		}
		if runs, err = s.conn.Int(sql("prune_runs"), before, keepRuns); err == nil {
			calls, err = s.conn.Int(sql("prune_calls"), before, byArrival)
		}
		if err == nil && dryRun {
			return errDryRun
		}
		return err
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return runs, calls, err
}
