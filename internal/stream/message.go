package stream

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Partitions is how many ways traffic is split by session.
const Partitions = 16

// BatchSize is the size at which a batch is sent.
const BatchSize = 256 << 10

const (
	// FormatHeader has the version of a message's format.
	FormatHeader = "Woulddeny-Format"
	// The formats of the ingest subject, of a check's pipes, and of serve's other streams.
	ingestFormat = "1"
	pipeFormat   = "1"
	liveFormat   = "2"
	// objectHeader names the object that holds a batch too large for a message.
	objectHeader = "Woulddeny-Object"
)

// Codec turns batches into messages and back, whatever their size.
type Codec struct {
	bus    *Bus
	format string
	config jetstream.ObjectStoreConfig
	// temporary makes the object store on demand. That of the lasting streams is made by serve, with their replicas.
	temporary bool

	mu      sync.Mutex
	objects jetstream.ObjectStore
}

// store finds the object store when the first large batch needs it.
func (c *Codec) store(ctx context.Context) (_ jetstream.ObjectStore, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects != nil {
		return c.objects, nil
	}
	c.objects, err = c.bus.JS.ObjectStore(ctx, c.config.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) && c.temporary {
		err = limitIfRequired(pipeObjectsLimit, func(maxBytes int64) (err error) {
			c.config.MaxBytes = maxBytes
			c.objects, err = c.bus.JS.CreateObjectStore(ctx, c.config)
			return err
		})
	}
	return c.objects, err
}

// fits reports whether a batch can travel in a message.
func (c *Codec) fits(batch []byte) bool {
	const roomForHeaders = 1024
	return int64(len(batch)+roomForHeaders) <= c.bus.Conn.MaxPayload()
}

// Message wraps a batch.
func (c *Codec) Message(ctx context.Context, subject string, batch []byte) (*nats.Msg, error) {
	msg := &nats.Msg{Subject: subject, Data: batch, Header: nats.Header{FormatHeader: {c.format}}}
	if c.fits(batch) {
		return msg, nil
	}
	objects, err := c.store(ctx)
	if err != nil {
		return nil, err
	}
	chunks := &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(BatchSize, c.bus.Conn.MaxPayload()/2))}
	object := jetstream.ObjectMeta{Name: rand.Text(), Description: subject, Opts: chunks}
	msg.Header.Set(objectHeader, object.Name)
	msg.Data = nil
	_, err = objects.Put(ctx, object, bytes.NewReader(batch))
	return msg, err
}

// Batch unwraps a message.
func (c *Codec) Batch(ctx context.Context, msg jetstream.Msg) ([]byte, error) {
	return c.Unwrap(ctx, msg.Headers(), msg.Data())
}

// Unwrap is Batch on a message's parts.
func (c *Codec) Unwrap(ctx context.Context, header nats.Header, data []byte) ([]byte, error) {
	return c.UnwrapFormat(ctx, c.format, header, data)
}

// UnwrapFormat is Unwrap for a message that must have another format than the codec writes.
func (c *Codec) UnwrapFormat(ctx context.Context, format string, header nats.Header, data []byte) ([]byte, error) {
	if got := header.Get(FormatHeader); got != format {
		return nil, fmt.Errorf("a message has format %q, and this version reads %s; upgrade woulddeny everywhere",
			got, format)
	}
	if header.Get(objectHeader) == "" {
		return data, nil
	}
	objects, err := c.store(ctx)
	if err != nil {
		return nil, err
	}
	return objects.GetBytes(ctx, header.Get(objectHeader))
}

// Release frees the object behind a message that no one will read again.
func (c *Codec) Release(ctx context.Context, msg jetstream.Msg) error {
	name := msg.Headers().Get(objectHeader)
	if name == "" {
		return nil
	}
	objects, err := c.store(ctx)
	if err != nil {
		return err
	}
	return objects.Delete(ctx, name)
}
