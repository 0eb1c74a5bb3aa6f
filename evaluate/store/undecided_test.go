package store

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestUndecidedCallsAreCounted(t *testing.T) {
	s := newStore(t)
	testkit.OK(t, s.IndexCalls())
	r := &run.Run{Number: 1}
	r.Subjects, r.Arrived = make([]*run.Subject, 2), time.Now().Add(-time.Hour)
	decide := func(seq int64, subjects ...int64) {
		testkit.OK(t, s.Write(func() error {
			writer := s.NewDecisions(r)
			for _, subject := range subjects {
				testkit.OK(t, writer.Add(run.DecisionRow{Subject: subject, Seq: seq}))
			}
			return writer.Settle()
		}))
	}
	expect := func(want int64, why string) {
		t.Helper()
		last, err := s.LastSeq()
		testkit.OK(t, err)
		for range 2 { // the second count starts from what the first found
			got, err := s.CountUndecided(r, last)
			testkit.OK(t, err)
			if got != want {
				t.Errorf("%s: %d calls are undecided, want %d", why, got, want)
			}
		}
	}

	importFile(t, s, "file", 0, call("f", "{}", ""), call("g", "{}", ""))
	expect(0, "a file's calls are not live")
	seq, _ := commitLive(t, s, call("a", "{}", ""))
	expect(1, "a new call")
	decide(seq, 0)
	decide(seq, 0)
	expect(1, "one subject decided it twice")
	decide(seq, 1)
	expect(0, "both decided it")
	commitLive(t, s, call("f", "{}", ""))
	expect(1, "a file's call came again, live")
	decide(1, 0, 1)
	commitLive(t, s, call("a", "", "7"))
	expect(0, "that one is decided too")
	commitLive(t, s, call("g", "", "7"))
	expect(1, "a live result joined a file's call")
	decide(2, 0, 1)
	expect(0, "all are decided")
	r.Number++
	expect(3, "another run")
}
