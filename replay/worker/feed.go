package worker

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/stream"
)

// A feed receives a partition's batches while earlier ones are being decided, and keeps NATS from giving them to
// another worker however long that takes.
type feed struct {
	messages chan jetstream.Msg
	failed   chan error
	stop     context.CancelFunc
	running  sync.WaitGroup
	// held has, as keys, the messages that are not acknowledged yet.
	held sync.Map
}

func openFeed(ctx context.Context, streams *stream.Live, partition int, priority uint8) (*feed, error) {
	consumer, err := streams.Calls.Consumer(ctx, stream.ReplayConsumer(partition))
	if err != nil {
		return nil, err
	}
	source, err := streams.Pull(consumer,
		jetstream.PullPriorityGroup(stream.WorkerGroup), jetstream.PullPrioritized(priority))
	if err != nil {
		return nil, err
	}
	f := &feed{messages: make(chan jetstream.Msg, stream.InFlight), failed: make(chan error, 1)}
	ctx, f.stop = context.WithCancel(ctx)
	f.running.Go(func() {
		defer source.Stop()
		f.failed <- f.receive(ctx, source)
	})
	f.running.Go(func() { f.keepHeld(ctx) })
	return f, nil
}

func (f *feed) receive(ctx context.Context, source jetstream.MessagesContext) error {
	for {
		msg, err := source.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		f.held.Store(msg, nil)
		select {
		case f.messages <- msg:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *feed) keepHeld(ctx context.Context) {
	ticker := time.NewTicker(stream.AckWait / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f.answerHeld(jetstream.Msg.InProgress)
		}
	}
}

// answerHeld ignores failures, after which a message is simply delivered again.
func (f *feed) answerHeld(answer func(jetstream.Msg) error) {
	for key := range f.held.Range {
		if msg, ok := key.(jetstream.Msg); ok {
			_ = answer(msg)
		}
	}
}

func (f *feed) acknowledge(msg jetstream.Msg) error {
	f.held.Delete(msg)
	return msg.Ack()
}

// close hands back what is not acknowledged.
func (f *feed) close() {
	f.stop()
	f.running.Wait()
	f.answerHeld(jetstream.Msg.Nak)
}
