package store

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestEachLossCountsOnceUntilItIsPruned(t *testing.T) {
	s, start := newStore(t), time.Now().Add(-time.Hour)
	lose := func(dropped int64) {
		testkit.OK(t, s.Write(func() error { return s.AddLoss(record.Source{Dropped: dropped}) }))
	}
	expect := func(since time.Time, want int64) {
		t.Helper()
		got, err := s.LiveLoss(since)
		testkit.OK(t, err)
		if got.Dropped != want {
			t.Errorf("%d calls were dropped, want %d", got.Dropped, want)
		}
	}
	expect(start, 0)
	lose(1)
	expect(start, 1)
	expect(start, 1)
	middle := time.Now()
	lose(10)
	lose(100)
	expect(start, 111)
	expect(middle, 110)

	_, _, err := s.Prune(middle, 0, false)
	testkit.OK(t, err)
	lose(1000) // there are as many rows as before
	expect(start, 1110)
	expect(middle, 1110)
}
