package stream

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// CopyBucket makes the bucket on another server, with each current value as edit gives it. Edit gives nil to leave
// a key out. Revisions go on from where they were, so that no reader takes a copy for an older value.
func (b *Bus) CopyBucket(ctx context.Context, to *Bus, edit func(key string, value []byte) ([]byte, error)) error {
	original, err := b.JS.Stream(ctx, bucketStream)
	if err != nil {
		return err
	}
	config := original.CachedInfo().Config
	config.FirstSeq = original.CachedInfo().State.LastSeq + 1
	if _, err := to.JS.CreateStream(ctx, config); err != nil {
		return err
	}
	from, fromErr := b.JS.KeyValue(ctx, Bucket)
	copied, copiedErr := to.JS.KeyValue(ctx, Bucket)
	if err := errors.Join(fromErr, copiedErr); err != nil {
		return err
	}
	watcher, err := from.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Stop() }()
	for entry := range watcher.Updates() {
		if entry == nil { // the watcher has sent all that was there
			return nil
		}
		value, err := edit(entry.Key(), entry.Value())
		if err == nil && value != nil {
			_, err = copied.Put(ctx, entry.Key(), value)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), errors.New("the bucket was not read to its end"))
}
