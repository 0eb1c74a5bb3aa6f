// Package capture writes call records and reads recorded traffic.
package capture

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/woulddeny/woulddeny/internal/intake"
	"github.com/woulddeny/woulddeny/internal/record"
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
	_, err = w.out.Write(append(line, '\n'))
	return err
}

// Read hands each call of a file, in any supported format, to each.
// If records were rejected it still reads the rest, and then returns an error that names the first.
func Read(ctx context.Context, path string, each func(toolcall.Call) error) error {
	source, err := intake.Read(ctx, intake.File{Path: path}, intake.Options{Stdin: os.Stdin}, func(r *record.Record) error { return each(r.Call) })
	if err == nil && source.Rejected > 0 {
		err = fmt.Errorf("%s:%d: %s (%d rejected in all)", path, source.Rejects[0].Line, source.Rejects[0].Reason, source.Rejected)
	}
	return err
}
