package store

import (
	"slices"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// newStore connects to an empty data folder.
func newStore(t testing.TB) *Store {
	folder, err := Open(t.Context(), t.TempDir(), "test")
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	conn, err := folder.db.Connect(t.Context())
	testkit.OK(t, err)
	t.Cleanup(func() { conn.Close() })
	return &Store{
		conn: conn, feed: &folder.feed, keys: &folder.keys, reconciled: &folder.reconciled, losses: &folder.losses,
	}
}

// importFile stores calls as the reading of one file, in which some other records were rejected.
func importFile(t *testing.T, s *Store, path string, rejected int64, calls ...toolcall.Call) {
	t.Helper()
	testkit.OK(t, s.Write(func() error {
		rows, err := s.Import()
		if err != nil {
			return err
		}
		source := record.Source{Name: path, Path: path, Rejected: rejected}
		namer := record.NewNamer(path)
		for i, call := range calls {
			r := record.Record{Call: call, Source: path, Seq: rows.First + int64(i)}
			namer.Name(&r)
			source.Count(&r)
			if err := rows.Add(&r); err != nil {
				return err
			}
		}
		sources := []record.Source{source}
		if _, err := rows.Reconcile(sources); err != nil {
			return err
		}
		return rows.Finish(sources, Traffic)
	}))
}

func call(id string, arguments, result toolcall.JSON) toolcall.Call {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	return toolcall.Call{ID: id, Session: "s", Tool: "search", Time: noon, Arguments: arguments, Result: result}
}

func TestWhichRecordsAreOneCall(t *testing.T) {
	first := call("a", `{"q":1}`, "")
	nextDay, otherSession := first, first
	nextDay.Time = first.Time.Add(24 * time.Hour)
	otherSession.Session = "other"
	apart := []string{`a {"q":1} `, `b {} `, `a {"q":1} `}
	for name, c := range map[string]struct {
		later toolcall.Call
		// want is each stored call's id, arguments and result, in traffic order.
		want []string
	}{
		"a repeat is dropped":               {first, []string{`a {"q":1} `, `b {} `}},
		"a result joins its call, in place": {call("a", `{"q":1}`, "7"), []string{`a {"q":1} 7`, `b {} `}},
		"a record without arguments fits":   {call("a", "", "7"), []string{`a {"q":1} 7`, `b {} `}},
		"other arguments are another call":  {call("a", `{"q":2}`, ""), []string{`a {"q":1} `, `b {} `, `a {"q":2} `}},
		"another day is another call":       {nextDay, apart},
		"another session is another call":   {otherSession, apart},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			importFile(t, s, "first.jsonl", 0, first, call("b", "{}", ""))
			for reading := range 2 { // the second reading must change nothing
				importFile(t, s, "later.jsonl", 0, c.later)
				var got []string
				testkit.OK(t, s.Calls(Reading{Selection: Traffic}, func(r *record.Record) error {
					got = append(got, r.ID+" "+string(r.Arguments)+" "+string(r.Result))
					return nil
				}))
				if !slices.Equal(got, c.want) {
					t.Errorf("reading %d left %q, want %q", reading+1, got, c.want)
				}
			}
		})
	}
}
