package recorder

import (
	"context"
	"errors"
	"time"
)

func (r *Recorder) nextSerial() uint64 {
	if r.Pending != nil && r.written == r.reserved {
		r.Pending(true)
	}
	r.reserved++
	return r.reserved - 1
}

func (r *Recorder) noteWritten(next uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Pending != nil && r.written < next && next == r.reserved {
		r.Pending(false)
	}
	r.written = next
}

// Await waits until the sinks have every record whose place is reserved by now, or know that it is lost.
func (r *Recorder) Await(ctx context.Context) error {
	r.mu.Lock()
	wanted := r.reserved
	r.mu.Unlock()
	return r.await(ctx, wanted)
}

// AwaitPlace is Await for one place and those before it.
func (r *Recorder) AwaitPlace(ctx context.Context, at *Place) error { return r.await(ctx, at.serial+1) }

func (r *Recorder) await(ctx context.Context, places uint64) error {
	for !r.hasWritten(places) {
		select {
		case <-ctx.Done():
			return errors.New("answered calls are still waiting to be recorded")
		case <-time.After(gatherTime / 4):
		}
	}
	return nil
}

func (r *Recorder) hasWritten(places uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.written >= places
}
