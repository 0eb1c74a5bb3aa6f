package live

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// inbox is what NATS clients have published to the ingest subject.
type inbox struct {
	service   *Service
	messages  jetstream.MessagesContext
	delivered uint64
}

// An inboxBacklog is what serve knows of the ingest stream, in case that is deleted. It is safe for concurrent use.
type inboxBacklog struct {
	mu sync.Mutex
	// The messages up to last are known to have been published, and those up to taken have moved on.
	last, taken uint64
}

func (b *inboxBacklog) note(last, taken uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taken = max(b.taken, taken)
	b.last = max(b.last, last, taken)
}

func (b *inboxBacklog) waiting() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last - b.taken
}

// inboxState asks about the ingest stream, and notes what waits there.
func (s *Service) inboxState(ctx context.Context) (jetstream.StreamState, error) {
	state, err := s.streams.State(ctx, s.streams.Inbox)
	if err == nil && state.Msgs > 0 {
		s.inboxBacklog.note(state.LastSeq, state.FirstSeq-1)
	} else if err == nil {
		s.inboxBacklog.note(state.LastSeq, state.LastSeq)
	}
	return state, err
}

// readInbox accepts the messages of the ingest subject, as if each were a request.
func (s *Service) readInbox(ctx context.Context) error {
	// A new consumer starts at the oldest message that is not acknowledged, which keeps the order after a failure.
	const name = "serve"
	if _, err := s.inboxState(ctx); err != nil {
		return err
	}
	err := s.streams.Inbox.DeleteConsumer(ctx, name)
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	consumer, err := s.streams.Inbox.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: name, AckWait: time.Hour})
	if err != nil {
		return err
	}
	messages, err := s.streams.Pull(consumer)
	if err != nil {
		return err
	}
	defer messages.Stop()
	s.trouble(readingInbox, nil)

	in := &inbox{service: s, messages: messages}
	for {
		if err := in.acceptSome(ctx); err != nil {
			return err
		}
	}
}

// acceptSome waits for a message, and takes it together with those that follow closely.
func (in *inbox) acceptSome(ctx context.Context) error {
	var waiting []func() error
	patience := jetstream.NextContext(ctx)
	for len(waiting) < mostWaiting/2 {
		msg, err := in.messages.Next(patience)
		if errors.Is(err, nats.ErrTimeout) {
			break
		}
		if err != nil {
			return err
		}
		acknowledge, err := in.submit(ctx, msg)
		if err != nil {
			return err
		}
		waiting = append(waiting, acknowledge)
		patience = jetstream.NextMaxWait(2 * time.Millisecond)
	}
	for _, acknowledge := range waiting {
		if err := acknowledge(); err != nil {
			return err
		}
	}
	return nil
}

func (in *inbox) submit(ctx context.Context, msg jetstream.Msg) (acknowledge func() error, err error) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	in.delivered++
	if meta.Sequence.Consumer != in.delivered {
		return nil, errors.New("a delivery was lost")
	}
	in.service.inboxBacklog.note(meta.Sequence.Stream+meta.NumPending, 0)
	lines, err := in.service.streams.Lines(ctx, msg)
	if err != nil {
		return nil, err
	}
	wait, err := in.service.submit(ctx, bytes.NewReader(lines), "calls")
	if err != nil {
		return nil, err
	}
	return func() error {
		if _, err := wait(); err != nil {
			return err
		}
		in.service.inboxBacklog.note(0, meta.Sequence.Stream)
		return msg.Ack()
	}, nil
}
