package stream

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Lines unwraps a message of the ingest subject. One from another program has no headers.
func (l *Live) Lines(ctx context.Context, msg jetstream.Msg) ([]byte, error) {
	if msg.Headers().Get(objectHeader) == "" {
		return msg.Data(), nil
	}
	lines, err := l.Batch(ctx, msg)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return []byte(`{"dropped":1}`), nil
	}
	return lines, err
}

// Sweep deletes the large batches that are older than every message that could name them.
func (l *Live) Sweep(ctx context.Context) error {
	objects, err := l.store(ctx)
	if err != nil {
		return err
	}
	all, err := objects.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	}
	for _, object := range all {
		// An object is written just before its message, so the first message of its subject that is left tells.
		subject := object.Description
		name, nameErr := l.bus.JS.StreamNameBySubject(ctx, subject)
		source, streamErr := l.bus.JS.Stream(ctx, name)
		if err = errors.Join(nameErr, streamErr); err != nil {
			return err
		}
		oldest := time.Now()
		if first, err := source.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject)); err == nil {
			oldest = first.Time
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		if object.ModTime.Before(oldest.Add(-5 * time.Minute)) {
			err = objects.Delete(ctx, object.Name)
		}
	}
	return err
}
