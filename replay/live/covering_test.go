package live

import (
	"testing"
	"time"
)

func TestABacklogTimesOneArrivalAtATime(t *testing.T) {
	var b backlog
	start := time.Now()
	for second, step := range []struct {
		acknowledged, decided uint64
		want                  time.Duration
	}{
		{0, 0, 0},
		{5, 0, 0},
		{9, 4, time.Second},
		{12, 4, 2 * time.Second},
		{15, 5, 0}, // traffic that never pauses is no stall
		{15, 14, time.Second},
		{15, 15, 0},
		{15, 15, 0},
	} {
		now := start.Add(time.Duration(second) * time.Second)
		b.note(step.acknowledged, step.decided, now)
		if got := b.waited(now); got != step.want {
			t.Errorf("second %d: waited %v, want %v", second, got, step.want)
		}
	}
}
