package store

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Traffic is the selection of all stored calls. A selection lists calls in traffic order, each once.
// A run's number names a selection of its own, which lasts for one pass, or as long as [Store.Remember] keeps it.
const Traffic = 0

// scanRecord reads a row of the records table.
func scanRecord(row *duck.Row) (r record.Record) {
	r.Seq, r.Digest, r.Slot, r.Key = row.Int(), row.Int(), row.Int(), row.Int()
	row.Int() // session_key follows from the rest
	r.Line = row.Int()
	row.Time() // stored_at
	r.Time, r.Source, r.ID, r.Session = row.Time(), row.Text(), row.Text(), row.Text()
	r.Agent, r.Server, r.Principal, r.Tool = row.Text(), row.Text(), row.Text(), row.Text()
	r.Arguments, r.Result = toolcall.JSON(row.Text()), toolcall.JSON(row.Text())
	r.Status, r.Label, r.Extra = row.Text(), row.Text(), toolcall.JSON(row.Text())
	r.Protocol, r.Live = record.FromJSON[toolcall.Protocol](row.Text()), record.FromJSON[toolcall.Live](row.Text())
	r.DurationMS, r.CostUSD = row.MaybeFloat(), row.MaybeFloat()
	r.TaskSuccess, r.Handoff = row.MaybeBool(), row.MaybeBool()
	r.Cwd = row.Text()
	if sampled := row.MaybeBool(); sampled != nil {
		r.Sampled = *sampled
	}
	r.Fingerprints, r.UserRequest = row.Text(), row.Text()
	r.LiftUserRequest()
	return r
}

// eachRecord runs a query whose rows are records. The record is reused.
func (s *Store) eachRecord(each func(*record.Record) error, query string, args ...any) error {
	var r record.Record
	return s.conn.Each(func(row *duck.Row) error {
		r = scanRecord(row)
		s.restorePayloads(&r)
		return each(&r)
	}, query, args...)
}

// toJSON is for values that always have a JSON form.
func toJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// Count is the number of calls in a selection.
func (s *Store) Count(selection int64) (int64, error) {
	return s.conn.Int(sql("count_selected"), selection)
}

// Unselect removes a run's own selection.
func (s *Store) Unselect(selection int64) error { return s.conn.Exec(sql("unselect"), selection) }

// Calls reads stored calls. Where any order will do, and every record lies where it was first stored,
// the table's own order serves.
func (s *Store) Calls(which Reading, each func(*record.Record) error) error {
	result := "result"
	if which.WithoutResults {
		result = "NULL::VARCHAR"
	}
	inOrder := func() error {
		return s.eachRecord(each, fmt.Sprintf(sql("read_selected"), result), which.Selection, which.Since, which.Until)
	}
	if !which.AnyOrder || !which.Since.IsZero() || !which.Until.IsZero() {
		return inOrder()
	}
	scan := fmt.Sprintf(sql("scan_records"), result)
	switch all, err := s.conn.Int(sql("selects_every_record"), which.Selection); {
	case err != nil:
		return err
	case all != 0:
		return s.eachRecord(each, scan, 0)
	}
	selected, inPlace, err := s.seqsInPlace(which.Selection)
	if err != nil {
		return err
	}
	if !inPlace {
		return inOrder()
	}
	return s.eachRecord(func(r *record.Record) error {
		if !selected.has(r.Seq) {
			return nil
		}
		return each(r)
	}, scan, selected.least)
}

// DecidedSessions reads, in order, the calls of some sessions that a run has decided. Without any it reads all.
func (s *Store) DecidedSessions(r *run.Run, groups []int64, each func(*record.Record) error) error {
	return s.eachRecord(each, sql("read_decided_sessions"), r.Number, len(groups) == 0, toJSON(groups))
}

// seqSet has a bit for each Seq.
type seqSet struct {
	words map[int64]uint64
	least int64
}

func (s *seqSet) add(seq int64) {
	s.least = min(s.least, seq)
	s.words[seq/64] |= 1 << (seq % 64)
}

func (s *seqSet) has(seq int64) bool { return s.words[seq/64]&(1<<(seq%64)) != 0 }

// seqsInPlace lists a selection's calls, unless one of their records lies out of traffic order.
func (s *Store) seqsInPlace(selection int64) (selected *seqSet, inPlace bool, err error) {
	selected, inPlace = &seqSet{words: map[int64]uint64{}, least: math.MaxInt64}, true
	err = s.conn.Each(func(row *duck.Row) error {
		if row.IsNull() {
			inPlace = false
		} else if inPlace {
			selected.add(row.Int())
		}
		return nil
	}, sql("read_own_seqs"), selection)
	return selected, inPlace, err
}

// Records looks records up by digest.
func (s *Store) Records(digests []int64) (map[int64]*record.Record, error) {
	found := map[int64]*record.Record{}
	var seqs []string
	err := s.conn.Each(func(row *duck.Row) error {
		seqs = append(seqs, strconv.FormatInt(row.Int(), 10))
		return nil
	}, sql("locate_records"), toJSON(digests))
	if err != nil || seqs == nil {
		return found, err
	}
	return found, s.eachRecord(func(r *record.Record) error {
		found[r.Digest] = new(*r)
		return nil
	}, fmt.Sprintf(sql("read_records"), strings.Join(seqs, ", ")))
}

// Reading says which stored calls are wanted. Each session comes whole and in order.
type Reading struct {
	Selection int64
	// Since and Until, if set, leave out the sessions that have no call in that period.
	Since, Until time.Time
	// AnyOrder allows the sessions to be mixed otherwise than in the traffic, which saves a sort.
	AnyOrder bool
	// WithoutResults allows the results to be left out.
	WithoutResults bool
}
