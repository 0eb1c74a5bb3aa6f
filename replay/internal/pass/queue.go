package pass

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A decoded is the records of a batch. Its memory is used again once all its users are done with it.
type decoded struct {
	records []record.Record
	users   atomic.Int32
}

var spareBatches = sync.Pool{New: func() any { return new(decoded) }}

func decode(batch []byte, users int) (_ *decoded, err error) {
	d := spareBatches.Get().(*decoded)
	d.users.Store(int32(users))
	d.records, err = record.AppendDecoded(d.records[:0], batch)
	return d, err
}

func (d *decoded) release() {
	if d.users.Add(-1) == 0 {
		clear(d.records) // or they would keep the batch in memory
		spareBatches.Put(d)
	}
}

// A queue brings batches to one goroutine.
type queue chan *decoded

func (q queue) put(ctx context.Context, batch *decoded) error {
	select {
	case q <- batch:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
