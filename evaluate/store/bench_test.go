//go:build unix

package store

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testkit.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// awaitQuiet lets the index finish merging its lists.
func awaitQuiet(b *testing.B) {
	for before := time.Duration(0); cpuTime(b)-before > 10*time.Millisecond; time.Sleep(500 * time.Millisecond) {
		before = cpuTime(b)
	}
}

// fillWithKeys stores decided live calls that have little but their keys, a million at a time.
func fillWithKeys(b *testing.B, s *Store, count int) {
	const fill = `
		INSERT INTO records (seq, record, slot, key, session_key, stored_at, time, source, id, session, tool)
		SELECT n, hash(n, 1) >> 1, hash(n, 2) >> 1, hash(n, 3) >> 1, hash(n // 5) >> 1,
			'2026-01-01', '2026-01-01 12:00:00', 'live', 'toolu_' || n || 'x', n // 5, 't'
		FROM range($1 + 1, $2 + 1) AS numbers(n);
		INSERT INTO selections SELECT 0, seq, record, slot FROM records WHERE seq > $1;
		INSERT INTO decision_rows (run, subject, seq, record) SELECT 1, 0, seq, record FROM records WHERE seq > $1;`
	for done := 0; done < count; done += 1e6 {
		testkit.OK(b, s.conn.Exec(fill, done, min(count, done+1e6)))
	}
	testkit.OK(b, s.conn.Exec(sql("checkpoint")))
}

// commitAndDecide does all that serve asks of the store for one commit of calls.
func commitAndDecide(b *testing.B, s *Store, r *run.Run, calls []toolcall.Call) {
	first, settled := commitLive(b, s, calls...)
	var seqs, groups []int64
	for i := range calls {
		seqs = append(seqs, first+int64(i))
	}
	for _, change := range settled.Changed {
		groups = append(groups, change.After.Group())
	}
	if !settled.AllNew {
		seqs = nil
		note := func(r *record.Record) error {
			seqs = append(seqs, r.Seq)
			return nil
		}
		testkit.OK(b, s.LiveSessions(groups, note))
		testkit.OK(b, s.LiveCallsFrom(first, note))
	}
	testkit.OK(b, s.Write(func() error {
		writer := s.NewDecisions(r)
		for _, seq := range seqs {
			testkit.OK(b, writer.Add(run.DecisionRow{Seq: seq}))
		}
		return writer.Settle()
	}))
	last, err := s.LastSeq()
	testkit.OK(b, err)
	undecided, err := s.CountUndecided(r, last)
	if err != nil || undecided > 0 {
		b.Fatal(undecided, err)
	}
}

// BenchmarkCommit reports the CPU time of a commit of 5,000 new calls. With late results, it also has one for each
// fiftieth call of the commit before, and for one of the first commit.
func BenchmarkCommit(b *testing.B) {
	const size = 5000
	for _, stored := range []int{50_000, 10_000_000} {
		b.Run(fmt.Sprint("stored=", stored), func(b *testing.B) {
			s, r := newStore(b), &run.Run{Number: 1, Question: run.Question{Subjects: make([]*run.Subject, 1)}}
			oldest := unrelatedCalls(0, size)
			fillWithKeys(b, s, stored)
			start := cpuTime(b)
			testkit.OK(b, s.IndexCalls())
			awaitQuiet(b)
			indexing := cpuTime(b) - start
			testkit.OK(b, s.TuneForServing())
			commitAndDecide(b, s, r, oldest)
			previous, batch := oldest, 0
			for _, late := range []bool{false, true} {
				b.Run(fmt.Sprint("late=", late), func(b *testing.B) {
					start := cpuTime(b)
					for b.Loop() {
						batch++
						calls := unrelatedCalls(batch, size)
						for i := 0; late && i <= size; i += 50 {
							again := oldest[batch%size]
							if i < size {
								again = previous[i]
							}
							again.Result = "1"
							calls = append(calls, again)
						}
						commitAndDecide(b, s, r, calls)
						previous = calls
					}
					b.ReportMetric(float64((cpuTime(b)-start).Microseconds())/float64(b.N*size), "CPU-µs/call")
					b.ReportMetric(indexing.Seconds(), "CPU-s-to-index")
				})
			}
		})
	}
}
