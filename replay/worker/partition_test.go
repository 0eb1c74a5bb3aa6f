package worker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A rig plays serve for the first partition.
type rig struct {
	t       *testing.T
	streams *stream.Live
	run     *run.Run
}

func newRig(t *testing.T) *rig {
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	r := &rig{t: t}
	r.streams, err = bus.CreateLive(t.Context(), 1<<20)
	testkit.OK(t, err)
	r.run, err = plan.Plan{Candidates: []string{testkit.File(t, "p.yaml", "budget_limit: 0.005")}}.Run()
	testkit.OK(t, err)
	testkit.OK(t, Announce(t.Context(), r.streams, r.run))
	return r
}

func (r *rig) send(batches int) {
	for range batches {
		call := record.Record{Call: toolcall.Call{Session: "s", Tool: "ls"}}
		work := Work{Records: call.Append(nil)}
		headers := stream.Headers{stream.RunHeader: r.run.ID}
		_, err := r.streams.Publish(r.t.Context(), stream.CallsSubject+"0", work.Encode(), headers)
		testkit.OK(r.t, err)
	}
}

func (r *rig) startWorker(priority uint8) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	p := &partition{streams: r.streams, priority: priority}
	running.Go(func() { p.work(ctx, slog.New(slog.DiscardHandler)) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// expectLog waits until the log answers that many batches, each once and in order.
func (r *rig) expectLog(batches int) {
	r.t.Helper()
	consumer, err := r.streams.Log.OrderedConsumer(r.t.Context(), jetstream.OrderedConsumerConfig{})
	testkit.OK(r.t, err)
	entries, err := r.streams.Pull(consumer)
	testkit.OK(r.t, err)
	defer entries.Stop()
	for want := 1; want <= batches; want++ {
		entry, err := entries.Next(jetstream.NextMaxWait(time.Minute))
		testkit.OK(r.t, err)
		if got := entry.Headers().Get(stream.WorkHeader); got != fmt.Sprint(want) {
			r.t.Fatalf("entry %d answers batch %s", want, got)
		}
	}
}

func TestBatchesThatADeadWorkerHeldAreDoneFirst(t *testing.T) {
	r := newRig(t)
	r.send(10)
	consumer, err := r.streams.Calls.Consumer(t.Context(), stream.ReplayConsumer(0))
	testkit.OK(t, err)
	taken, err := consumer.Fetch(2, jetstream.FetchPriorityGroup(stream.WorkerGroup))
	testkit.OK(t, err)
	held := 0
	for range taken.Messages() {
		held++
	}
	if held != 2 {
		t.Fatalf("%d batches are in flight, want 2", held)
	}
	r.startWorker(0)
	r.expectLog(10)
}

func TestWorkersOfOnePriorityDoEachBatchOnce(t *testing.T) {
	r := newRig(t)
	stopFirst := r.startWorker(3)
	r.startWorker(3)
	r.startWorker(3)
	r.send(60)
	stopFirst()
	r.send(60)
	r.expectLog(120)
}
