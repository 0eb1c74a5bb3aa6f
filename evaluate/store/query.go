package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Query runs a user's SELECT, which can change nothing and read no file.
// Each cell is JSON. After the last row, each is called with no cells.
func (s *Store) Query(query string, each func(columns []string, cells []toolcall.JSON) error) error {
	return s.Read(func() error {
		return s.conn.Chunks(func(chunk *duck.Chunk) error {
			columns := make([]string, len(chunk.Columns))
			for i, column := range chunk.Columns {
				columns[i] = column.Name
			}
			if chunk.Rows == 0 {
				return each(columns, nil)
			}
			for row := range chunk.Rows {
				cells := make([]toolcall.JSON, len(columns))
				for i, column := range chunk.Columns {
					cells[i] = toolcall.JSON(column.Texts[row])
				}
				if err := each(columns, cells); err != nil {
					return err
				}
			}
			return nil
		}, sql("user_query"), strings.TrimRight(query, "; \t\r\n"))
	})
}

// WriteParquet writes the decisions that produce gives. It uses a scratch
// database inside the folder, since the folder's own may not touch files.
func (f *Folder) WriteParquet(
	ctx context.Context, w io.Writer, produce func(add func(toolcall.Decision) error) error,
) error {
	dir, err := os.MkdirTemp(f.Scratch(), "export")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := duck.Open("", map[string]string{"memory_limit": "300MB", "temp_directory": dir, "threads": "2"})
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Exec(sql("parquet_table")); err != nil {
		return err
	}
	rows, path := conn.Appender("rows"), filepath.Join(dir, "decisions.parquet")
	err = produce(func(d toolcall.Decision) error { return rows.Text(toJSON(d)).End() })
	if err = errors.Join(err, rows.Flush(), conn.Exec(sql("parquet_copy"), path)); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
