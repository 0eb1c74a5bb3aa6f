package store

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"time"
)

//go:embed migrations sql
var files embed.FS

// statements has each part of the files in sql/ that starts with "-- name: NAME".
var statements = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	heading := regexp.MustCompile(`(?m)^-- name: `)
	paths, _ := fs.Glob(files, "sql/*.sql")
	for _, path := range paths {
		text, _ := files.ReadFile(path)
		for _, part := range heading.Split(string(text), -1)[1:] {
			name, body, _ := strings.Cut(part, "\n")
			if _, taken := all[name]; taken {
				panic("store: two SQL statements are named " + name)
			}
			all[name] = body
		}
	}
	return all
})

// sql is the statement of that name. DuckDB runs an empty statement without complaint,
// so a mistyped name would lose a write or count nothing.
func sql(name string) string {
	statement, found := statements()[name]
	if !found {
		panic("store: no SQL statement is named " + name)
	}
	return statement
}

// migrate applies the files in migrations/ that the database has not had yet.
func (s *Store) migrate() error {
	version, err := s.conn.Int(sql("schema_version"))
	if err != nil {
		return err
	}
	paths, _ := fs.Glob(files, "migrations/*.sql")
	if int(version) > len(paths) {
		return fmt.Errorf("it was written by a later woulddeny (schema %d, and this one knows %d); upgrade",
			version, len(paths))
	}
	for _, path := range paths[version:] {
		version++
		text, _ := files.ReadFile(path)
		err := s.conn.Write(func() error {
			if err := s.conn.Exec(string(text)); err != nil {
				return err
			}
			return s.conn.Exec(sql("migrated"), version, time.Now())
		})
		if err != nil {
			return fmt.Errorf("migration %d: %w", version, err)
		}
	}
	return nil
}
