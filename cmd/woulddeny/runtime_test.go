package main

import "testing"

func TestTheMemoryLimitGivesWayOnlyToAHeapThatKeepsFillingIt(t *testing.T) {
	var pressure heapPressure
	for _, step := range []struct{ seconds, live, want int64 }{
		{seconds: 60, live: 800, want: 1000},
		{seconds: 10, live: 900, want: 1000},
		{seconds: 1, live: 900, want: 1350},
		{seconds: 1, live: 800, want: 1000},
		{seconds: 1, live: 2000, want: 3000},
	} {
		for range step.seconds {
			if got := pressure.limitFor(step.live, 1000); got != step.want {
				t.Fatalf("%+v: the limit is %d", step, got)
			}
		}
	}
}
