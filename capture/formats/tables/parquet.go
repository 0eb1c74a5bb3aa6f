package tables

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Parquet is a table in Apache Parquet.
var Parquet = reader.Format{
	Name:      "parquet",
	Title:     "a Parquet table",
	Recognise: func(head reader.Head) bool { return strings.HasPrefix(head.Text, "PAR1") },
	Read:      readParquet,
}

// readParquet has DuckDB read a copy of the file: Parquet is read from its end, and this may be a pipe.
func readParquet(in *reader.Input, out *reader.Sink) error {
	dir, err := os.MkdirTemp(in.TempDir, "parquet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "table.parquet")
	if err := copyTo(path, in); err != nil {
		return err
	}
	db, err := duck.Open("", map[string]string{"memory_limit": "300MB", "threads": "1", "temp_directory": dir})
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Connect(out.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	calls := rows{out: out, mapping: in.Map, keepOthers: true}
	total, err := conn.Int("SELECT sum(num_rows)::BIGINT FROM parquet_file_metadata($1)", path)
	if err != nil {
		return err
	}
	var number int64
	meter := out.Meter()
	return conn.Each(func(row *duck.Row) error {
		meter.Step("reading the table's rows", number, total)
		number++
		document, ok := out.Document(number, row.Text())
		if !ok {
			return nil
		}
		return calls.read(number, document.Result)
	}, "SELECT to_json(t)::VARCHAR FROM read_parquet($1, hive_partitioning = false) t", path)
}

func copyTo(path string, r io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return errors.Join(err, file.Close())
}
