package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

type file struct {
	path, format string
	calls        []toolcall.Call
}

func logFile(path string, calls ...[]toolcall.Call) file {
	return file{path: path, format: "calls", calls: slices.Concat(calls...)}
}

// importTogether stores files as one command would.
func importTogether(t *testing.T, s *Store, files ...file) {
	t.Helper()
	testkit.OK(t, s.Write(func() error {
		rows, err := s.Import()
		if err != nil {
			return err
		}
		var sources []record.Source
		seq := rows.First
		for _, f := range files {
			source, namer := record.Source{Name: f.path, Path: f.path, Format: f.format}, record.NewNamer(f.path)
			for line, call := range f.calls {
				r := record.Record{Call: call, Source: f.path, Seq: seq, Line: int64(line + 1)}
				seq++
				namer.Name(&r)
				source.Count(&r)
				if err := rows.Add(&r); err != nil {
					return err
				}
			}
			sources = append(sources, source)
		}
		if _, err := rows.Reconcile(sources); err != nil {
			return err
		}
		return rows.Finish(sources, Traffic)
	}))
}

// orders makes the calls from one number up to another. In id and session, # stands for the number.
func orders(from, to int, id, session string, timed bool) (calls []toolcall.Call) {
	for n := from; n < to; n++ {
		number := fmt.Sprint(n)
		call := toolcall.Call{
			ID: strings.ReplaceAll(id, "#", number), Session: strings.ReplaceAll(session, "#", number),
			Tool: "get_order", Arguments: toolcall.JSON(`{"order":` + number + `}`),
		}
		if timed {
			call.Time = time.Unix(int64(1e9+n), 0)
		}
		calls = append(calls, call)
	}
	return calls
}

func ended(started []toolcall.Call) []toolcall.Call {
	calls := slices.Clone(started)
	for n := range calls {
		calls[n].Status, calls[n].Result = toolcall.StatusOK, `"done"`
	}
	return calls
}

func minuteLater(calls []toolcall.Call) []toolcall.Call {
	calls = slices.Clone(calls)
	for n := range calls {
		calls[n].Time = calls[n].Time.Add(time.Minute)
	}
	return calls
}

func expectStored(t *testing.T, s *Store, wantCalls int64, wantDoubt string) {
	t.Helper()
	calls, err := s.Count(Traffic)
	testkit.OK(t, err)
	sources, err := s.Sources(time.Time{})
	testkit.OK(t, err)
	var doubts string
	for _, source := range sources {
		doubts += strings.Join(source.Doubts, "\n")
	}
	if calls != wantCalls || !strings.Contains(doubts, wantDoubt) || wantDoubt == "" && doubts != "" {
		t.Errorf("%d calls with doubts %q, want %d with %q", calls, doubts, wantCalls, wantDoubt)
	}
}

func TestACallCountsOnce(t *testing.T) {
	loose, bare := orders(0, 10, "", "", false), orders(0, 10, "", "s#", false)
	more := func(n int) []toolcall.Call { return orders(n, n+1, "i#", "s#", false) }
	pair := func(a, b []toolcall.Call) []file { return []file{logFile("a", a), logFile("b", b)} }
	const long, counter = "toolu_#xY4q", "functions.get_order:#"
	reused := orders(0, 9, "call_0", "s#", false)
	timed, counted := orders(0, 10, "i#", "", true), orders(0, 9, "i#", "s", true)
	for name, c := range map[string]struct {
		files []file
		calls int64
		doubt string
	}{
		"records repeated":         {[]file{logFile("a", timed, timed)}, 10, ""},
		"copies without sessions":  {append(pair(loose, loose), logFile("c", loose)), 10, "copies"},
		"copies without ids":       {pair(bare, bare), 10, "copies"},
		"a copy that has grown":    {pair(loose[:4], loose), 10, "copies"},
		"a copy that is cut short": {pair(loose, loose[:4]), 10, "copies"},
		"copies with ids":          {pair(orders(0, 9, "i#", "", false), orders(0, 9, "i#", "", false)), 9, ""},
		"an overlap in the middle": {pair(loose, loose[2:7]), 15, "overlap"},
		"a short overlap": {
			pair(orders(0, 99, "", "s#", false), orders(96, 200, "", "s#", false)), 203, "overlap",
		},
		"an overlap in another order": {pair(loose, slices.Concat(loose[6:8], loose[2:4])), 14, "overlap"},
		"one call in common":          {pair(loose[:6], loose[5:]), 11, ""},
		"logs that poll alike": {
			pair(slices.Concat(bare[1:2], slices.Repeat(bare[:1], 9)), slices.Repeat(bare[:1], 9)), 19, "",
		},
		"starts and ends":               {[]file{logFile("a", timed, ended(timed))}, 10, ""},
		"ends that bear their own time": {pair(counted, ended(minuteLater(counted))), 9, ""},
		"a counter that starts again":   {pair(counted, minuteLater(counted)), 9, "short id"},
		"one id for all, without times": {pair(reused, reused), 9, "short id"},
		"ends under one id for all":     {pair(reused, ended(reused)), 9, ""},
		"ends in the next file":         {pair(timed, ended(timed[4:])), 10, ""},
		"exports that overlap":          {pair(timed[:7], timed[3:]), 10, ""},
		"an overlap without times": {
			pair(orders(0, 7, "i#", "", false), orders(3, 9, "i#", "", false)), 13, "shares",
		},
		"sessions that look alike": {pair(orders(0, 9, "1", "a#", true), orders(0, 9, "1", "b#", true)), 18, ""},
		"a fork":                   {pair(orders(0, 5, long, "a", true), orders(0, 9, long, "b", true)), 9, ""},
		"long counters in sessions that start together": {
			pair(orders(0, 9, counter, "a", true), orders(0, 9, counter, "b", true)), 18, "",
		},
		"rotated logs, and a copy": {
			[]file{logFile("a", bare, more(20)), logFile("b", bare, more(21)), logFile("c", bare, more(21))},
			22, "overlap",
		},
		"one traffic in two formats": {
			[]file{logFile("a", bare), {"b", "chat", orders(0, 10, "i#", "other#", false)}}, 20, "another format",
		},
		"two traffics in two formats": {
			[]file{logFile("a", bare), {"b", "chat", orders(8, 18, "i#", "other#", false)}}, 20, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			for range 2 {
				importTogether(t, s, c.files...)
				expectStored(t, s, c.calls, c.doubt)
			}
		})
	}
}

