package evaluate

import (
	"context"

	"github.com/woulddeny/woulddeny/evaluate/internal/store"
)

// DropPayloads makes this process store calls without their arguments and results. It holds those of the latest calls
// outside the database, to decide them again: up to twice holdBytes, or all if that is 0. It must come before any
// other use of the folder. It is for the module's own use.
func (f *Folder) DropPayloads(holdBytes int64) { f.folder.DropPayloads(holdBytes) }

// AgePayloads forgets the held payloads of the calls that were stored before it was last called.
// It needs DropPayloads, and is for the module's own use.
func (f *Folder) AgePayloads() { f.folder.AgePayloads() }

// HasPayloads reports whether any stored call has its arguments or its result. It is for the module's own use.
func (f *Folder) HasPayloads(ctx context.Context) (bool, error) {
	return read(ctx, f, (*store.Store).HasPayloads)
}
