package store

import (
	"errors"
	"os"
	"slices"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// callLogs are the formats in which each call is written once. The others hold histories,
// which another file may tell again.
var callLogs = []string{"calls", "csv", "parquet", "json"}

const commonID = record.CommonID

// longestShortID spares most traffic with counters the search for forks.
const longestShortID = 7

// Reconcile settles what a key alone cannot, by comparing whole files: a copy's calls take the keys of the original,
// and a rotated log's calls get keys of their own. What cannot be told is added to the sources' doubts.
// It reports whether two of the new records may be of the same call, or one has changed its key.
func (i *Import) Reconcile(sources []record.Source) (overlap bool, err error) {
	if err := i.rows.Flush(); err != nil {
		return false, err
	}
	// Calls without id or time may also be taken for those of an earlier file under the same name.
	if len(sources) == 1 && (i.First == 1 || !i.alike || sources[0].NoTime == 0) {
		others, err := i.store.conn.Int(sql("count_other_sources"), i.First, sources[0].Path)
		if err != nil || others == 0 {
			return sources[0].Repeats > 0, err
		}
	}
	renamed, err := i.rename(sources)
	if err != nil {
		return false, err
	}
	if len(sources) == 1 {
		return renamed || sources[0].Repeats > 0, nil
	}
	if err := i.addDoubts(sources, i.First); err != nil {
		return false, err
	}
	shared, err := i.store.conn.Int(sql("count_overlap"), i.First)
	return renamed || shared > 0, err
}

// rename reports whether any new record has changed its key.
func (i *Import) rename(sources []record.Source) (renamed bool, err error) {
	if err := i.compareFiles(sources); err != nil {
		return false, err
	}
	forks, err := i.joinForks()
	if err != nil || !i.compared && !forks {
		return false, err
	}
	// A file that is read again is known by the slot of its first call.
	byPath := indexByPath(sources)
	err = i.store.conn.Each(func(row *duck.Row) error {
		source := byPath[row.Text()]
		source.FirstSlot = row.Int()
		return nil
	}, sql("read_first_slots"), i.First)
	if err != nil || forks {
		return forks, err
	}
	count, err := i.store.conn.Int(sql("count_renamed"))
	return count > 0, err
}

// compareFiles finds copies and rotated logs.
func (i *Import) compareFiles(sources []record.Source) error {
	if !i.alike {
		return nil
	}
	var logs []string
	for _, source := range sources {
		if slices.Contains(callLogs, source.Format) {
			logs = append(logs, source.Path)
		}
	}
	i.compared = true
	return i.store.conn.Exec(sql("compare_files"), i.First, toJSON(logs))
}

// joinForks gives a call that is told again under another session the identity that it first had.
// It reports whether there was one.
func (i *Import) joinForks() (bool, error) {
	if i.forkableSince.IsZero() {
		return false, nil
	}
	count, err := i.store.conn.Int(i.near.in(sql("find_forks")), i.First, i.forkableSince, commonID)
	if err != nil || count == 0 {
		return false, err
	}
	return true, i.store.conn.Exec(sql("join_forks"), i.First)
}

// withStoredDoubts adds the doubts that arise beside the stored traffic. They do not touch a run on these files alone.
func (i *Import) withStoredDoubts(sources []record.Source) ([]record.Source, error) {
	if i.First == 1 || len(sources) == 0 {
		return sources, nil
	}
	sources = slices.Clone(sources)
	return sources, i.addDoubts(sources, 0)
}

// What to do about files whose calls cannot be told apart.
const (
	overlapDoubt = "it shares calls with another log, and nothing tells whether they were made once or twice; " +
		"leave the overlap out, or record an id and a time for each call"
	copyDoubt = "it has the same calls as another log, without ids or times, so they count once though they may have " +
		"been made again; leave out the copies, or record an id or a time for each call"
	sequelDoubt = "it has calls without id or time that look like stored ones, and may be counted too few times; " +
		"keep the rotated files of the log, and import them all in one command"
	reusedIDDoubt = "a short id returns in another file or request, with the same tool and arguments, " +
		"so two calls may count as one; give each call an id of its own"
	otherFormatDoubt = "it seems to hold the same traffic as a file in another format, which would count twice; " +
		"use only one of them, in a new data folder if both are stored"
)

// addDoubts compares the new files with each other and with the records from a Seq on.
func (i *Import) addDoubts(sources []record.Source, from int64) error {
	conn, byPath := i.store.conn, indexByPath(sources)
	// Each query gives pairs of files. Both get the same words, so that a report can list them together.
	doubt := func(reason, query string, args ...any) error {
		return conn.Each(func(row *duck.Row) error {
			source, otherPath := byPath[row.Text()], row.Text()
			switch other := byPath[otherPath]; {
			case source == nil:
			case other == nil:
				source.Doubt(reason + " (the stored file is " + otherPath + ")")
			default:
				source.Doubt(reason)
				other.Doubt(reason)
			}
			return nil
		}, i.near.in(query), args...)
	}
	if err := doubt(reusedIDDoubt, sql("find_reused_ids"), i.First, from, commonID); err != nil {
		return err
	}
	if i.compared {
		err := errors.Join(
			doubt(overlapDoubt, sql("find_shared_calls"), i.First, from),
			doubt(overlapDoubt, sql("find_shared_stretches"), i.First, from),
			doubt(copyDoubt, sql("find_possible_copies"), from))
		if err != nil {
			return err
		}
	}
	if i.compared && from < i.First {
		if err := doubt(sequelDoubt, sql("find_continued_logs"), i.First); err != nil {
			return err
		}
	}

	var files []map[string]string
	for _, source := range sources {
		if source.Calls > 0 {
			files = append(files, map[string]string{"source": source.Path, "format": source.Format})
		}
	}
	formats, err := conn.Int(sql("list_formats"), toJSON(files), from < i.First)
	if err == nil {
		err = doubt(reusedIDDoubt, sql("find_restarted_counters"), i.First, from, commonID, toJSON(callLogs))
	}
	if err != nil || formats < 2 {
		return err
	}
	return doubt(otherFormatDoubt, sql("find_other_formats"), i.First, from)
}

// doubtLiveIDs is the part of addDoubts that can arise between a live sender's requests.
func (i *Import) doubtLiveIDs() error {
	var found bool
	err := i.store.conn.Each(func(*duck.Row) error {
		found = true
		return nil
	}, i.near.in(sql("find_reused_ids")), i.First, 0, commonID)
	if err != nil || !found {
		return err
	}
	return i.store.AddLoss(record.Source{Name: record.LiveSource, Doubts: []string{reusedIDDoubt}})
}

// supersede takes out of the stored traffic what an earlier release read differently from the same files,
// and moves its labels to the calls as they are read now.
func (i *Import) supersede(sources []record.Source) error {
	if i.First == 1 || len(sources) == 0 {
		return nil
	}
	conn := i.store.conn
	earlier, err := conn.Int(sql("count_earlier_readings"))
	if err != nil || earlier == 0 {
		return err
	}
	files := make([]map[string]any, len(sources))
	for n, source := range sources {
		files[n] = map[string]any{"source": source.Path}
		if info, err := os.Stat(source.Path); err == nil && info.Mode().IsRegular() {
			files[n]["modified"] = info.ModTime().UnixMicro()
		}
	}
	misread, err := conn.Int(sql("find_misread"), i.First, toJSON(files))
	if err != nil || misread == 0 {
		return err
	}
	return conn.Exec(sql("supersede"), i.First, commonID)
}

func indexByPath(sources []record.Source) map[string]*record.Source {
	byPath := make(map[string]*record.Source, len(sources))
	for n := range sources {
		byPath[sources[n].Path] = &sources[n]
	}
	return byPath
}