func TestFilesImportedOneByOne(t *testing.T) {
	s := newStore(t)
	importTogether(t, s, logFile("log", orders(0, 5, "", "", false)))
	importTogether(t, s, logFile("log.1", orders(0, 8, "", "", false)))
	expectStored(t, s, 8, "copies")

	s = newStore(t)
	polls := orders(0, 5, "", "s#", false)
	monday := logFile("a", polls, orders(7, 8, "", "s", false))
	tuesday := logFile("b", polls, orders(8, 9, "", "s", false))
	importTogether(t, s, monday)
	importTogether(t, s, tuesday)
	expectStored(t, s, 7, "in one command")
	importTogether(t, s, monday, tuesday)
	expectStored(t, s, 12, "overlap")
}

func TestALogThatIsReplacedUnderItsName(t *testing.T) {
	for _, session := range []string{"s#", ""} {
		s, polls := newStore(t), orders(0, 5, "", session, false)
		importTogether(t, s, logFile("log", polls[:3]))
		importTogether(t, s, logFile("log", polls))
		expectStored(t, s, 5, "")
		importTogether(t, s, logFile("log", polls[3:], orders(8, 9, "", session, false)))
		expectStored(t, s, 6, "in one command")
	}
}

func TestABetterReaderKeepsCallsAndLabels(t *testing.T) {
	now := orders(0, 4, "i#", "s", false)
	altered := func(alter func(*toolcall.Call)) []toolcall.Call {
		calls := slices.Clone(now)
		for n := range calls {
			alter(&calls[n])
		}
		return calls
	}
	for name, c := range map[string]struct {
		before          []toolcall.Call
		calls, labelled int64
	}{
		"other arguments": {altered(func(c *toolcall.Call) { c.Arguments = toolcall.Text(string(c.Arguments)) }), 4, 4},
		"another tool":    {altered(func(c *toolcall.Call) { c.Tool = "order" }), 4, 4},
		"another session": {altered(func(c *toolcall.Call) { c.Session = "" }), 4, 4},
		"fewer calls":     {orders(0, 6, "i#", "s", false), 4, 4},
		"another file":    {altered(func(c *toolcall.Call) { c.Arguments = `{"order":99}` }), 8, 4},
	} {
		t.Run(name, func(t *testing.T) {
			s, path := newStore(t), testkit.File(t, "log", "")
			testkit.OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
			importTogether(t, s, logFile(path, c.before))
			testkit.OK(t, s.Write(func() error {
				return s.conn.Exec(`INSERT INTO label_rows SELECT 1, 0, key, time, 'harmful', 'test' FROM calls;
					UPDATE migrations SET applied = $1::TIMESTAMP`, time.Now())
			}))
			importTogether(t, s, logFile(path, now))
			expectStored(t, s, c.calls, "")
			labelled, err := s.conn.Int("SELECT count(label) FROM calls")
			testkit.OK(t, err)
			if labelled != c.labelled {
				t.Errorf("%d calls have a label, want %d", labelled, c.labelled)
			}
		})
	}
}

func TestADatabaseCutShortIsRefused(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, DatabaseFile)
	testkit.OK(t, os.WriteFile(path, make([]byte, 4000), 0o600))
	if _, err := Open(t.Context(), dir, "test"); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Fatalf("got %v", err)
	}
	// The same file is harmless if its making was interrupted.
	testkit.OK(t, os.WriteFile(path+".new", nil, 0o600))
	folder, err := Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	testkit.OK(t, folder.Close())
	if _, err := os.Stat(path + ".new"); err == nil {
		t.Error("the mark outlived the making")
	}
}
