package files

import (
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	// Files are read side by side while there are at most so many, with so many bytes in all.
	// Some readers need memory in step with their file, so a large file is read alone.
	mostAhead, mostBytesAhead = 8, 32 << 20
	// A file that is read before its turn waits once it has so many batches of about so many bytes.
	mostBatches, batchBytes = 32, 256 << 10
)

// ReadAll is [Read] for each file in turn, and hands what was found in it to done.
// Small local files are read ahead on other cores. Each and done are called on this goroutine, in traffic order.
func ReadAll(
	ctx context.Context, files []File, options Options, each func(*record.Record) error, done func(record.Source),
) error {
	if options.Progress != nil {
		options.Progress = &lockedWriter{to: options.Progress}
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var started []*fileAhead // the first is the file whose turn it is
	for turn, file := range files {
		for wanted := sideBySide(files[turn:]); len(started) < wanted; {
			next := files[turn+len(started)]
			ahead := &fileAhead{batches: make(chan []record.Record, mostBatches)}
			readers.Go(func() { ahead.read(ctx, next, options) })
			started = append(started, ahead)
		}
		var source record.Source
		var err error
		if len(started) == 0 {
			source, err = Read(ctx, file, options, each)
		} else {
			source, err = started[0].handOver(ctx, each)
			started = started[1:]
		}
		if err != nil {
			return err
		}
		done(source)
	}
	return nil
}

// sideBySide is how many of the first files may be read at once. It is 0 if the first must be read alone.
func sideBySide(files []File) int {
	var count int
	var bytes int64
	for _, file := range files[:min(len(files), 2*runtime.GOMAXPROCS(0), mostAhead)] {
		bytes += file.Size
		if bytes > mostBytesAhead || file.Object != nil || file.IsPipe() {
			break
		}
		count++
	}
	if count == 1 {
		return 0
	}
	return count
}

// A fileAhead is a file that is read on a goroutine of its own.
type fileAhead struct {
	batches chan []record.Record
	// These are set before batches is closed.
	source record.Source
	err    error
}

func (f *fileAhead) read(ctx context.Context, file File, options Options) {
	defer close(f.batches)
	var batch []record.Record
	var bytes int
	send := func() error {
		select {
		case f.batches <- batch:
			batch, bytes = nil, 0
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	f.source, f.err = Read(ctx, file, options, func(r *record.Record) error {
		const otherFields = 500
		batch = append(batch, *r)
		bytes += len(r.Arguments) + len(r.Result) + len(r.Extra) + len(r.UserRequest) + otherFields
		if bytes < batchBytes {
			return nil
		}
		return send()
	})
	if f.err == nil {
		f.err = send()
	}
}

func (f *fileAhead) handOver(ctx context.Context, each func(*record.Record) error) (record.Source, error) {
	for batch := range f.batches {
		for i := range batch {
			if err := ctx.Err(); err != nil {
				return record.Source{}, err
			}
			if err := each(&batch[i]); err != nil {
				return record.Source{}, err
			}
		}
	}
	return f.source, f.err
}

type lockedWriter struct {
	mutex sync.Mutex
	to    io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.to.Write(p)
}
