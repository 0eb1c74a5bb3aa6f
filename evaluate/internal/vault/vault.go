// Package vault holds payloads that must not be stored, for as long as their calls may have to be decided again.
// They lie in files without a name, which are gone when the process ends in any way.
package vault

import (
	"bufio"
	"errors"
	"os"
	"sync"
)

// entryCost counts an entry's memory towards the limit, so that tiny payloads reach it too.
const entryCost = 256

// Vault finds payloads by their fingerprints. It is safe for concurrent use.
type Vault struct {
	dir   string
	limit int64

	mu           sync.Mutex
	newer, older *generation
}

type generation struct {
	file   *os.File
	writer *bufio.Writer
	places map[string]place
	size   int64
}

type place struct{ offset, length int64 }

// New keeps its files in dir. It ages by itself after each limit of bytes, unless that is 0.
func New(dir string, limit int64) *Vault { return &Vault{dir: dir, limit: limit} }

// Put holds a payload until the vault has aged twice.
func (v *Vault) Put(fingerprint, payload string) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if g := v.newer; g != nil && v.limit > 0 && g.size+entryCost*int64(len(g.places)) > v.limit {
		v.age()
	}
	if v.newer == nil {
		if v.newer, err = newGeneration(v.dir); err != nil {
			return err
		}
	}
	g := v.newer
	if _, has := g.places[fingerprint]; has {
		return nil
	}
	if _, err := g.writer.WriteString(payload); err != nil {
		v.age() // a writer never recovers, and the disk may
		return err
	}
	g.places[fingerprint] = place{offset: g.size, length: int64(len(payload))}
	g.size += int64(len(payload))
	return nil
}

func newGeneration(dir string) (*generation, error) {
	file, err := os.CreateTemp(dir, "payloads")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &generation{file: file, writer: bufio.NewWriterSize(file, 256<<10), places: map[string]place{}}, nil
}

// Get gives the empty text for a payload that is gone or cannot be read. Its call then counts as unevaluated.
func (v *Vault) Get(fingerprint string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, g := range []*generation{v.newer, v.older} {
		if g == nil {
			continue
		}
		at, has := g.places[fingerprint]
		if !has || g.writer.Flush() != nil {
			continue
		}
		payload := make([]byte, at.length)
		if _, err := g.file.ReadAt(payload, at.offset); err == nil {
			return string(payload)
		}
	}
	return ""
}

// Age forgets what was put before it was last called.
func (v *Vault) Age() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.age()
}

func (v *Vault) age() {
	if v.older != nil {
		_ = v.older.file.Close() // nothing in it is wanted any more
	}
	v.newer, v.older = nil, v.newer
}

// Close forgets everything.
func (v *Vault) Close() {
	v.Age()
	v.Age()
}
