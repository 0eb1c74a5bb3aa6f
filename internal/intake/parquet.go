package intake

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/woulddeny/woulddeny/internal/duck"
)

// readParquet has DuckDB read a copy of the file: Parquet is read from its end, and this may be a pipe.
func readParquet(in *input, out *sink) error {
	dir, err := os.MkdirTemp(in.TempDir, "parquet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file, err := os.Create(filepath.Join(dir, "table.parquet"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, in)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	db, err := duck.Open("", map[string]string{"memory_limit": "300MB", "threads": "1", "temp_directory": dir})
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Connect(out.ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var n int64
	return conn.Each(func(row *duck.Row) error {
		n++
		return out.document(n, row.Text(), false, func(d document) error { return out.row(n, d.Result, in.Map, true) })
	}, "SELECT to_json(t)::VARCHAR FROM read_parquet($1, hive_partitioning = false) t", file.Name())
}
