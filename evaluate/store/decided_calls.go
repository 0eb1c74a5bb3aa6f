package store

import (
	"math"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// DecidedCalls reads every call that all of a run's subjects decided, session by session, with its record's own label.
// The value is reused.
func (s *Store) DecidedCalls(r *run.Run, each func(*decided.Call)) error {
	return NewCallReader(r).All(s, func(c *decided.Call) error {
		each(c)
		return nil
	})
}

// CallReader reads a run's decided calls: first all, and then again those that change.
// An outcome has the same address in every reading.
type CallReader struct {
	run      *run.Run
	outcomes outcomes
	// issued maps each conversation handle to the call that first returned it.
	issued map[string]int64
	// coding has what was last made of a record's fields. It is nil unless the run is on permission files.
	coding map[codingFields]*decided.Coding
}

var everySeq = seqRange{0, math.MaxInt64}

// rowGroup is how many rows DuckDB skips at once, if their least and greatest seq rule them out.
const rowGroup = 122_880

// NewCallReader makes a reader, on which All must come first.
func NewCallReader(r *run.Run) *CallReader {
	cr := &CallReader{run: r, outcomes: outcomes{}, issued: map[string]int64{}}
	if r.IsCoding() {
		cr.coding = map[codingFields]*decided.Coding{}
	}
	return cr
}

// All is DecidedCalls.
func (cr *CallReader) All(s *Store, each func(*decided.Call) error) error {
	if err := s.addOutcomes(cr.outcomes, cr.run, everySeq); err != nil {
		return err
	}
	err := s.conn.Each(func(row *duck.Row) error {
		handle := row.Text()
		cr.issued[handle] = row.Int()
		return nil
	}, sql("read_handles"), cr.run.Number)
	if err != nil {
		return err
	}
	c := decided.Call{Answers: make([]decided.Answer, len(cr.run.Subjects))}
	return s.conn.Each(func(row *duck.Row) error {
		cr.scan(row, &c)
		cr.markIssued(&c)
		return each(&c)
	}, cr.query(false), cr.run.Number, cr.run.Arrived)
}

// Chunk takes from the start of some ordered seqs those that Some should be asked for at once.
func Chunk(seqs []int64) []int64 {
	const most = 50_000
	n := 1
	for n < min(most, len(seqs)) && seqs[n]-seqs[n-1] < rowGroup {
		n++
	}
	return seqs[:n]
}

// Some reads, in any order, the calls with these ordered seqs that All would now give. Newest is about the last seq
// stored. Affected lists the calls that sent a handle which one of these turns out to have issued.
func (cr *CallReader) Some(s *Store, seqs []int64, newest int64) (calls []decided.Call, affected []int64, err error) {
	wanted := seqRange{seqs[0], seqs[len(seqs)-1]}
	if err := s.addOutcomes(cr.outcomes, cr.run, wanted); err != nil {
		return nil, nil, err
	}
	calls = make([]decided.Call, 0, len(seqs))
	missing, found, query := slices.Clone(seqs), make(map[int64]bool, len(seqs)), cr.query(true)
	var newHandles []string
	take := func(row *duck.Row) error {
		c := decided.Call{Answers: make([]decided.Answer, len(cr.run.Subjects))}
		if inWindow := cr.scan(row, &c); inWindow {
			calls = append(calls, c)
		}
		found[c.Seq] = true
		if cr.noteIssued(&c) {
			newHandles = append(newHandles, c.Protocol.HandleReturned)
		}
		return nil
	}
	// A call's record lies at its own seq or, if a later one added to it, most likely near the end.
	for _, among := range []seqRange{wanted, {newest - rowGroup, math.MaxInt64}, everySeq} {
		err := s.conn.Each(take, query, cr.run.Number, cr.run.Arrived,
			toJSON(missing), wanted.first, wanted.last, among.first, among.last)
		if err != nil {
			return nil, nil, err
		}
		missing = slices.DeleteFunc(missing, func(seq int64) bool { return found[seq] })
		if len(missing) == 0 {
			break
		}
	}
	for i := range calls {
		cr.markIssued(&calls[i])
	}
	if len(newHandles) > 0 {
		affected, err = s.seqs(sql("find_handle_senders"), cr.run.Number, toJSON(newHandles), wanted.first)
	}
	return calls, slices.DeleteFunc(affected, func(seq int64) bool { return found[seq] }), err
}

func (cr *CallReader) query(some bool) string {
	subjects := make([]int, len(cr.run.Subjects))
	for i := range subjects {
		subjects[i] = i
	}
	var query strings.Builder
	text := template.Must(template.New("").Parse(sql("read_decided_calls")))
	data := map[string]any{"Subjects": subjects, "Some": some, "Coding": cr.coding != nil}
	if err := text.Execute(&query, data); err != nil {
		panic(err) // the template and its data are fixed
	}
	return query.String()
}

func (cr *CallReader) scan(row *duck.Row, c *decided.Call) (inWindow bool) {
	inWindow = row.Int() != 0
	c.Session, c.Seq, c.Record, c.Key, c.HasSession = row.Int(), row.Int(), row.Int(), row.Int(), row.Int() != 0
	c.Tool, c.Agent, c.Time, c.Status = row.Text(), row.Text(), row.Time(), row.Text()
	c.Label = decided.LabelOf(row.Text())
	c.Cost, c.Success, c.Handoff = row.MaybeFloat(), row.MaybeBool(), row.MaybeBool()
	c.Duration = row.MaybeFloat()
	c.Protocol, c.Live = record.FromJSON[toolcall.Protocol](row.Text()), record.FromJSON[toolcall.Live](row.Text())
	extra := toolcall.JSON(row.Text())
	c.Turns = decided.TurnsOf(extra)
	if cr.coding != nil {
		c.Coding = cr.codingOf(codingFields{row.Text(), row.Text(), row.Text(), toolcall.CodingOf(extra)})
	}
	for i := range c.Answers {
		c.Answers[i] = decided.Answer{
			Monitor: cr.outcomes.get(row.Int()), Enforce: cr.outcomes.get(row.Int()),
			Took: time.Duration(row.Int()), Wait: time.Duration(row.Int()),
		}
	}
	return inWindow
}

// noteIssued reports whether a call is the earliest so far to return its handle.
func (cr *CallReader) noteIssued(c *decided.Call) bool {
	if c.Protocol == nil || c.Protocol.HandleReturned == "" {
		return false
	}
	if first, seen := cr.issued[c.Protocol.HandleReturned]; seen && first <= c.Seq {
		return false
	}
	cr.issued[strings.Clone(c.Protocol.HandleReturned)] = c.Seq
	return true
}

func (cr *CallReader) markIssued(c *decided.Call) {
	c.HandleIssued = false
	if c.Protocol != nil {
		first, seen := cr.issued[c.Protocol.HandleSent]
		c.HandleIssued = seen && first < c.Seq
	}
}

// DecidedSeqs finds the calls with these keys that a run has decided.
func (s *Store) DecidedSeqs(r *run.Run, keys []int64) ([]int64, error) {
	return s.seqs(sql("find_decided_keys"), r.Number, toJSON(keys))
}

// CountTraffic counts the stored calls from one seq to another.
func (s *Store) CountTraffic(first, last int64) (int64, error) {
	return s.conn.Int(sql("count_traffic_between"), first, last)
}

func (s *Store) seqs(query string, args ...any) (seqs []int64, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		seqs = append(seqs, row.Int())
		return nil
	}, query, args...)
	return seqs, err
}

// codingFields are those of a record that say whose call it was. Most calls of a session share them.
type codingFields struct {
	principal, source, cwd string
	client                 toolcall.Coding
}

func (cr *CallReader) codingOf(f codingFields) *decided.Coding {
	const mostKept = 1000
	if known := cr.coding[f]; known != nil {
		return known
	}
	if len(cr.coding) == mostKept {
		clear(cr.coding)
	}
	cr.coding[f] = new(decided.CodingOf(f.principal, f.source, f.cwd, f.client))
	return cr.coding[f]
}
