package store

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestRetainDeletesOldCallsAndOtherwiseWaitsForNoWriter(t *testing.T) {
	folder, err := Open(t.Context(), t.TempDir(), "test")
	testkit.OK(t, err)
	defer folder.Close()
	with := func(do func(*Store) error) { testkit.OK(t, folder.With(t.Context(), do)) }
	expectAfter := func(before time.Time, want int64) {
		with(func(s *Store) error {
			testkit.OK(t, s.Retain(before, 0))
			got, err := s.Count(Traffic)
			if got != want {
				t.Errorf("%d calls are left, want %d", got, want)
			}
			return err
		})
	}
	hourAgo := time.Now().Add(-time.Hour)
	with(func(s *Store) error {
		commitLive(t, s, unrelatedCalls(0, 2)...) // a live call's age is that of its arrival
		return s.Write(func() error {
			expectAfter(hourAgo, 2)
			return nil
		})
	})
	with(func(s *Store) error {
		importFile(t, s, "file", 0, call("a", "{}", ""))
		return nil
	})
	expectAfter(hourAgo, 2)
	expectAfter(time.Now(), 0)
}
