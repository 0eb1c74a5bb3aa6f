package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// ErrRetry wraps every reason for which a sender should try again later.
var ErrRetry = errors.New("not stored, try again")

// mostWaiting is how many requests may wait for the stream.
const mostWaiting = 256

// The kinds of arrival. All that a verdict rests on passes through the one stream, so that one position can say
// what the verdict covers.
const (
	// callsArrival is a batch of records.
	callsArrival = "calls"
	// lossArrival is a record.Source in JSON, which counts rejected and dropped records.
	lossArrival = "loss"
	// outcomesArrival is a list of store.SessionOutcome in JSON.
	outcomesArrival = "outcomes"
)

// A shipment is the calls of one request, on their way to the stream.
type shipment struct {
	records []record.Record
	done    chan error
}

// Accept reads calls in one of capture's formats. Without an error they are on disk, and so is the count of those
// that were not valid.
func (s *Service) Accept(ctx context.Context, body io.Reader, format string) (record.Source, error) {
	wait, err := s.submit(ctx, body, format)
	if err != nil {
		return record.Source{}, err
	}
	return wait()
}

// submit gives a request its place in the traffic's order, and returns the rest of Accept.
func (s *Service) submit(
	ctx context.Context, body io.Reader, format string,
) (wait func() (record.Source, error), err error) {
	load := &shipment{done: make(chan error, 1)}
	options := capture.Options{Format: format, TempDir: s.folder.Scratch()}
	source, err := capture.ReadRequest(ctx, body, options, func(r *record.Record) error {
		load.records = append(load.records, *r)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRetry, err)
	}
	select {
	case s.shipments <- load:
		return func() (record.Source, error) { return source, s.await(ctx, load, source) }, nil
	default:
		return nil, s.refuse(errors.New("too many requests are waiting"))
	}
}

func (s *Service) await(ctx context.Context, load *shipment, source record.Source) error {
	select {
	case <-ctx.Done():
		return s.refuse(ctx.Err())
	case err := <-load.done:
		if err != nil {
			return s.refuse(err)
		}
	}
	if source.HasGaps() {
		if err := s.publishJSON(ctx, lossArrival, source); err != nil {
			return s.refuse(err)
		}
	}
	s.Counts.Accepted.Add(source.Calls)
	s.Counts.Rejected.Add(source.Rejected)
	s.Counts.Dropped.Add(source.Dropped)
	return nil
}

func (s *Service) refuse(reason error) error {
	s.Counts.Refused.Add(1)
	return fmt.Errorf("%w: %w", ErrRetry, reason)
}

// AddOutcomes takes word of how sessions ended. Without an error it is on disk.
func (s *Service) AddOutcomes(ctx context.Context, outcomes []store.SessionOutcome) error {
	if err := s.publishJSON(ctx, outcomesArrival, outcomes); err != nil {
		return s.refuse(err)
	}
	return nil
}

// ship publishes shipments in the order in which they came. Those that wait together share their writes to disk.
func (s *Service) ship(ctx context.Context) {
	for {
		var loads []*shipment
		select {
		case <-ctx.Done():
			return
		case first := <-s.shipments:
			loads = append(loads, first)
		}
		for len(loads) < mostWaiting && len(s.shipments) > 0 {
			loads = append(loads, <-s.shipments)
		}
		err := s.publishCalls(ctx, loads)
		s.trouble("accepting calls", err)
		for _, load := range loads {
			load.done <- err
		}
	}
}

// publishCalls stops at the first failure, so that a sender's retry cannot put a session out of order.
func (s *Service) publishCalls(ctx context.Context, loads []*shipment) error {
	var batch []byte
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		s.lastArrival.Store(time.Now().UnixNano())
		err := s.publishArrival(ctx, callsArrival, batch)
		batch = batch[:0]
		return err
	}
	for _, load := range loads {
		for i := range load.records {
			batch = load.records[i].Append(batch)
			if len(batch) < 2*stream.BatchSize {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

func (s *Service) publishJSON(ctx context.Context, kind string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.publishArrival(ctx, kind, body)
}

func (s *Service) publishArrival(ctx context.Context, kind string, body []byte) error {
	headers := stream.Headers{stream.KindHeader: kind}
	position, err := s.streams.Publish(ctx, stream.ArrivalsSubject, body, headers)
	if err != nil {
		return fmt.Errorf("the stream took no more (is it or its disk full? see --max-backlog): %w", err)
	}
	s.noteAcknowledged(position)
	return nil
}
