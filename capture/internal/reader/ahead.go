package reader

import (
	"runtime"
	"slices"
)

const (
	// A batch is prepared once its texts take this many bytes.
	batchBytes = 128 << 10
	// These bound the batches that wait to be used.
	mostBatches, mostWaitingBytes = 16, 16 << 20
)

// An ahead prepares items on other cores, and uses them in order on the goroutine that adds them.
// So only prepare must be safe for concurrent use, and it must not touch the sink.
type ahead[T any] struct {
	prepare func(*T)
	use     func(*T) error
	// alone keeps all work on the one goroutine.
	alone bool

	open         []T
	openBytes    int
	waiting      []batch[T]
	waitingBytes int
	// spare has the memory of batches that have been used.
	spare [][]T
	err   error
}

type batch[T any] struct {
	items    []T
	bytes    int
	prepared chan struct{}
}

// newAhead leaves a live request on its own goroutine, since a server has many of those at once.
func newAhead[T any](out *Sink, prepare func(*T), use func(*T) error) *ahead[T] {
	return &ahead[T]{prepare: prepare, use: use, alone: out.live || runtime.GOMAXPROCS(0) == 1}
}

// add takes an item whose text has that many bytes. It returns the first error that use has returned.
func (a *ahead[T]) add(item T, bytes int) error {
	a.open = append(a.open, item)
	a.openBytes += bytes
	switch {
	case a.alone:
		return a.catchUp()
	case a.openBytes < batchBytes:
		return a.err
	}
	a.start()
	for len(a.waiting) > min(2*runtime.GOMAXPROCS(0), mostBatches) || a.waitingBytes > mostWaitingBytes {
		a.useOldest()
	}
	return a.err
}

// catchUp uses every item that has been added.
func (a *ahead[T]) catchUp() error {
	a.prepareAll(a.open)
	for len(a.waiting) > 0 {
		a.useOldest()
	}
	a.useAll(a.open)
	a.open, a.openBytes = a.open[:0], 0
	return a.err
}

// start has the open batch prepared.
func (a *ahead[T]) start() {
	b := batch[T]{items: a.open, bytes: a.openBytes, prepared: make(chan struct{})}
	go func() {
		a.prepareAll(b.items)
		close(b.prepared)
	}()
	a.waiting = append(a.waiting, b)
	a.waitingBytes += b.bytes
	a.open, a.openBytes = nil, 0
	if last := len(a.spare) - 1; last >= 0 {
		a.open, a.spare = a.spare[last], a.spare[:last]
	}
}

func (a *ahead[T]) useOldest() {
	b := a.waiting[0]
	a.waiting = slices.Delete(a.waiting, 0, 1)
	a.waitingBytes -= b.bytes
	<-b.prepared
	a.useAll(b.items)
	a.spare = append(a.spare, b.items[:0])
}

func (a *ahead[T]) prepareAll(items []T) {
	for i := range items {
		a.prepare(&items[i])
	}
}

func (a *ahead[T]) useAll(items []T) {
	for i := 0; i < len(items) && a.err == nil; i++ {
		a.err = a.use(&items[i])
	}
	clear(items) // or they would keep their texts in memory
}

// addFrom is add for an item that was read from in. Where a pipe has nothing more for now, no item waits for it.
func (a *ahead[T]) addFrom(in *Input, item T, bytes int) error {
	const seam = len("\r\n") // what may be left of a line after its value
	if err := a.add(item, bytes); err != nil || in.Buffered() > seam {
		return err
	}
	return a.catchUp()
}
