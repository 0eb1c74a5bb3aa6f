package store

import (
	"encoding/base64"

	"github.com/woulddeny/woulddeny/internal/duck"
)

// Remember keeps a run's own selection, of so many calls, with a memo on the files that it came from.
// Both last until files are next stored, or anything is pruned or erased. Storing the same files again
// could only then add something to the stored traffic.
func (s *Store) Remember(selection, calls int64, memo []byte) error {
	if err := s.forgetFiles(); err != nil {
		return err
	}
	return s.conn.Exec(sql("remember_files"), selection, calls, base64.StdEncoding.EncodeToString(memo))
}

// Recall gives what Remember was last given. The memo is empty if that is gone, or any of its calls.
func (s *Store) Recall() (selection int64, memo []byte, err error) {
	err = s.conn.Each(func(row *duck.Row) (err error) {
		selection = row.Int()
		memo, err = base64.StdEncoding.DecodeString(row.Text())
		return err
	}, sql("recall_files"))
	return selection, memo, err
}

func (s *Store) forgetFiles() error { return s.conn.Exec(sql("forget_files")) }
