package main

import "testing"

func TestTheMemoryLimitGivesWayOnlyToAHeapThatFillsIt(t *testing.T) {
	for live, want := range map[int64]int64{0: 1000, 800: 1000, 900: 1350, 2000: 3000} {
		if got := limitFor(live, 1000); got != want {
			t.Errorf("a live heap of %d gets a limit of %d, want %d", live, got, want)
		}
	}
}
