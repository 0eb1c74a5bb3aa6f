package export_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/export"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/toolcall"
)

const policy = `
name: draft
rules:
  - type: tool_allowlist
    allowed: [read]
`

// checked returns a data folder that holds one run of policy on traffic.
func checked(t *testing.T) (folder *store.Folder, r *run.Run) {
	t.Helper()
	dir := t.TempDir()
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic:    []string{testkit.File(t, "traffic.jsonl", traffic)},
		Candidates: []string{testkit.File(t, "draft.yaml", policy)},
		DataDir:    dir,
	})
	testkit.OK(t, err)
	folder, err = store.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	testkit.OK(t, folder.With(t.Context(), func(s *store.Store) error {
		r, err = s.Run("")
		return err
	}))
	return folder, r
}

const traffic = `{"id":"a","session":"s","tool":"read","arguments":{}}
{"id":"=b","session":"s","tool":"drop","arguments":{}}
`

func TestQuery(t *testing.T) {
	folder, _ := checked(t)
	query := func(sql, format string, reveal bool) (string, error) {
		var out strings.Builder
		err := folder.With(t.Context(), func(s *store.Store) error {
			return export.Query(&out, s, sql, format, reveal)
		})
		return out.String(), err
	}
	const row = "SELECT 1 AS n, NULL AS x"
	for _, c := range []struct{ sql, format, want string }{
		{row, "csv", "n,x\n1,\n"},
		{row, "jsonl", `{"n":1,"x":null}` + "\n"},
		{row, "json", "[\n" + `{"n":1,"x":null}` + "\n]\n"},
		{row + " WHERE false", "json", "[]\n"},
		{row + " FROM range(2500)", "csv", "n,x\n" + strings.Repeat("1,\n", 2500)},
	} {
		if got, err := query(c.sql, c.format, false); err != nil || got != c.want {
			t.Errorf("%s as %s: %q, %v", c.sql, c.format, got, err)
		}
	}
	for _, reveal := range []bool{false, true} {
		got, err := query("SELECT 'ann.lee@example.com' AS a", "text", reveal)
		if err != nil || strings.Contains(got, "ann.lee@") != reveal {
			t.Errorf("with reveal %t: %q, %v", reveal, got, err)
		}
	}
	if _, err := query("DELETE FROM calls", "text", false); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a DELETE gave %v", err)
	}
}

func TestDeniedDecisionsOpenAsTextInASpreadsheet(t *testing.T) {
	folder, r := checked(t)
	var out strings.Builder
	denied := export.Decisions{Format: "csv", Mode: toolcall.Enforce, Denied: true}
	testkit.OK(t, folder.With(t.Context(), func(s *store.Store) error {
		return denied.Write(t.Context(), &out, folder, s, r)
	}))
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	testkit.OK(t, err)
	if len(rows) != 2 || rows[0][0] != "id" || rows[1][0] != "'=b" {
		t.Errorf("got %q, want a header and the one denied call, with its id escaped", rows)
	}
}
