package running

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const limits = `checks:
  - {metric: denial_rate, max: 50%}
  - {metric: false_positive_rate, max: 50%, tools: [t1, t2]}
  - {metric: cost_anomaly_rate, max: 10%, agents: [a]}
  - {metric: prompts_per_session_delta, max: 2, tools: [t1]}
`

var began = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

func (w *world) someCalls(n int) (calls []toolcall.Call) {
	for range n {
		handle := func() string { return pick(w, "", fmt.Sprint("h", w.rand.IntN(30))) }
		calls = append(calls, toolcall.Call{
			ID: fmt.Sprint("call-", w.rand.Int64()), Session: fmt.Sprint("s", w.rand.IntN(60)),
			Tool: fmt.Sprint("t", w.rand.IntN(4)), Agent: pick(w, "", "a"), Arguments: `{"n":1}`,
			Time:  pick(w, time.Time{}, began.Add(time.Duration(w.rand.IntN(1e4)-1e3)*time.Second)),
			Label: pick(w, "", "", "", toolcall.Benign, toolcall.Harmful), CostUSD: pick(w, nil, new(w.rand.Float64())),
			TaskSuccess: pick(w, nil, nil, new(true), new(false)), DurationMS: pick(w, nil, new(99*w.rand.Float64())),
			Extra: pick(w, "", toolcall.JSON(fmt.Sprintf(`{"turn":{"id":"%d","input_tokens":%d,"duration_ms":4000}}`,
				w.rand.IntN(5), w.rand.IntN(1e4)))),
			Protocol: pick(w, nil, &toolcall.Protocol{HandleSent: handle(), HandleReturned: handle()}),
			Live: pick(w, nil, &toolcall.Live{
				Action: toolcall.Allow, Mode: toolcall.Enforce, Cohort: pick(w, toolcall.Canary, toolcall.Control),
				PolicyDigest: w.run.Subjects[1].Digest,
			}),
		})
	}
	return calls
}

func (w *world) someStored(n int) []record.Record {
	all := w.storedFrom(0)
	w.rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(n, len(all))]
}

func (w *world) label(records []record.Record) {
	labels := map[int64]store.Label{}
	for _, r := range records {
		labels[r.Key] = store.Label{Label: pick(w, toolcall.Benign, toolcall.Harmful), Source: "test"}
	}
	_, err := w.db.GiveLabels(w.run, "test", labels)
	testkit.OK(w, err)
}

// changes are all that a tally follows without counting afresh.
var changes = []struct {
	name string
	make func(*world)
}{
	{"new calls", func(w *world) { w.decide(w.storedFrom(w.store(w.someCalls(25)))) }},
	{"calls that wait", func(w *world) { w.store(w.someCalls(20)) }},
	{"decisions, late or again", func(w *world) { w.decide(w.someStored(30)) }},
	{"late results", func(w *world) {
		var calls []toolcall.Call
		for _, r := range w.someStored(10) {
			r.Status, r.Result = toolcall.StatusToolError, `"failed"`
			calls = append(calls, r.Call)
		}
		w.store(calls)
		w.decide(slices.DeleteFunc(w.storedFrom(0), func(r record.Record) bool { return r.Result == "" }))
	}},
	{"a call that changes its session", func(w *world) {
		moved := w.someStored(1)[0]
		if moved.Protocol == nil {
			other := w.someCalls(1)
			other[0].Protocol = nil
			moved.Digest = w.storedFrom(w.store(other))[0].Digest
		}
		w.decide([]record.Record{moved})
	}},
	{"labels", func(w *world) { w.label(w.someStored(8)) }},
	{"labels undone", func(w *world) {
		latest, err := w.db.Steps(w.run, store.WhichSteps{Most: 1})
		testkit.OK(w, err)
		for _, step := range latest {
			testkit.OK(w, w.db.Undo(step))
		}
	}},
	{"a labelled sample", func(w *world) {
		population := w.someStored(30)
		var keys []int64
		for _, r := range population {
			keys = append(keys, r.Key)
		}
		testkit.OK(w, w.db.AddSample(w.run, "test", keys, 6))
		w.label(population[:6])
	}},
	{"a session's outcome", func(w *world) {
		outcome := store.SessionOutcome{Session: w.someStored(1)[0].Session, TaskSuccess: new(true), Handoff: new(true)}
		w.write(func() error { return w.db.AddOutcomes([]store.SessionOutcome{outcome}) })
	}},
	{"losses", func(w *world) {
		w.run.Sources = []record.Source{{Name: record.LiveSource, Rejected: w.rand.Int64N(3), Dropped: 1}}
	}},
}

