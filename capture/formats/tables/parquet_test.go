package tables

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestParquetKeepsLargeNumbersAndTimes(t *testing.T) {
	db, err := duck.Open("", nil)
	testkit.OK(t, err)
	defer db.Close()
	conn, err := db.Connect(t.Context())
	testkit.OK(t, err)
	defer conn.Close()
	path := filepath.Join(t.TempDir(), "calls.parquet")
	const write = `COPY (SELECT 'a' AS "Name", {'n': 9007199254740993} AS "ARGUMENTS", now() AS time) TO $1`
	testkit.OK(t, conn.Exec(write, path))
	content, err := os.ReadFile(path)
	testkit.OK(t, err)

	if !Parquet.Recognise(reader.Head{Text: string(content)}) {
		t.Error("the file is not recognised")
	}
	found := readertest.Read(t, Parquet.Read, string(content), map[string]string{"tool": "name"})
	found.Want(t, `0 a {"n":9007199254740993}`, 0)
	if found.Source.NoTime > 0 {
		t.Error("the time was lost")
	}
}
