package stream

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// IngestSubject takes call records, one or more JSON lines to a message, from any NATS client.
const IngestSubject = "woulddeny.ingest"

// lasting is the codec of the streams that serve keeps.
func (b *Bus) lasting(format string) *Codec {
	large := jetstream.ObjectStoreConfig{Bucket: largeBucket}
	return &Codec{bus: b, format: format, config: large}
}

// Ingest hands call records of any size to serve. Without an error they are stored.
func (b *Bus) Ingest(ctx context.Context, jsonLines []byte) error {
	_, err := b.lasting(ingestFormat).publishLasting(ctx, IngestSubject, jsonLines, nil)
	return err
}

// Lines unwraps a message of the ingest subject. One from another program has no headers.
func (l *Live) Lines(ctx context.Context, msg jetstream.Msg) ([]byte, error) {
	if msg.Headers().Get(objectHeader) == "" {
		return msg.Data(), nil
	}
	lines, err := l.UnwrapFormat(ctx, ingestFormat, msg.Headers(), msg.Data())
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return []byte(`{"dropped":1}`), nil
	}
	return lines, err
}
