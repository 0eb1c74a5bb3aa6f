package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

// Pipe is a stream that lasts for one pass over some traffic. It lives in the
// server's memory, since a pass that fails is simply run again, and a sender
// waits while too much is unread.
type Pipe struct {
	Codec
	name   string
	stream jetstream.Stream
	room   *semaphore.Weighted
}

const (
	pipeCapacity = 16 << 20
	endOfPipe    = "end"
	// These limits are for accounts that demand one. They leave room for batches whose removal is under way.
	pipeLimit        = 4 * pipeCapacity
	pipeObjectsLimit = 8 * pipeCapacity
)

// NewPipe makes a stream of its own name, so that many runs can share a server.
func (b *Bus) NewPipe(ctx context.Context, kind string) (*Pipe, error) {
	// What a killed process leaves on a shared server is gone after this long.
	const abandoned = 6 * time.Hour
	name := "woulddeny-" + kind + "-" + rand.Text()
	var stream jetstream.Stream
	err := limitIfRequired(pipeLimit, func(maxBytes int64) (err error) {
		stream, err = b.JS.CreateStream(ctx, jetstream.StreamConfig{
			Name: name, Subjects: []string{name + ".*"}, MaxBytes: maxBytes, Discard: jetstream.DiscardNew,
			Storage: jetstream.MemoryStorage, Retention: jetstream.WorkQueuePolicy, MaxAge: abandoned,
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf(
			"cannot make a stream (is JetStream on, and may this account use memory storage?): %w", err)
	}
	objects := jetstream.ObjectStoreConfig{Bucket: name, Storage: jetstream.MemoryStorage, TTL: abandoned}
	return &Pipe{
		Codec: Codec{bus: b, format: pipeFormat, config: objects, temporary: true},
		name:  name, stream: stream, room: semaphore.NewWeighted(pipeCapacity),
	}, nil
}

// weight also limits the number of small batches in flight.
func weight(batch []byte) int64 { return int64(min(max(len(batch), pipeCapacity/256), pipeCapacity)) }

// Send publishes a batch to a partition. The batch may be reused when it returns.
func (p *Pipe) Send(ctx context.Context, partition int, batch []byte) error {
	if err := p.room.Acquire(ctx, weight(batch)); err != nil {
		return err
	}
	return p.publish(ctx, strconv.Itoa(partition), batch)
}

// End tells the receiver that nothing more comes.
func (p *Pipe) End(ctx context.Context) error { return p.publish(ctx, endOfPipe, nil) }

func (p *Pipe) publish(ctx context.Context, token string, batch []byte) error {
	msg, err := p.Message(ctx, p.name+"."+token, batch)
	if err == nil {
		_, err = p.bus.JS.PublishMsg(ctx, msg)
	}
	if err != nil {
		return fmt.Errorf("publishing to NATS: %w", err)
	}
	return nil
}

// Receive hands each batch over once, in the order sent, until End.
func (p *Pipe) Receive(ctx context.Context, each func(partition int, batch []byte) error) error {
	config := jetstream.ConsumerConfig{AckPolicy: jetstream.AckExplicitPolicy, AckWait: 10 * time.Minute}
	consumer, err := p.stream.CreateConsumer(ctx, config)
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(32))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for next := uint64(1); ; {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return fmt.Errorf("reading from NATS: %w", err)
		}
		switch meta, err := msg.Metadata(); {
		case err != nil:
			return err
		case meta.Sequence.Stream < next:
			continue // delivered twice
		case meta.Sequence.Stream > next:
			return errors.New("NATS lost a batch; nothing was stored, so run the command again")
		}
		next++
		if msg.Subject() == p.name+"."+endOfPipe {
			return nil
		}
		batch, err := p.Batch(ctx, msg)
		if err := errors.Join(err, msg.Ack(), p.Release(ctx, msg)); err != nil {
			return err
		}
		p.room.Release(weight(batch))
		if err := each(PartitionOf(msg.Subject()), batch); err != nil {
			return err
		}
	}
}

// Close removes the stream.
func (p *Pipe) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	// If the server is gone, so is its memory.
	_ = p.bus.JS.DeleteStream(ctx, p.name)
	if p.objects != nil {
		_ = p.bus.JS.DeleteObjectStore(ctx, p.name)
	}
}
