package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
)

const (
	// coverTimeout is how long a question waits for the verdict to catch up.
	// Argo Rollouts and Flagger give a gate 10 s.
	coverTimeout = 5 * time.Second
	pollInterval = 10 * time.Millisecond
)

var (
	errCallsWaiting = errors.New("acknowledged calls are still waiting to be judged")
	errPlanChanged  = errors.New("the policies or thresholds have changed, and the new run has no verdict yet")
)

// Covering is the verdict on all that came before the question: the calls that were acknowledged, all that any
// process has written to the data folder, the rollbacks, and the policy and thresholds files.
// If that is not to be had in a few seconds, it is the latest verdict without its go,
// or nil if there is none.
func (s *Service) Covering(ctx context.Context) *report.Result {
	_, result := s.coveringRun(ctx)
	return result
}

// coveringRun is Covering, with the run as it was judged.
func (s *Service) coveringRun(ctx context.Context) (*run.Run, *report.Result) {
	if !s.Judges() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, coverTimeout)
	defer cancel()
	v, err := s.awaitVerdict(ctx)
	if err != nil {
		v = s.lastLook()
		if v == nil {
			return nil, nil
		}
		v = v.blocked(err.Error())
	}
	v = s.unlessTroubled(v)
	return v.run, v.result
}

// awaitVerdict waits for a look that begins after the question and covers all that was acknowledged before it.
func (s *Service) awaitVerdict(ctx context.Context) (*look, error) {
	if whyNoGo := s.folder.CatchUp(ctx); whyNoGo != nil {
		return nil, errors.New(whyNoGo[0])
	}
	asked := time.Now()
	wanted, err := s.plan()
	if err != nil {
		return nil, err
	}
	wantedQuestion := question(wanted)
	position, err := s.acknowledged(ctx)
	if err != nil {
		return nil, err
	}
	lastSeq, err := s.noticeImports(ctx)
	if err != nil {
		return nil, err
	}
	for {
		// The look is read first: the verdict is then that look's, or a later one's.
		began, v := s.lookBegan.Load(), s.lastLook()
		reason := errCallsWaiting
		switch {
		case v == nil:
		case question(v.run) != wantedQuestion || !v.run.SamePrices(wanted.PriceList):
			reason = errPlanChanged
		case began != nil && began.After(asked) && v.run.Position >= position && v.lastSeq >= lastSeq:
			return v, nil
		}
		if troubles := s.Troubles(); len(troubles) > 0 {
			return nil, errors.New(troubles[0])
		}
		if ctx.Err() != nil {
			return nil, reason
		}
		if s.Decided() >= position {
			s.wantLook()
		}
		stream.Sleep(ctx, pollInterval)
	}
}

// noticeImports has the intake take up what another command has imported, and gives the last stored record.
func (s *Service) noticeImports(ctx context.Context) (lastSeq int64, err error) {
	lastSeq, err = store.Get(ctx, s.folder.Folder, (*store.Store).LastSeq)
	if err == nil && lastSeq != s.progress.lastCovered().lastSeq {
		s.wakeIntake()
	}
	return lastSeq, err
}

func (s *Service) wakeIntake() {
	select {
	case s.intakeWanted <- struct{}{}:
	default: // the intake has yet to see an earlier change, and will see this one with it
	}
}

func (s *Service) wantLook() {
	select {
	case s.lookWanted <- struct{}{}:
	default: // somebody else is waiting for one too
	}
}

// Decided is the last arrival up to which the current run's decisions are all stored.
func (s *Service) Decided() uint64 {
	covered, current := s.progress.lastCovered(), s.current.Load()
	if current == nil || covered.run != current.ID {
		return 0
	}
	return covered.arrival
}

// acknowledged gives a position in the arrivals that includes all that any sender has had acknowledged by now.
func (s *Service) acknowledged(ctx context.Context) (position uint64, err error) {
	if !s.bus.Conn.IsConnected() {
		return 0, errors.New(notConnected)
	}
	if err := s.awaitInbox(ctx); err != nil {
		return 0, err
	}
	if err := s.flushSpans(ctx); err != nil {
		return 0, fmt.Errorf("%w: %w", errCallsWaiting, err)
	}
	position = s.lastAcknowledged.Load()
	state, err := s.streams.State(ctx, s.streams.Arrivals)
	// An empty stream says nothing: its last messages may have gone to another data folder.
	if state.Msgs > 0 {
		position = max(position, state.LastSeq)
	}
	return position, err
}

// awaitInbox waits until what is on the ingest subject now has moved on to the arrivals. NATS acknowledges those
// messages itself, before serve has seen them.
func (s *Service) awaitInbox(ctx context.Context) error {
	state, err := s.inboxState(ctx)
	last := state.LastSeq
	for err == nil && state.Msgs > 0 && state.FirstSeq <= last {
		stream.Sleep(ctx, pollInterval)
		if state, err = s.inboxState(ctx); ctx.Err() != nil {
			return errCallsWaiting
		}
	}
	return err
}

// noteAcknowledged keeps the highest position, in whatever order concurrent publishers report theirs.
func (s *Service) noteAcknowledged(position uint64) {
	for {
		last := s.lastAcknowledged.Load()
		if position <= last || s.lastAcknowledged.CompareAndSwap(last, position) {
			return
		}
	}
}

// A backlog times the wait of one acknowledged arrival after another. It is safe for concurrent use.
type backlog struct {
	mu sync.Mutex
	// position has been waiting since that time, which is zero while nothing waits.
	position uint64
	since    time.Time
}

func (b *backlog) note(acknowledged, decided uint64, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case decided >= acknowledged:
		b.position, b.since = 0, time.Time{}
	case decided >= b.position:
		b.position, b.since = acknowledged, now
	}
}

// waited is how long an arrival has been waiting, at least.
func (b *backlog) waited(now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.since.IsZero() {
		return 0
	}
	return now.Sub(b.since)
}
