package files

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/stamp"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A live sender's requests are many and mostly small.
const requestBufferSize = 8 << 10

// Options steer reading.
type Options struct {
	// Format is a format's own name. If it is empty, the content tells the format.
	Format string
	// Map says which column or path holds each field of a call.
	Map map[string]string
	// TempDir is where a format that must be regrouped keeps its files. If it is empty, the system chooses.
	TempDir string
	Stdin   io.Reader
	// Progress, if set, is written the bytes that are read.
	Progress io.Writer
	// Stamps, if set, notes all that is read from the disk.
	Stamps *stamp.Set
}

// Read hands each call of a file to each, in traffic order. The record is reused.
// Bad records are counted in the source; an error means that the work must stop.
func Read(ctx context.Context, file File, options Options, each func(*record.Record) error) (record.Source, error) {
	out := newSink(ctx, file, each)
	out.Disk = options.Stamps
	if file.Hidden {
		out.Reject(1, errHidden)
		return out.Source, nil
	}
	if file.InFolder && isSideFile(file.Path) {
		out.Source.Skipped = "a file that belongs to a transcript"
		return out.Source, nil
	}
	if file.Object != nil {
		out.Disk.Spoil()
		download := file.Object.Download(ctx)
		defer download.Close()
		readErr := readContent(file, download, options, out)
		if download.Err() != nil {
			return accountForLostObject(out, download.Err())
		}
		return account(file, out, readErr)
	}
	opened, err := open(ctx, file, options)
	if err != nil {
		return out.Source, err
	}
	defer opened.Close()
	return account(file, out, readContent(file, opened, options, out))
}

func readContent(file File, raw io.Reader, options Options, out *reader.Sink) error {
	if options.Progress != nil {
		raw = io.TeeReader(raw, options.Progress)
	}
	plain, err := decompress(bufio.NewReaderSize(raw, reader.BufferSize))
	if err != nil {
		return err
	}
	defer plain.Close()
	in := options.input(plain, reader.BufferSize)
	if file.InFolder {
		return readInFolder(file.Path, options.Format, in, out)
	}
	return formats.Read(options.Format, in, out)
}

// ReadRequest is [Read] for one of a live sender's many requests.
// The server has decompressed it, within its own limit.
func ReadRequest(
	ctx context.Context, body io.Reader, options Options, each func(*record.Record) error,
) (record.Source, error) {
	file := File{Path: Stdin}
	out := newSink(ctx, file, each)
	out.MarkLive()
	return account(file, out, formats.Read(options.Format, options.input(body, requestBufferSize), out))
}

func (o Options) input(plain io.Reader, bufferSize int) *reader.Input {
	text := bufio.NewReaderSize(textfile.NewReader(plain), bufferSize)
	return &reader.Input{Reader: text, Map: o.Map, TempDir: o.TempDir}
}

func newSink(ctx context.Context, file File, each func(*record.Record) error) *reader.Sink {
	path := strings.ToValidUTF8(canonical(file.Path), "?")
	if file.Path == Stdin {
		return reader.NewSink(ctx, path, path, each)
	}
	out := reader.NewSink(ctx, file.Path, path, each)
	if file.Object != nil {
		// Its calls are still named by its URL, and keep their keys however it is reached.
		out.Source.Path = strings.ToValidUTF8(file.Object.Place, "?")
	}
	return out
}

func open(ctx context.Context, file File, options Options) (io.ReadCloser, error) {
	if file.Drained == nil && !file.IsPipe() {
		return options.Stamps.Open(file.Path)
	}
	options.Stamps.Spoil()
	if file.Drained != nil {
		return io.NopCloser(file.Drained), nil
	}
	if file.Path == Stdin {
		return newInterruptible(ctx, options.Stdin), nil
	}
	return os.Open(file.Path)
}
