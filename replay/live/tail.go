package live

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/stream"
)

// A delivery is one message of a stream, unwrapped.
type delivery struct {
	sequence uint64
	subject  string
	header   nats.Header
	body     []byte
}

// A tail follows a stream in order, for a stage that commits what it reads together with its position.
type tail struct {
	// upToDate says that nothing was waiting when the tail began.
	upToDate   bool
	deliveries chan delivery
	failed     chan error
}

// follow starts after a position, and ends with ctx.
func follow(ctx context.Context, streams *stream.Live, source jetstream.Stream, position uint64) (*tail, error) {
	consumer, err := source.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: position + 1,
		// The client would try for ever if the stream is gone, even after ctx has ended. The stage tries again itself.
		MaxResetAttempts: 2,
	})
	if err != nil {
		return nil, err
	}
	state, err := streams.State(ctx, source)
	if err != nil {
		return nil, err
	}
	messages, err := streams.Pull(consumer)
	if err != nil {
		return nil, err
	}
	t := &tail{
		upToDate:   state.Msgs == 0 || state.LastSeq <= position,
		deliveries: make(chan delivery), failed: make(chan error, 1),
	}
	go func() {
		defer messages.Stop()
		t.failed <- t.deliver(ctx, streams, messages, position)
	}()
	return t, nil
}

func (t *tail) deliver(
	ctx context.Context, streams *stream.Live, messages jetstream.MessagesContext, position uint64,
) error {
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Stream <= position {
			continue
		}
		position = meta.Sequence.Stream
		body, err := streams.Batch(ctx, msg)
		if err != nil {
			return err
		}
		select {
		case t.deliveries <- delivery{sequence: position, subject: msg.Subject(), header: msg.Headers(), body: body}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// gather waits for a delivery, and then a while for more, since a commit costs much the same for one as for many.
// The longer the last commit took, the longer it waits, up to what the verdict may lag.
// It returns early when interrupt fires.
func (t *tail) gather(interrupt <-chan struct{}, lastCommit time.Duration) ([]delivery, error) {
	const mostBytes = 48 << 20
	wait := min(max(100*time.Millisecond, 2*lastCommit), 300*time.Millisecond)
	var all []delivery
	var due <-chan time.Time
	for size := 0; size < mostBytes; {
		select {
		case err := <-t.failed:
			return nil, err
		case <-interrupt:
			return all, nil
		case <-due:
			return all, nil
		case d := <-t.deliveries:
			all = append(all, d)
			size += len(d.body)
			if due == nil {
				due = time.After(wait)
			}
		}
	}
	return all, nil
}