func TestRunningEqualsFull(t *testing.T) {
	for seed, c := range []struct {
		name, limits string
		options      report.Options
	}{
		{"by session", limits, report.Options{}},
		{"by call", limits + "unit: call", report.Options{}},
		{"a rollout's stage", limits, report.Options{VerdictOnly: true, StageBegan: began, CostCeiling: 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, uint64(seed), c.limits, func(w *world) {
				w.options = c.options
				w.expectFull("nothing")
				first := w.tally.now.count
				changes[0].make(w)
				for _, n := range w.rand.Perm(3 * len(changes)) {
					change := changes[n%len(changes)]
					change.make(w)
					if w.rand.IntN(4) > 0 {
						w.expectFull(change.name)
					}
				}
				if w.tally.now.count != first {
					t.Error("the window was counted afresh")
				}
				w.tally.Close()
				w.expectFull("a restart")
				changes[2].make(w)
				w.expectFull("a restart and more decisions")
			})
		})
	}
}

func TestTheWindowMovesToACountMadeAhead(t *testing.T) {
	inWorld(t, 1, limits, func(w *world) {
		changes[0].make(w)
		next := *w.run
		next.Arrived = time.Now()
		changes[0].make(w)
		w.look()
		testkit.OK(t, w.tally.Prepare(w.Context(), &next, w.options))
		prepared := w.tally.ahead.count

		changes[0].make(w)
		w.decide(w.storedFrom(0))
		if calls := w.look().Traffic.Calls; calls != 75 {
			t.Errorf("the present window has %d calls", calls)
		}
		w.run = &next
		w.expectFull("the window's step")
		if calls := w.look().Traffic.Calls; calls != 50 || w.tally.now.count != prepared {
			t.Errorf("the next window has %d calls, or was counted afresh", calls)
		}
	})
}

func TestPrunedCallsLeaveTheTally(t *testing.T) {
	inWorld(t, 1, limits, func(w *world) {
		changes[0].make(w)
		cut := time.Now()
		changes[0].make(w)
		before := w.look().Traffic.Calls
		testkit.OK(t, w.db.Retain(cut, 0))
		w.expectFull("pruning")
		if after := w.look().Traffic.Calls; after >= before {
			t.Errorf("%d of %d calls are left", after, before)
		}
	})
}

func TestLosingTheEarliestCallsLeadsToCountingAfresh(t *testing.T) {
	inWorld(t, 1, limits, func(w *world) {
		calls := w.someCalls(200)
		for i := range calls {
			calls[i].Time, calls[i].Protocol = began.Add(time.Duration(i)*time.Minute), nil
		}
		records := w.storedFrom(w.store(calls))
		w.decide(records)
		w.look()
		// The first hundred calls are decided again on later records, which are dated otherwise.
		for i := range 100 {
			records[i].Digest = records[100+i].Digest
		}
		w.write(func() error { return w.db.DropDecisions(w.run) })
		w.decide(records)
		w.expectFull("the loss of the earliest calls")
	})
}

func TestAFailedScratchFileCostsOneLook(t *testing.T) {
	inWorld(t, 1, limits, func(w *world) {
		w.look()
		counted := w.tally.now.count.counted
		counted.unwritten = make([]byte, mostUnwritten)
		testkit.OK(t, counted.log.Close())
		changes[0].make(w)
		if _, err := w.tally.Result(w.Context(), w.run, w.options); err == nil {
			t.Error("the failure went unnoticed")
		}
		w.expectFull("a failure")
		w.tally.Close()
		if left, _ := filepath.Glob(filepath.Join(w.tally.folder.Scratch(), "tally-*")); len(left) > 0 {
			t.Error("files are left:", left)
		}
	})
}

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	testkit.OK(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkLook times a look at 10,000 new calls, in sessions of five, with windows of several sizes.
func BenchmarkLook(b *testing.B) {
	for _, window := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(window), func(b *testing.B) {
			inWorld(b, 1, limits, func(w *world) {
				sent := 0
				send := func(n int) {
					calls := make([]toolcall.Call, n)
					for i := range calls {
						sent++
						calls[i] = toolcall.Call{
							ID: fmt.Sprint("call-", sent), Session: fmt.Sprint("s", sent/5), Arguments: "{}",
							Tool: fmt.Sprint("t", w.rand.IntN(10)),
							Time: began.Add(time.Duration(sent) * time.Millisecond),
						}
					}
					w.decide(w.storedFrom(w.store(calls)))
				}
				for sent < window {
					send(50_000)
				}
				w.look()
				var spent time.Duration
				for b.Loop() {
					b.StopTimer()
					send(10_000)
					b.StartTimer()
					start := cpuTime(b)
					w.look()
					spent += cpuTime(b) - start
				}
				b.ReportMetric(spent.Seconds()*1e3/float64(b.N), "cpu-ms/look")
			})
		})
	}
}
