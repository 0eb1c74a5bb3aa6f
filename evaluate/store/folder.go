// Package store owns the data folder and its DuckDB database: schema,
// migrations and every statement, which are in the .sql files beside it.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/woulddeny/woulddeny/evaluate/internal/vault"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// DatabaseFile is the database's name in the data folder.
const DatabaseFile = "woulddeny.duckdb"

// patience is how long a second process waits for the folder.
const patience = 10 * time.Second

// Folder is an open data folder.
type Folder struct {
	Dir  string
	db   duck.Database
	lock *flock.Flock
	// file is the database, for Loading. It stays open as long as DuckDB's own handle,
	// whose lock closing it would release.
	file *os.File

	feed       feed
	keys       keys
	reconciled reconciled
	losses     losses
	// payloads is nil unless they are not to be stored.
	payloads *vault.Vault
}

// Exists reports whether dir holds a database.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, DatabaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open takes the folder, making it if need be. Holder is the command's name, for those who find it taken.
func Open(ctx context.Context, dir, holder string) (*Folder, error) {
	if err := makePrivate(dir); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	f := &Folder{Dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	f.keys.dir = f.Scratch()
	locked, err := f.lockOrBorrow(ctx)
	if err != nil {
		return nil, err
	}
	if !locked {
		return f, nil
	}
	err = os.WriteFile(f.lock.Path(), fmt.Appendf(nil, "woulddeny %s (process %d)", holder, os.Getpid()), 0o600)
	if err == nil {
		err = f.openDatabase(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), f.Close())
	}
	return f, nil
}

// lockOrBorrow waits until this process has the folder's lock, or the database on loan from the one that has.
func (f *Folder) lockOrBorrow(ctx context.Context) (locked bool, err error) {
	deadline, lastHolder := time.Now().Add(patience), ""
	for ctx.Err() == nil {
		locked, err := f.lock.TryLock()
		if err != nil || locked || f.borrow() {
			return locked, err
		}
		holder, _ := os.ReadFile(f.lock.Path())
		if string(holder) != lastHolder { // a queue that moves is worth waiting in
			deadline, lastHolder = time.Now().Add(patience), string(holder)
		}
		if time.Now().After(deadline) {
			return false, fmt.Errorf("%s is in use by %s; wait for it, or name another folder with --data",
				f.Dir, holder)
		}
		time.Sleep(25 * time.Millisecond)
	}
	return false, ctx.Err()
}

// makePrivate keeps recorded traffic from other users and out of git.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	if info, err := os.Stat(dir); err != nil || info.Mode()&fs.ModeSticky != 0 {
		return errors.Join(err, fmt.Errorf("%s is shared with other users; name a folder inside it", dir))
	}
	return os.Chmod(dir, 0o700)
}

// threads is few, since each one needs its share of the memory limit.
func threads() int { return min(runtime.NumCPU(), 4) }

// rowsPerGroup is far below DuckDB's own 122,880. A load writes each group to disk once it is full, so small groups
// keep long arguments out of memory, and leave the commit little to do.
const rowsPerGroup = 8192

const memoryMB = 320

// fileOptions are for ATTACH. Python's DuckDB 1.5 refuses files in a later format.
var fileOptions = fmt.Sprintf("STORAGE_VERSION 'v1.2.0', ROW_GROUP_SIZE %d", rowsPerGroup)

func settings(threads int) map[string]string {
	return map[string]string{
		"memory_limit":                 fmt.Sprint(memoryMB, "MB"),
		"threads":                      fmt.Sprint(threads),
		"write_buffer_row_group_count": "1",
	}
}

func openFile(path string) (*duck.Local, error) {
	return duck.Attach(path, fileOptions, settings(threads()))
}

// prepareFile refuses a database that has lost its headers. A process that is killed while it makes one
// leaves such a file too, but with the mark beside it, and that file never held anything.
func prepareFile(path, mark string) error {
	const headersSize = 3 * 4096
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.WriteFile(mark, nil, 0o600)
	}
	if err != nil || info.Size() >= headersSize {
		return err
	}
	if _, err := os.Stat(mark); err == nil {
		return os.Remove(path)
	}
	return fmt.Errorf("%s is cut short, at %d bytes; restore it from a backup, "+
		"or delete it and import the traffic again", DatabaseFile, info.Size())
}

func (f *Folder) openDatabase(ctx context.Context) error {
	path := filepath.Join(f.Dir, DatabaseFile)
	unfinished := path + ".new"
	if err := prepareFile(path, unfinished); err != nil {
		return err
	}
	db, err := openFile(path)
	if err != nil {
		return err
	}
	f.db = db
	f.file, err = os.Open(path)
	if err != nil {
		return err
	}
	err = errors.Join(os.RemoveAll(unfinished), os.Chmod(path, 0o600),
		os.RemoveAll(f.Scratch()), os.Mkdir(f.Scratch(), 0o700))
	if err != nil {
		return err
	}
	if err := f.With(ctx, (*Store).migrate); err != nil {
		return err
	}
	return f.With(ctx, (*Store).interruptRuns)
}

// Scratch is a folder for temporary files that hold traffic. Whoever next takes the data folder empties it.
func (f *Folder) Scratch() string { return filepath.Join(f.Dir, "woulddeny.scratch") }

// Close lets go of the folder.
func (f *Folder) Close() error {
	if f.payloads != nil {
		f.payloads.Close()
	}
	return errors.Join(f.closeDatabase(), f.keys.replace(nil, lastRecord{}, 0), f.lock.Close())
}

func (f *Folder) closeDatabase() (err error) {
	if f.db != nil {
		err = f.db.Close()
	}
	if f.file != nil {
		err = errors.Join(err, f.file.Close())
	}
	f.file = nil
	return err
}
