package store

import (
	"path/filepath"
	"testing"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// Earlier releases left row groups of up to DuckDB's own size, and the last of them may be far from full.
func TestRowsCanBeAddedToLargerRowGroups(t *testing.T) {
	const before, added = 100_000, 60_000
	path := filepath.Join(t.TempDir(), "it's.duckdb")
	use := func(db *duck.Local, err error, do func(*duck.Conn)) {
		testkit.OK(t, err)
		conn, err := db.Connect(t.Context())
		testkit.OK(t, err)
		do(conn)
		conn.Close()
		testkit.OK(t, db.Close())
	}
	db, err := duck.Open(path, map[string]string{"storage_compatibility_version": "v1.2.0"})
	use(db, err, func(conn *duck.Conn) {
		testkit.OK(t, conn.Exec("CREATE TABLE t AS SELECT range AS n, 'x' || range AS text FROM range($1)", before))
	})
	db, err = openFile(path)
	use(db, err, func(conn *duck.Conn) {
		const step = added / 20 // small commits go into the table's last group
		for from := before; from < before+added; from += step {
			testkit.OK(t, conn.Exec("INSERT INTO t SELECT range, 'x' || range FROM range($1, $2)", from, from+step))
		}
		testkit.OK(t, conn.Exec("DELETE FROM t WHERE n % 2 = 1; CHECKPOINT"))
	})
	db, err = openFile(path)
	use(db, err, func(conn *duck.Conn) {
		rows, err := conn.Int("SELECT count(DISTINCT n) FROM t WHERE text = 'x' || n AND n % 2 = 0")
		testkit.OK(t, err)
		largest, err := conn.Int("SELECT max(count) FROM pragma_storage_info('t')")
		testkit.OK(t, err)
		if rows != (before+added)/2 || largest > before {
			t.Errorf("%d rows, and up to %d in a group", rows, largest)
		}
	})
}
