package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/store"
)

// roomToResume is how much must be writable before a full disk counts as having room. With less, it would be full
// again before the database had made its first checkpoint.
const roomToResume = 32 << 20

// watchDisk starts the service again once a disk that was full has room. DuckDB and the embedded NATS server both
// refuse all work after certain failed writes, until they are opened anew. Whichever of them still works goes on
// until then.
func (s *Service) watchDisk(ctx context.Context) error {
	failure := s.bus.EmbeddedFailure()
	if failure == nil {
		failure = s.databaseFailure(ctx)
	}
	if failure == nil {
		return nil
	}
	if !hasRoom(s.folder.Scratch()) {
		return fmt.Errorf("the data folder's disk is full; serve goes on by itself once %d MiB are free",
			roomToResume>>20)
	}
	s.StartAgain(failure.Error())
	return failure
}

// databaseFailure says why DuckDB has given up for good, or is nil.
func (s *Service) databaseFailure(ctx context.Context) error {
	err := s.folder.With(ctx, func(db *store.Store) error {
		_, err := db.Position(arrivalsPosition(s.streams))
		return err
	})
	if err != nil && strings.Contains(err.Error(), "database has been invalidated") {
		return err
	}
	return nil
}

// hasRoom tries a write, since the free space that a file system reports knows nothing of quotas.
func hasRoom(dir string) bool {
	file, err := os.CreateTemp(dir, "room")
	if err != nil {
		return false
	}
	defer os.Remove(file.Name())
	block := make([]byte, 1<<20)
	for written := 0; written < roomToResume && err == nil; written += len(block) {
		_, err = file.Write(block)
	}
	return errors.Join(err, file.Sync(), file.Close()) == nil
}
