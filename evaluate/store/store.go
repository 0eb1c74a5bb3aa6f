package store

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/vault"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// Store is one connection to the database, for one goroutine at a time.
type Store struct {
	conn *duck.Conn
	// file is nil if the database is another process's.
	file    *os.File
	written written
	// amends says that the write under way may change a finished run.
	amends bool
	// The rest is the folder's.
	feed       *feed
	keys       *keys
	reconciled *reconciled
	losses     *losses
	payloads   *vault.Vault
}

// With lends do a connection whose statements end when ctx does.
func (f *Folder) With(ctx context.Context, do func(*Store) error) error {
	conn, err := f.db.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(&Store{
		conn: conn, file: f.file, feed: &f.feed,
		keys: &f.keys, reconciled: &f.reconciled, losses: &f.losses, payloads: f.payloads,
	})
}

// Get is [Folder.With] for a function that returns a value.
func Get[T any](ctx context.Context, f *Folder, do func(*Store) (T, error)) (value T, err error) {
	err = f.With(ctx, func(s *Store) error {
		value, err = do(s)
		return err
	})
	return value, err
}

// Read shows do one unchanging state.
func (s *Store) Read(do func() error) error { return s.conn.Read(do) }

// Loading runs do, a bulk load, with three tunings, unless the database is another process's.
// DuckDB gets one thread: with more, the one that appends spins while another does its work.
// It does not try the compression methods that take long to try and seldom win.
// And the disk writes along, so that the commit does not wait for all of it.
func (s *Store) Loading(do func() error) error {
	if s.file == nil {
		return do()
	}
	done := make(chan struct{})
	defer close(done)
	go s.syncUntil(done)

	if err := s.conn.Exec("SET threads = 1; SET disabled_compression_methods = 'fsst,alprd'"); err != nil {
		return err
	}
	err := do()
	return cmp.Or(err, s.conn.Exec(fmt.Sprint("RESET disabled_compression_methods; SET threads = ", threads())))
}

// LoadingFiles is Loading for calls that come from files. Nothing is read back or sorted meanwhile, so DuckDB leaves
// half of its memory to the readers.
func (s *Store) LoadingFiles(do func() error) error {
	if s.file == nil {
		return do()
	}
	const limit = "SET memory_limit = '%dMB'"
	if err := s.conn.Exec(fmt.Sprintf(limit, memoryMB/2)); err != nil {
		return err
	}
	err := s.Loading(do)
	return cmp.Or(err, s.conn.Exec(fmt.Sprintf(limit, memoryMB)))
}

func (s *Store) syncUntil(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(250 * time.Millisecond):
			_ = s.file.Sync() // the commit's own sync is the one that counts
		}
	}
}
