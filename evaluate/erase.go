package evaluate

import (
	"context"

	"github.com/woulddeny/woulddeny/evaluate/internal/store"
	"github.com/woulddeny/woulddeny/internal/run"
)

// FindErased says what Erase would delete. It is for the module's own use.
func (f *Folder) FindErased(ctx context.Context, whose run.Whose) (run.Erased, error) {
	return read(ctx, f, func(s *store.Store) (run.Erased, error) { return s.FindErased(whose) })
}

// Erase takes whole sessions out of the database, down to its file's bytes. The folder must not be borrowed, nor in
// use meanwhile. It is for the module's own use.
func (f *Folder) Erase(ctx context.Context, whose run.Whose) error {
	if err := f.with(ctx, func(s *store.Store) error { return s.Erase(whose) }); err != nil {
		return err
	}
	return f.folder.Rewrite(ctx)
}
