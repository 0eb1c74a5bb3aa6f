package store

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestOnlyAMendedFileClearsItsRejects(t *testing.T) {
	a, b, c := call("a", "{}", ""), call("b", "{}", ""), call("c", "{}", "")
	for name, again := range map[string]struct {
		path         string
		calls        []toolcall.Call
		wantRejected int64
	}{
		"mended":       {"log", []toolcall.Call{a, b, c}, 0},
		"cut short":    {"log", []toolcall.Call{a}, 1},
		"rotated":      {"log", []toolcall.Call{b, c}, 1},
		"another file": {"copy", []toolcall.Call{a, b, c}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			importFile(t, s, "log", 1, a, b)
			importFile(t, s, again.path, 0, again.calls...)
			sources, err := s.Sources(time.Time{})
			testkit.OK(t, err)
			var rejected int64
			for _, source := range sources {
				rejected += source.Rejected
			}
			if rejected != again.wantRejected {
				t.Errorf("%d rejected, want %d", rejected, again.wantRejected)
			}
		})
	}
}

func TestLiveLossAddsUpWithoutFiles(t *testing.T) {
	s := newStore(t)
	importFile(t, s, "log", 100, call("a", "{}", ""))
	for _, loss := range []record.Source{{Rejected: 1}, {Rejected: 2, Dropped: 5}} {
		testkit.OK(t, s.Write(func() error { return s.AddLoss(loss) }))
	}
	loss, err := s.LiveLoss(time.Now().Add(-time.Hour))
	testkit.OK(t, err)
	if loss.Rejected != 3 || loss.Dropped != 5 {
		t.Errorf("%d rejected and %d dropped, want 3 and 5", loss.Rejected, loss.Dropped)
	}
}
