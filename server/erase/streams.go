package erase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/live"
)

const letServeFinish = "start serve, let it catch up, stop it, and run this again"

// anyBacklog is the new streams' limit until serve starts and sets its own.
const anyBacklog = 64 << 20

// inStreams replaces the embedded NATS server's folder with one that has only the bucket. Deleting messages would not
// do, since NATS leaves their bytes in its files. All else in the streams is stored, or is made again from what is.
func inStreams(ctx context.Context, folder *evaluate.Folder, sessions map[int64]bool) error {
	dir := filepath.Join(folder.Dir, stream.DirName)
	fresh, old := filepath.Join(folder.Scratch(), stream.DirName), dir+".old"
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := copyStreams(ctx, folder, dir, fresh, sessions); err != nil {
		return err
	}
	if err := os.RemoveAll(old); err != nil {
		return err
	}
	if err := os.Rename(dir, old); err != nil {
		return err
	}
	if err := os.Rename(fresh, dir); err != nil {
		return errors.Join(err, os.Rename(old, dir))
	}
	return os.RemoveAll(old)
}

func copyStreams(ctx context.Context, folder *evaluate.Folder, fromDir, toDir string, sessions map[int64]bool) error {
	from, err := stream.Connect(stream.Config{Dir: fromDir})
	if err != nil {
		return err
	}
	defer from.Close()
	streams, err := from.JoinLive(ctx)
	if err != nil {
		return fmt.Errorf("the streams are not as this release leaves them (%w); %s", err, letServeFinish)
	}
	waiting, err := store.Get(ctx, folder.Folder, func(db *store.Store) (bool, error) {
		return live.Waiting(ctx, streams, db)
	})
	switch {
	case err != nil:
		return err
	case waiting:
		return errors.New("calls are waiting in the streams, and would be lost; " + letServeFinish)
	}

	to, err := stream.Connect(stream.Config{Dir: toDir})
	if err != nil {
		return err
	}
	defer to.Close()
	edit := func(key string, value []byte) ([]byte, error) { return rollout.WithoutSessions(key, value, sessions) }
	if err := from.CopyBucket(ctx, to, edit); err != nil {
		return err
	}
	_, err = to.CreateLive(ctx, anyBacklog)
	return err
}
