package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/capture/files"
	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	gatheringSpans = "gathering spans"
	// A trace is remembered for traceMemory, unless the traces that came since then fill mostSpanBytes.
	traceMemory   = 6 * time.Hour
	mostSpanBytes = 64 << 20
)

// heldSpans is the step before the arrivals for OTLP, where one call may be spread over several requests.
// Each entry of the gatherer is on the stream of spans first, so the next process can carry on from there.
type heldSpans struct {
	// storing is shared from an entry's publication until the gatherer has it. Trimming must not pass such an entry.
	storing sync.RWMutex
	// releasing is a lock that one can give up waiting for. It lets one release or trim run at a time.
	releasing chan struct{}
	// forgotten is the last entry that is no longer needed, and trimmed the last that is gone from the stream.
	forgotten, trimmed uint64

	mu       sync.Mutex
	gatherer *traces.Gatherer
}

func newHeldSpans() *heldSpans {
	return &heldSpans{releasing: make(chan struct{}, 1), gatherer: traces.NewGatherer()}
}

func (h *heldSpans) state() (size int64, waiting bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.gatherer.Size(), h.gatherer.Waiting()
}

func (h *heldSpans) add(position uint64, entry []byte, at time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.gatherer.Add(position, entry, at)
}

// spanBytes is how much is remembered. Up to twice as much is taken, which leaves the stream room for the releases.
func (s *Service) spanBytes() int64 { return min(mostSpanBytes, s.options.MaxBacklog/4) }

// AcceptSpans reads an OTLP request. Without an error its spans are on disk, and so is the count of those that were
// not valid. A malformed request counts too, since its sender will drop it.
func (s *Service) AcceptSpans(ctx context.Context, body io.Reader, format string) (record.Source, error) {
	entry, source, readErr := files.ReadSpans(ctx, body, format)
	if readErr != nil && !errors.Is(readErr, traces.ErrMalformed) {
		return source, s.refuse(readErr)
	}
	if entry != nil {
		if size, _ := s.spans.state(); size > 2*s.spanBytes() {
			return source, s.refuse(errors.New("too many spans are waiting"))
		}
		if err := s.storeSpanEntry(ctx, entry); err != nil {
			return source, s.refuse(err)
		}
	}
	if err := s.countSpans(ctx, source); err != nil {
		return source, s.refuse(err)
	}
	return source, readErr
}

// LoseSpans counts an OTLP request that was refused unread, and that its sender will drop.
func (s *Service) LoseSpans(ctx context.Context, reason error) error {
	source := record.Source{Name: record.LiveSource}
	source.Reject(1, reason)
	if err := s.countSpans(ctx, source); err != nil {
		return s.refuse(err)
	}
	return nil
}

func (s *Service) storeSpanEntry(ctx context.Context, entry []byte) error {
	s.spans.storing.RLock()
	defer s.spans.storing.RUnlock()
	position, err := s.streams.Publish(ctx, stream.SpansSubject, entry, nil)
	if err != nil {
		return fmt.Errorf("the stream took no more spans (is it or its disk full? see --max-backlog): %w", err)
	}
	return s.spans.add(position, entry, time.Now())
}

func (s *Service) countSpans(ctx context.Context, source record.Source) error {
	if source.HasGaps() {
		if err := s.publishJSON(ctx, lossArrival, source); err != nil {
			return err
		}
	}
	s.Counts.Accepted.Add(source.Calls)
	s.Counts.Rejected.Add(source.Rejected)
	return nil
}

// flushSpans puts the calls of every acknowledged span on the stream of arrivals, with what is known of them now.
func (s *Service) flushSpans(ctx context.Context) error {
	if _, waiting := s.spans.state(); !waiting {
		return nil
	}
	return s.withRelease(ctx, func() error { return s.releaseSpans(ctx, true) })
}

// gatherSpans is the step that releases the spans that have waited long enough, and forgets old traces.
func (s *Service) gatherSpans(ctx context.Context) error {
	return s.withRelease(ctx, func() error {
		size, _ := s.spans.state()
		crowded := size > s.spanBytes()*3/2
		if err := s.releaseSpans(ctx, crowded); err != nil {
			return err
		}
		return s.trimSpans(ctx)
	})
}

func (s *Service) withRelease(ctx context.Context, do func() error) error {
	select {
	case s.spans.releasing <- struct{}{}:
		defer func() { <-s.spans.releasing }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// releaseSpans notes a release only after its calls. If it is cut short they are sent again, and make no second calls.
func (s *Service) releaseSpans(ctx context.Context, all bool) error {
	s.spans.mu.Lock()
	release, err := s.spans.gatherer.Release(ctx, time.Now(), all)
	s.spans.mu.Unlock()
	if release == nil || err != nil {
		return err
	}
	if err := s.publishCalls(ctx, []*shipment{{records: release.Records}}); err != nil {
		return err
	}
	if err := s.countSpans(ctx, release.Source); err != nil {
		return err
	}
	return s.storeSpanEntry(ctx, release.Entry)
}

func (s *Service) trimSpans(ctx context.Context) error {
	memory := traceMemory
	if s.dropsPayloads() {
		memory = briefTraceMemory
	}
	if s.options.Retain > 0 {
		memory = min(memory, s.options.Retain)
	}
	h := s.spans
	h.storing.Lock()
	h.mu.Lock()
	h.forgotten = max(h.forgotten, h.gatherer.Forget(time.Now().Add(-memory), s.spanBytes()))
	h.mu.Unlock()
	h.storing.Unlock()
	return purge(ctx, s.streams.Spans, stream.SpansSubject, &h.trimmed, h.forgotten)
}

// takeOverSpans remembers the traces that an earlier process did, and releases those that it left waiting.
func (s *Service) takeOverSpans(ctx context.Context) error {
	gatherer, err := rememberedSpans(ctx, s.streams)
	if err != nil || gatherer == nil {
		return err
	}
	s.spans.mu.Lock()
	s.spans.gatherer = gatherer
	s.spans.mu.Unlock()
	return s.flushSpans(ctx)
}

// rememberedSpans reads the stream of spans. It gives nil if that is empty.
func rememberedSpans(ctx context.Context, streams *stream.Live) (*traces.Gatherer, error) {
	state, err := streams.State(ctx, streams.Spans)
	if err != nil || state.Msgs == 0 {
		return nil, err
	}
	consumer, err := streams.Spans.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return nil, err
	}
	messages, err := streams.Pull(consumer)
	if err != nil {
		return nil, err
	}
	defer messages.Stop()
	gatherer := traces.NewGatherer()
	for position := uint64(0); position < state.LastSeq; {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return nil, err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		entry, err := streams.Batch(ctx, msg)
		if err != nil {
			return nil, err
		}
		position = meta.Sequence.Stream
		if err := gatherer.Add(position, entry, meta.Timestamp); err != nil {
			return nil, err
		}
	}
	return gatherer, nil
}
