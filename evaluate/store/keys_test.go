package store

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// addLive stores calls as one request to serve, within a Write.
func addLive(s *Store, calls []toolcall.Call) (first int64, settled Settled, err error) {
	rows, err := s.Import()
	if err != nil {
		return 0, settled, err
	}
	namer := record.NewNamer(record.LiveSource)
	for i, call := range calls {
		r := record.Record{Call: call, Source: record.LiveSource, Seq: rows.First + int64(i)}
		namer.Name(&r)
		if err := rows.Add(&r); err != nil {
			return 0, settled, err
		}
	}
	settled, err = rows.Settle()
	return rows.First, settled, err
}

func commitLive(t testing.TB, s *Store, calls ...toolcall.Call) (first int64, settled Settled) {
	t.Helper()
	testkit.OK(t, s.Write(func() (err error) {
		first, settled, err = addLive(s, calls)
		return err
	}))
	return first, settled
}

// unrelatedCalls fill the traffic between the calls that a test is about.
func unrelatedCalls(batch, count int) []toolcall.Call {
	calls := make([]toolcall.Call, count)
	for i := range calls {
		calls[i] = call(fmt.Sprintf("toolu_%dx%dx", batch, i), "{}", "")
		calls[i].Session = fmt.Sprint("other", batch, "-", i/5)
	}
	return calls
}

// relatedCall repeats, adds to or tells again one of a few calls.
func relatedCall(random *rand.Rand) toolcall.Call {
	pick := func(from ...toolcall.JSON) toolcall.JSON { return from[random.IntN(len(from))] }
	n := random.IntN(6)
	c := call(fmt.Sprintf("toolu_%dabc", n), pick("", "{}", "{}", `{"q":1}`), pick("", "1", "2"))
	c.Session = fmt.Sprint("s", random.IntN(3))
	switch n {
	case 0:
		c.Extra = record.SpanField + `"a"}`
	case 1:
		c.ID, c.Session = "c1", ""
	case 2:
		c.Time = c.Time.Add(time.Duration(random.IntN(2)) * 24 * time.Hour)
	}
	return c
}

// The store without an index searches everything, as an import of files does.
func TestTheIndexChangesNoAnswer(t *testing.T) {
	play := func(t *testing.T, seed uint64, indexed bool) (story []string) {
		s, random := newStore(t), rand.New(rand.NewPCG(seed, 14))
		tell := func(r *record.Record) error {
			if r.Session == "" || r.Session[0] == 's' {
				story = append(story, fmt.Sprint(r.Seq, r.Digest, r.Source, r.Session))
			}
			return nil
		}
		for step := range 14 {
			if indexed && step%8 == 0 {
				testkit.OK(t, s.fillKeys())
			}
			calls := []toolcall.Call{relatedCall(random), relatedCall(random), relatedCall(random)}
			switch random.IntN(8) {
			case 0:
				importFile(t, s, fmt.Sprint(step), 0, calls...)
			case 1:
				undone := errors.New("undone")
				if err := s.Write(func() error {
					_, _, err := addLive(s, calls)
					return errors.Join(err, undone)
				}); err.Error() != undone.Error() {
					t.Fatal(err)
				}
			default:
				first, settled := commitLive(t, s, calls...)
				story = append(story, fmt.Sprint(step, settled.AllNew, settled.Adopted, len(settled.Changed)))
				testkit.OK(t, s.LiveCallsFrom(first, tell))
			}
			commitLive(t, s, unrelatedCalls(step, 2*blockSize)...)
			testkit.OK(t, s.LiveSessions([]int64{record.SessionGroup(fmt.Sprint("s", step%3))}, tell))
		}
		testkit.OK(t, s.Calls(Reading{Selection: Traffic}, tell))
		return story
	}
	for seed := range uint64(2) {
		if got, want := play(t, seed, true), play(t, seed, false); !slices.Equal(got, want) {
			t.Errorf("seed %d gives\n%q\nand without the index\n%q", seed, got, want)
		}
	}
}

func TestACommitLooksOnlyWhereItsCallsAre(t *testing.T) {
	s := newStore(t)
	testkit.OK(t, s.IndexCalls())
	commitLive(t, s, unrelatedCalls(0, 4*blockSize)...)
	seq, _ := commitLive(t, s, call("a", "{}", ""))
	commitLive(t, s, unrelatedCalls(1, 4*blockSize)...)
	last, _ := commitLive(t, s, unrelatedCalls(2, 1)...)

	nearby, err := s.nearSessions([]int64{record.SessionGroup("s")})
	testkit.OK(t, err)
	want := []seqRange{{4 * blockSize, 5*blockSize - 1}, {last, math.MaxInt64}}
	if got := nearby.ranges(); !slices.Equal(got, want) {
		t.Errorf("the session is looked for in %v, want %v", got, want)
	}
	_, settled := commitLive(t, s, call("a", "", "7"))
	if len(settled.Changed) != 1 || settled.Changed[0].After.Seq != seq {
		t.Errorf("a late result gave %+v", settled)
	}
}

func TestCallsAreFoundUnderNumbersThatPruningFreed(t *testing.T) {
	s := newStore(t)
	commitLive(t, s, unrelatedCalls(0, 2*blockSize)...)
	testkit.OK(t, s.IndexCalls())
	_, _, err := s.Prune(time.Now().Add(time.Hour), 0, false)
	testkit.OK(t, err)
	importFile(t, s, "file", 0, append([]toolcall.Call{call("a", "{}", "")}, unrelatedCalls(1, 3*blockSize)...)...)
	if _, settled := commitLive(t, s, call("a", "", "7")); len(settled.Changed) != 1 {
		t.Errorf("a late result gave %+v", settled)
	}
}

func TestRangesTakeInEverySeq(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for count := range 4 * mostRanges {
		seqs := make([]int64, count)
		for i := range seqs {
			seqs[i] = 1 + random.Int64N(1000*blockSize)
		}
		n := nearSeqs(seqs)
		if count%2 == 1 {
			n.from = 1 + random.Int64N(1000*blockSize)
			seqs = append(seqs, n.from, n.from+1, n.from+blockSize, 1<<40)
		}
		ranges := n.ranges()
		if len(ranges) > mostRanges {
			t.Fatalf("%d ranges", len(ranges))
		}
		for _, seq := range seqs {
			if !slices.ContainsFunc(ranges, func(r seqRange) bool { return r.first <= seq && seq <= r.last }) {
				t.Fatalf("%d is not in %v", seq, ranges)
			}
		}
	}
}

func TestARepeatHasTheLastWordHoweverCommitsFall(t *testing.T) {
	s := newStore(t)
	testkit.OK(t, s.IndexCalls())
	first, other := call("a", "{}", "1"), call("a", "{}", "2")
	commitLive(t, s, first)
	testkit.OK(t, s.Write(func() error {
		rows, err := s.Import()
		testkit.OK(t, err)
		for i, c := range []toolcall.Call{other, first} { // two requests
			r := record.Record{Call: c, Source: record.LiveSource, Seq: rows.First + int64(i)}
			record.NewNamer(record.LiveSource).Name(&r)
			testkit.OK(t, rows.Add(&r))
		}
		_, err = rows.Settle()
		return err
	}))
	var results []toolcall.JSON
	testkit.OK(t, s.LiveCallsFrom(1, func(r *record.Record) error {
		results = append(results, r.Result)
		return nil
	}))
	if !slices.Equal(results, []toolcall.JSON{"1"}) {
		t.Errorf("the results are %q", results)
	}
}
