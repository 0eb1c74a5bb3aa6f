package files

import (
	"context"
	"io"

	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// ReadSpans is [ReadRequest] for OTLP, whose calls are known only once other requests are: it gives an entry for a
// [traces.Gatherer]. See [traces.ReadRequest].
func ReadSpans(ctx context.Context, body io.Reader, format string) (entry []byte, _ record.Source, err error) {
	out := newSink(ctx, File{Path: Stdin}, nil)
	out.MarkLive()
	entry, err = traces.ReadRequest(format, Options{}.input(body, requestBufferSize), out)
	return entry, out.Source, err
}
