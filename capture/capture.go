// Package capture writes call records and reads recorded traffic.
//
// A [Writer] records the calls of a Go program. [Read] and [Traffic] read them back, and read the logs, traces and
// transcripts of other programs as calls. A [Spool] keeps records on disk while their destination is away.
package capture

import (
	"context"
	"io"
	"sync"

	"github.com/woulddeny/woulddeny/capture/files"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Writer writes call records as JSON Lines. It is safe for concurrent use.
type Writer struct {
	mu  sync.Mutex
	out io.Writer
}

// NewWriter writes each record to out in one Write.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Write records a call.
func (w *Writer) Write(call toolcall.Call) error {
	line, err := call.MarshalJSON()
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err = w.out.Write(append(format.PrintableJSON(line), '\n'))
	return err
}

// Read hands each call of a file, in any supported format, to each.
// If records were rejected it still reads the rest, and then returns an error that names the first.
func Read(ctx context.Context, path string, each func(toolcall.Call) error) error {
	traffic := Traffic{files: []files.File{{Path: path}}}
	return traffic.Read(ctx, each)
}
