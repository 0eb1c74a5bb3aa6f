package intake

import (
	"context"
	"io"
)

// interruptible lets a read from a pipe or terminal end when ctx does.
func interruptible(ctx context.Context, r io.Reader) (_ io.Reader, done func()) {
	out, in := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(in, struct{ io.Reader }{r}, make([]byte, bufferSize))
		in.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	return out, func() { stop(); _ = out.Close() }
}
