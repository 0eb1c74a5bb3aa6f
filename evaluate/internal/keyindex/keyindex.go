// Package keyindex maps hashes to numbers, with memory and a cost per key that hardly depend on how many there are.
//
// It is a few sorted lists, of which the long ones are files. It holds nothing that the database does not, so it is
// never synced and lasts for one process.
//
// Ready-made stores are slower at this job. These are CPU times from store's BenchmarkCommit with a million calls
// stored: one run each, on two busy cores, with no library syncing to disk.
//
//	                  New calls     With late results   Building the index
//	This index        24 µs a call   56 µs a call       1.3 s
//	Pebble 2.1        29 µs          73 µs              3.9 s
//	bbolt 1.5         88 µs         118 µs              4.7 s
//	DuckDB, no index  98 µs         217 µs
//
// Pebble comes closest, but brings 14 modules to replace 250 lines. DuckDB's own indexes on the three keys, measured
// apart from a commit, took 54 µs a call for the search alone, and 94 MiB of memory for that million calls.
package keyindex

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
)

// Entry says that a key has a value. Keys should be spread evenly, as hashes are; others are only found more slowly.
type Entry struct {
	Key   uint64
	Value int64
}

func compare(a, b Entry) int {
	if a.Key != b.Key {
		return cmp.Compare(a.Key, b.Key)
	}
	return cmp.Compare(a.Value, b.Value)
}

// growth is how many times longer than the next a list must be to stay apart from it.
// A larger one makes for fewer lists to search, and more copying.
const growth = 4

// Index is safe for concurrent use.
type Index struct {
	dir string
	// mostInMemory is the length past which a list is a file.
	mostInMemory int

	mu    sync.RWMutex
	lists []*list

	added   chan struct{}
	stop    context.CancelFunc
	merging sync.WaitGroup
}

// New makes an empty index, whose files will be in dir.
func New(dir string) *Index {
	ctx, stop := context.WithCancel(context.Background())
	x := &Index{dir: dir, mostInMemory: 1 << 18, added: make(chan struct{}, 1), stop: stop}
	x.merging.Go(func() { x.keepMerging(ctx) })
	return x
}

// Add reorders the entries, and keeps a copy.
func (x *Index) Add(entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	slices.SortFunc(entries, compare)
	added, err := x.merge(context.Background(), entries, nil)
	if err != nil {
		return err
	}
	x.mu.Lock()
	x.lists = append(x.lists, added)
	x.mu.Unlock()
	select {
	case x.added <- struct{}{}:
	default: // the merging has yet to see an earlier list, and will see this one with it
	}
	return nil
}

// Find gives the values of all the keys, each once and in order.
func (x *Index) Find(keys []uint64) []int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	var values []int64
	for _, l := range x.lists {
		for _, key := range keys {
			for i := l.search(key); i < len(l.entries) && l.entries[i].Key == key; i++ {
				values = append(values, l.entries[i].Value)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// Close removes the files.
func (x *Index) Close() (err error) {
	x.stop()
	x.merging.Wait()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, l := range x.lists {
		err = errors.Join(err, l.release())
	}
	x.lists = nil
	return err
}

// keepMerging works beside Add and Find, since merging the longest lists takes seconds.
func (x *Index) keepMerging(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-x.added:
		}
		for a, b := x.nextPair(); a != nil; a, b = x.nextPair() {
			merged, err := x.merge(ctx, a.entries, b.entries)
			if err != nil {
				break // the two still answer, and the next Add brings another try
			}
			x.mu.Lock()
			x.lists = append(slices.DeleteFunc(x.lists, func(l *list) bool { return l == a || l == b }), merged)
			x.mu.Unlock()
			_, _ = a.release(), b.release() // a file that stays behind goes with the scratch folder
		}
	}
}

// nextPair is the two shortest lists that are close in length, or nil.
func (x *Index) nextPair() (a, b *list) {
	x.mu.Lock()
	defer x.mu.Unlock()
	slices.SortFunc(x.lists, func(a, b *list) int { return len(a.entries) - len(b.entries) })
	for i := 1; i < len(x.lists); i++ {
		if len(x.lists[i].entries) < growth*len(x.lists[i-1].entries) {
			return x.lists[i-1], x.lists[i]
		}
	}
	return nil, nil
}
