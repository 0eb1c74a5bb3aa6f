// Package live keeps a verdict current on traffic that keeps arriving.
//
// A call takes the same steps as in a check, each of which follows the one before through a stream:
//
//	accept.go     puts it on the stream of arrivals, and only then acknowledges it
//	spans.go      does so for the calls of OTLP spans, which it first gathers by trace
//	intake.go     stores it, by the data folder's one rule for which records are the same call
//	dispatch.go   sends it to its session's partition, where a worker decides it
//	decisions.go  stores the decisions
//	verdict.go    judges them
//	covering.go   gives out a go only if it covers all that was acknowledged before the question
//	agents.go     judges one agent's share of that
//
// Storing comes before deciding because a later record may add to a call, which must then be decided again.
package live

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/running"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/replay/worker"
)

// Options are what serve was asked to do.
type Options struct {
	// Plan without candidates only records.
	Plan plan.Plan
	// Window is how far back, by arrival, the verdict looks.
	Window time.Duration
	// SessionIdle is how long a session's state outlasts its last call.
	SessionIdle time.Duration
	// Silence is how long without a call rules out go; 0 is for ever.
	Silence time.Duration
	// Retain and MaxSize, in bytes, limit what stays stored; 0 is no limit.
	Retain  time.Duration
	MaxSize int64
	// MaxBacklog is how many bytes of calls may wait to be stored and decided.
	MaxBacklog int64
	// Replay decides calls in this process too, not only in workers.
	Replay bool
}

// Service is the stages of a live run, without their HTTP face.
type Service struct {
	// Counts are since the process started.
	Counts Counts

	options Options
	folder  *evaluate.Folder
	bus     *stream.Bus
	log     *slog.Logger
	streams *stream.Live

	shipments chan *shipment
	spans     *heldSpans
	sessions  *storedSessions
	// lastArrival is in Unix nanoseconds.
	lastArrival atomic.Int64
	// lastAcknowledged is the position of the last arrival that this process has published.
	lastAcknowledged atomic.Uint64
	backlog          backlog
	inboxBacklog     inboxBacklog
	// waitingAtStart is the last arrival that an earlier process acknowledged.
	waitingAtStart uint64

	// current is the run that new calls are for, or nil.
	// intakeWanted tells the intake that it or the folder has changed.
	current      atomic.Pointer[run.Run]
	intakeWanted chan struct{}
	// saving keeps a verdict from overwriting a change of run.
	saving sync.Mutex

	// tally counts for the verdict.
	tally      *running.Tally
	inspection inspection
	agents     *agentViews

	progress *progress
	latest   atomic.Pointer[look]
	// lookBegan is when the last look that succeeded began. lookWanted asks for another without delay.
	lookBegan  atomic.Pointer[time.Time]
	lookWanted chan struct{}
	// troubles has the last error of each stage that is failing.
	troubles sync.Map
	// broken takes the reason for which the service must be opened anew.
	broken chan string
}

// Counts says what became of the traffic that was sent.
type Counts struct {
	// Accepted calls were acknowledged, Rejected records were not valid, and Dropped calls were lost by their senders.
	Accepted, Rejected, Dropped atomic.Int64
	// Refused requests were told to try again.
	Refused atomic.Int64
}

// Open makes the streams. It fails on a mistake in the plan.
func Open(
	ctx context.Context, options Options, folder *evaluate.Folder, bus *stream.Bus, log *slog.Logger,
) (*Service, error) {
	s := &Service{
		options: options, folder: folder, bus: bus, log: log, spans: newHeldSpans(), sessions: newStoredSessions(),
		shipments: make(chan *shipment, mostWaiting), intakeWanted: make(chan struct{}, 1),
		lookWanted: make(chan struct{}, 1), broken: make(chan string, 1),
		tally: running.New(folder.Folder), agents: newAgentViews(),
	}
	if _, err := s.plan(); err != nil {
		return nil, err
	}
	if s.dropsPayloads() {
		folder.DropPayloads(heldPayloadBytes)
	}
	if err := s.createStreams(ctx); err != nil {
		return nil, err
	}
	s.progress = newProgress(s.streams.Partitions)
	return s, folder.With(ctx, s.prepareFolder)
}

