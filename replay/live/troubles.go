package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/stream"
)

// The stages that are named in more than one place.
const (
	storingCalls     = "storing"
	storingDecisions = "storing decisions"
	replaying        = "replaying"
	readingInbox     = "reading the ingest subject"
	judging          = "judging"
)

const notConnected = "NATS is not connected"

// Every runs do now and at each interval until ctx ends, and reports its errors as a trouble of that name.
func (s *Service) Every(ctx context.Context, interval time.Duration, name string, do func(context.Context) error) {
	for ctx.Err() == nil {
		err := do(ctx)
		if ctx.Err() == nil {
			s.trouble(name, err)
		}
		stream.Sleep(ctx, interval)
	}
}

// retry runs do until it succeeds, and reports its errors as a trouble of that name. It is false if ctx ended first.
func (s *Service) retry(ctx context.Context, name string, do func(context.Context) error) bool {
	if stream.Retry(ctx, func(err error) { s.trouble(name, err) }, func() error { return do(ctx) }) != nil {
		return false
	}
	s.trouble(name, nil)
	return true
}

// trouble notes what is wrong with a stage, or with nil that nothing is any more.
func (s *Service) trouble(stage string, err error) {
	if err == nil {
		if _, had := s.troubles.LoadAndDelete(stage); had {
			s.log.Info("recovered", "stage", stage)
		}
		return
	}
	if before, _ := s.troubles.Swap(stage, err.Error()); before != err.Error() {
		s.log.Error("failed", "stage", stage, "error", err)
	}
}

// Troubles lists what is wrong now.
func (s *Service) Troubles() []string {
	all := []string{}
	for stage, problem := range s.troubles.Range {
		all = append(all, fmt.Sprint(stage, ": ", problem))
	}
	if !s.bus.Conn.IsConnected() {
		all = append(all, notConnected)
	}
	slices.Sort(all)
	return all
}

// Stalled says why what is stored may not be what is happening now, or is empty.
func (s *Service) Stalled() string {
	quiet := time.Since(time.Unix(0, s.lastArrival.Load()))
	if s.options.Silence > 0 && quiet > s.options.Silence {
		return fmt.Sprintf("no call has arrived for over %v", s.options.Silence)
	}
	for _, stage := range []string{storingCalls, storingDecisions, replaying} {
		if problem, failing := s.troubles.Load(stage); failing {
			return fmt.Sprint(stage, ": ", problem)
		}
	}
	if s.backlog.waited(time.Now()) > stallAfter {
		return fmt.Sprintf("calls have waited over %v to be judged; "+
			"is another command writing to the data folder, or are the workers too few?", stallAfter)
	}
	return ""
}

// StartAgain says that only opening the data folder, NATS and the streams anew can mend a trouble.
func (s *Service) StartAgain(reason string) {
	select {
	case s.broken <- reason:
	default: // one reason is enough
	}
}

// Broken gives the reason that was passed to StartAgain.
func (s *Service) Broken() <-chan string { return s.broken }
