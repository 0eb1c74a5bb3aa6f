package bucket

import (
	"cmp"
	"context"
	"io"
	"time"
)

// A Download is an object's content. It remembers a failure, so that no format can take that for the object's end.
type Download struct {
	object Object
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	failed error
}

// Download starts at the first Read, and must be closed.
func (o Object) Download(ctx context.Context) *Download {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Download{object: o, ctx: ctx, cancel: cancel}
}

func (d *Download) Read(into []byte) (int, error) {
	if d.failed != nil {
		return 0, d.failed
	}
	silence := time.AfterFunc(patience, func() { d.cancel(errSilent) })
	defer silence.Stop()
	if d.body == nil {
		body, err := d.object.store.open(d.ctx, d.object.key)
		if err != nil {
			return 0, d.fail(err)
		}
		d.body = body
	}
	n, err := d.body.Read(into)
	// Only io.EOF itself is the object's end. An error that wraps it is a connection that was cut.
	if err != nil && err != io.EOF {
		return n, d.fail(err)
	}
	return n, err
}

func (d *Download) fail(err error) error {
	d.failed = cmp.Or(context.Cause(d.ctx), err)
	return d.failed
}

// Err is why the object could not be read, or nil.
func (d *Download) Err() error { return d.failed }

// Close ends the download.
func (d *Download) Close() error {
	defer d.cancel(nil)
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}
