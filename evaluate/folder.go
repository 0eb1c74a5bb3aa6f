package evaluate

import (
	"context"
	"fmt"

	"github.com/woulddeny/woulddeny/evaluate/store"
)

// Folder is an open data folder: the stored traffic, the runs on it and the labels. It is safe for concurrent use.
type Folder struct {
	*store.Folder
	// BeforeVerdict, if set, writes to the folder what it lacks for a verdict. An error rules out go.
	BeforeVerdict func(context.Context) error
}

// Open takes a data folder, and makes it if need be. Holder is a name for this program, which is shown to another
// one that finds the folder taken. While `serve` or `review` holds the folder, Open goes through that process.
func Open(ctx context.Context, dir, holder string) (*Folder, error) {
	folder, err := store.Open(ctx, dir, holder)
	if err != nil {
		return nil, err
	}
	return &Folder{Folder: folder}, nil
}

// OpenExisting is like Open, but fails if nothing is stored in dir.
func OpenExisting(ctx context.Context, dir, holder string) (*Folder, error) {
	if !store.Exists(dir) {
		return nil, fmt.Errorf("nothing is stored in %s; run `woulddeny check TRAFFIC` or `woulddeny import` first, "+
			"or name another folder with --data", dir)
	}
	return Open(ctx, dir, holder)
}

// CatchUp calls BeforeVerdict, and says what that has against a go.
func (f *Folder) CatchUp(ctx context.Context) (whyNoGo []string) {
	if f.BeforeVerdict == nil {
		return nil
	}
	if err := f.BeforeVerdict(ctx); err != nil {
		return []string{err.Error()}
	}
	return nil
}
