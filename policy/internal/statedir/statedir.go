// Package statedir keeps what policies remember in a folder that several processes share.
//
// Each policy has a subfolder, named for its digest, with a file for each session and one for what all sessions share.
// A process reads, decides and writes under that subfolder's lock, which the system releases if the process dies.
// A file is replaced by renaming, so a kill leaves either the old state or the new.
package statedir

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	format = 1

	lockName      = "lock"
	sharedName    = "shared.json"
	sessionPrefix = "session-"
	// nextName is a file that is being written. The lock's holder is its only writer.
	nextName = "next"
	// sweptName is in the top folder. Its time is that of the last whole sweep.
	sweptName = "swept"

	lockRetry = time.Millisecond
)

// savedFile is a stored format.
type savedFile struct {
	Format  int     `json:"format"`
	Cost    float64 `json:"cost"`
	History []byte  `json:"history,omitempty"`
}

// Prepare makes the folder, and fails if it cannot be written to.
func Prepare(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	swept, err := os.OpenFile(filepath.Join(dir, sweptName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return swept.Close()
}

// Folder is one policy's part of the state. It belongs to one goroutine.
type Folder struct {
	dir    string
	engine engine.Engine
	lock   *flock.Flock
	// stuck says that the last wait for the lock was in vain, so that one stopped process does not delay every call.
	stuck bool
}

// For touches no file yet.
func For(dir string, e engine.Engine) *Folder {
	dir = filepath.Join(dir, e.Digest())
	return &Folder{dir: dir, engine: e, lock: flock.New(filepath.Join(dir, lockName))}
}

// Update gives change the state of the call's session, and saves what it leaves there. No other process does so
// meanwhile; Update waits for them as long as patience. After an error, what change found must not be acted on.
func (f *Folder) Update(call *toolcall.Call, patience time.Duration, change func(engine.State)) error {
	if err := f.acquire(patience); err != nil {
		return err
	}
	defer func() { _ = f.lock.Unlock() }()

	state := engine.State{Own: new(engine.Memory)}
	state.Shared = state.Own
	var files []*file
	if f.engine.Needs().Order {
		state.Shared = new(engine.Memory)
		files = append(files, &file{path: filepath.Join(f.dir, sharedName), memory: state.Shared})
	}
	if call.Session != "" {
		name := fmt.Sprintf("%s%016x.json", sessionPrefix, uint64(record.SessionGroup(call.Session)))
		files = append(files, &file{path: filepath.Join(f.dir, name), memory: state.Own})
	}
	for _, file := range files {
		if err := file.load(f.engine); err != nil {
			return err
		}
	}
	change(state)
	for _, file := range files {
		if err := file.save(); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) acquire(patience time.Duration) error {
	// Made each time, since deleting the folder is how users reset the limits.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	locked, err := f.lock.TryLock()
	if err == nil && !locked && !f.stuck {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		locked, err = f.lock.TryLockContext(ctx, lockRetry)
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	f.stuck = !locked
	if f.stuck {
		return fmt.Errorf("another process does not let go of %s; see whether it is stopped", f.lock.Path())
	}
	return nil
}

// A file holds one memory.
type file struct {
	path   string
	memory *engine.Memory
	// loaded is nil if there was no file.
	loaded []byte
}

func (f *file) load(e engine.Engine) (err error) {
	f.loaded, err = os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var saved savedFile
	err = json.Unmarshal(f.loaded, &saved)
	if saved.Format > format {
		return fmt.Errorf("%s was written by a newer woulddeny; upgrade this one", f.path)
	}
	*f.memory = engine.SavedMemory{Cost: saved.Cost, History: saved.History}.Memory()
	if err != nil || saved.Format != format || f.memory.Wake(e) != nil {
		return fmt.Errorf("%s is damaged; delete it to start its budget and limits anew", f.path)
	}
	return nil
}

func (f *file) save() error {
	memory := f.memory.Save()
	data, err := json.Marshal(savedFile{Format: format, Cost: memory.Cost, History: memory.History})
	if err != nil {
		return err
	}
	if bytes.Equal(data, f.loaded) {
		// A session whose calls are all denied is not idle, and must not be swept into a new budget.
		now := time.Now()
		return os.Chtimes(f.path, now, now)
	}
	next := filepath.Join(filepath.Dir(f.path), nextName)
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, f.path)
}