// createStreams is patient, since a cluster that is electing its leaders needs a moment.
func (s *Service) createStreams(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_ = stream.Retry(ctx, func(err error) { s.log.Warn("waiting for JetStream", "error", err) }, func() error {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		s.streams, err = s.bus.CreateLive(attempt, s.options.MaxBacklog)
		return err
	})
	return err
}

func (s *Service) prepareFolder(db *store.Store) error {
	last, err := db.LastArrival()
	if err != nil {
		return err
	}
	if last.IsZero() {
		last = time.Now()
	}
	s.lastArrival.Store(last.UnixNano())
	if !s.Judges() {
		if err := retireRuns(db, "serve has since recorded calls without a candidate"); err != nil {
			return err
		}
	}
	return db.TuneForServing()
}

// Judges reports whether there are candidates. Without any, the service only records.
func (s *Service) Judges() bool { return len(s.options.Plan.Candidates) > 0 }

// Run works until ctx ends, and then closes the run. Ready is called once calls can be accepted.
func (s *Service) Run(ctx context.Context, ready func()) {
	var stopAnswering func()
	s.retry(ctx, "answering other commands", func(context.Context) (err error) {
		stopAnswering, err = s.folder.AnswerForLiveRun(s.coveringFor)
		return err
	})
	if stopAnswering == nil {
		return
	}
	defer s.tally.Close()
	defer s.agents.close()
	defer stopAnswering()
	s.runStages(ctx, ready)
	if err := s.closeRun(context.WithoutCancel(ctx)); err != nil {
		s.log.Error("failed", "stage", "closing the run", "error", err)
	}
}

func (s *Service) runStages(ctx context.Context, ready func()) {
	var stages sync.WaitGroup
	defer stages.Wait()
	// keep starts a stage again whenever it fails.
	keep := func(name string, stage func(context.Context) error) {
		stages.Go(func() { s.retry(ctx, name, stage) })
	}
	every := func(interval time.Duration, name string, step func(context.Context) error) {
		stages.Go(func() { s.Every(ctx, interval, name, step) })
	}

	every(time.Second, "watching the disk", s.watchDisk)
	if !s.retry(ctx, "starting the run", s.followPlan) || !s.retry(ctx, "migrating the streams", s.migrate) {
		return
	}
	keep(storingCalls, s.storeArrivals)
	keep(storingDecisions, s.storeDecisions)
	if s.options.Replay {
		stages.Go(func() { worker.Run(ctx, s.bus, s.options.Plan, s.log) })
	}
	every(2*time.Second, "trimming the arrivals", s.trimArrivals())
	if !s.retry(ctx, "taking over the waiting calls", s.takeOver) {
		return
	}
	stages.Go(func() { s.ship(ctx) })
	ready()
	keep(readingInbox, s.readInbox)
	stages.Go(func() { s.keepVerdict(ctx) })
	every(time.Second, "counting the next window", s.prepareNextWindow)
	every(lookInterval, "saving the verdict", s.saveVerdicts())
	every(lookInterval, gatheringSpans, s.gatherSpans)
	every(time.Second, "following imports", func(ctx context.Context) error {
		_, err := s.noticeImports(ctx)
		return err
	})
	every(time.Second, "following the policy files", s.followPlan)
	every(2*time.Second, "watching the streams", s.watchStreams())
	every(2*time.Second, "trimming the streams", s.trimPartitions())
	every(time.Minute, "applying retention", s.retain())
	if s.dropsPayloads() {
		every(payloadAge, "forgetting payloads", s.agePayloads)
	}
}
