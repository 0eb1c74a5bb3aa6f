package files

import (
	"context"
	"io"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// An interruptible lets a read from a pipe or a terminal end when a context does.
type interruptible struct {
	*io.PipeReader
	stopWatching func() bool
}

func newInterruptible(ctx context.Context, r io.Reader) interruptible {
	out, in := io.Pipe()
	go func() {
		onlyRead := struct{ io.Reader }{r} // a file's WriteTo would use a smaller buffer
		_, err := io.CopyBuffer(in, onlyRead, make([]byte, reader.BufferSize))
		in.CloseWithError(err)
	}()
	return interruptible{
		PipeReader:   out,
		stopWatching: context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) }),
	}
}

func (i interruptible) Close() error {
	i.stopWatching()
	return i.PipeReader.Close()
}
