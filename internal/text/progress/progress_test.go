package progress

import (
	"strings"
	"testing"
	"time"
)

func TestWhatAMeterShows(t *testing.T) {
	type report struct {
		second      int
		stage       string
		done, total int64
	}
	for name, c := range map[string]struct {
		terminal bool
		reports  []report
		want     string
	}{
		"short work": {true, []report{{0, "reading", 1, 100}, {0, "reading", 100, 100}}, ""},
		"a terminal": {
			true, []report{{0, "reading", 0, 100}, {2, "reading", 25, 100}},
			eraseLine + "reading: 25%, about 6s left" + eraseLine,
		},
		"a log": {
			false, []report{{0, "reading", 0, 100}, {5, "reading", 5, 100}, {20, "reading", 20, 100}},
			"reading: 20%, about 1m20s left\n",
		},
		"a second stage has its own pace": {
			false, []report{{0, "reading", 0, 100}, {15, "joining", 0, 10}, {20, "joining", 5, 10}},
			"joining: 50%, about 5s left\n",
		},
		"a stage that starts again": {
			false, []report{{0, "joining", 9, 10}, {18, "joining", 0, 10}, {20, "joining", 2, 10}},
			"joining: 20%, about 8s left\n",
		},
		"a pipe": {false, []report{{0, "reading", 1, 0}, {20, "reading", 7e6, 0}}, "reading: 7 MB so far\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			m := New(&out, c.terminal)
			for _, r := range c.reports {
				m.now = func() time.Time { return time.Unix(int64(r.second), 0) }
				m.Show(r.stage, r.done, r.total)
			}
			m.Clear()
			if out.String() != c.want {
				t.Errorf("got %q, want %q", out.String(), c.want)
			}
		})
	}
}
