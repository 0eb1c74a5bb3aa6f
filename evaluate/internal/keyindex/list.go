package keyindex

import (
	"context"
	"errors"
	"os"
	"sort"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

const entrySize = int(unsafe.Sizeof(Entry{}))

// A list is sorted entries, at least one and each once. It never changes.
type list struct {
	entries []Entry
	// file and mapping are nil for a list in memory.
	file    *os.File
	mapping mmap.MMap
}

// search is the place of the first entry whose key is not less than this one.
func (l *list) search(key uint64) int {
	// Evenly spread keys say where they are. A few guesses come within some entries, and touch fewer pages
	// than halving does.
	const guesses = 3
	n := len(l.entries)
	perKey := float64(n) / (1 << 64)
	at := min(int(float64(key)*perKey), n-1)
	for range guesses {
		at += int((float64(key) - float64(l.entries[at].Key)) * perKey)
		at = max(0, min(at, n-1))
	}
	low, high := at, at
	for step := 2; low > 0 && l.entries[low].Key >= key; step *= 2 {
		low = max(0, low-step)
	}
	for step := 2; high < n && l.entries[high].Key < key; step *= 2 {
		high = min(n, high+step)
	}
	return low + sort.Search(high-low, func(i int) bool { return l.entries[low+i].Key >= key })
}

func (l *list) release() (err error) {
	if l.mapping != nil {
		err = l.mapping.Unmap()
	}
	if l.file != nil {
		err = errors.Join(err, l.file.Close(), os.Remove(l.file.Name()))
	}
	return err
}

// merge makes one list of two sorted runs of entries.
func (x *Index) merge(ctx context.Context, a, b []Entry) (*list, error) {
	both := merger{a: a, b: b}
	if len(a)+len(b) <= x.mostInMemory {
		return &list{entries: both.next(make([]Entry, 0, len(a)+len(b)))}, nil
	}
	file, err := os.CreateTemp(x.dir, "keys")
	if err != nil {
		return nil, err
	}
	l := &list{file: file}
	if err := l.fill(ctx, &both); err != nil {
		return nil, errors.Join(err, l.release())
	}
	return l, nil
}

// fill writes the file before it maps it, so that a full disk is an error and not a signal.
func (l *list) fill(ctx context.Context, from *merger) (err error) {
	buffer := make([]Entry, 0, 1<<14)
	for part := from.next(buffer); len(part) > 0; part = from.next(buffer) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := l.file.Write(unsafe.Slice((*byte)(unsafe.Pointer(&part[0])), len(part)*entrySize)); err != nil {
			return err
		}
	}
	if l.mapping, err = mmap.Map(l.file, mmap.RDONLY, 0); err != nil {
		return err
	}
	l.entries = unsafe.Slice((*Entry)(unsafe.Pointer(&l.mapping[0])), len(l.mapping)/entrySize)
	return nil
}

// A merger gives the entries of two sorted runs in order, without repeats.
type merger struct {
	a, b    []Entry
	last    Entry
	started bool
}

// next fills an empty buffer, as far as its capacity and the entries go.
func (m *merger) next(buffer []Entry) []Entry {
	for len(buffer) < cap(buffer) && len(m.a)+len(m.b) > 0 {
		var entry Entry
		if len(m.b) == 0 || len(m.a) > 0 && compare(m.a[0], m.b[0]) <= 0 {
			entry, m.a = m.a[0], m.a[1:]
		} else {
			entry, m.b = m.b[0], m.b[1:]
		}
		if !m.started || entry != m.last {
			buffer = append(buffer, entry)
		}
		m.last, m.started = entry, true
	}
	return buffer
}
