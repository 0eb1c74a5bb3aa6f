package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/woulddeny/woulddeny/capture/files"
	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/capture/internal/stamp"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Options say how traffic is read. The zero value suits most files.
type Options struct {
	// Format is one of [formats.Names]. If it is empty, each file's content tells its format.
	Format string
	// Map says which column of a table, or which path in unknown JSON, holds each field of a call.
	Map map[string]string
	// Stdin is what the path "-" reads. If it is nil, that is the standard input.
	Stdin io.Reader
	// TempDir is where formats that must be regrouped keep their temporary files. If it is empty, the system chooses.
	TempDir string
	// Context, if set, stops the listing of a bucket when it ends. Reading objects may need it to last.
	Context context.Context
}

// Traffic is recorded calls in a list of files. The zero value has no files.
type Traffic struct {
	// Progress, if set, is written the bytes of the files as they are read.
	Progress io.Writer
	// OnSource, if set, is told about each file once it is read.
	OnSource func(record.Source)

	files   []files.File
	size    int64
	options Options
}

// Open finds the files that paths name. A folder stands for the files in and below it that are not hidden,
// and "-" for [Options.Stdin]. A path that starts with s3://, gs:// or azblob:// names an object, or all below
// a prefix. A file that is named twice is read once. Nothing needs closing.
func Open(paths []string, options Options) (*Traffic, error) {
	found, size, pathsErr := files.List(cmp.Or(options.Context, context.Background()), paths)
	format, optionsErr := formats.Check(options.Format, options.Map)
	if err := errors.Join(pathsErr, optionsErr); err != nil {
		return nil, err
	}
	options.Format = format
	return &Traffic{files: found, size: size, options: options}, nil
}

// FromReader is the traffic in r, whose content tells its format. It can be read once.
// To give options, pass r to [Open] as [Options.Stdin].
func FromReader(r io.Reader) *Traffic {
	return &Traffic{files: []files.File{{Path: files.Stdin}}, options: Options{Stdin: r}}
}

// WithTempDir is the same traffic with another [Options.TempDir].
func (t Traffic) WithTempDir(dir string) *Traffic {
	t.options.TempDir = dir
	return &t
}

// WithPipesDrained hands use the same traffic, once the standard input and any other pipe have been read to their end,
// into dir. Reading it then waits for no other program.
func (t Traffic) WithPipesDrained(ctx context.Context, dir string, use func(*Traffic) error) error {
	t.files = slices.Clone(t.files)
	for i, file := range t.files {
		if !file.IsPipe() {
			continue
		}
		drained, err := files.Drain(ctx, file, t.options.forReading().Stdin, dir)
		if err != nil {
			return err
		}
		defer drained.Close()
		t.files[i].Drained = drained
	}
	return use(&t)
}

// Files lists the paths of the files in the order in which they are read.
func (t *Traffic) Files() []string {
	paths := make([]string, len(t.files))
	for i, file := range t.files {
		paths[i] = file.Path
	}
	return paths
}

// Size is the number of bytes in the files when they were found. A reader counts for none.
func (t *Traffic) Size() int64 { return t.size }

// Read hands each call to each, in traffic order, and stops at the first error that each returns.
// If records were rejected it still reads the rest, and then returns an error that names the first.
func (t *Traffic) Read(ctx context.Context, each func(toolcall.Call) error) error {
	sources, err := t.Records(ctx, func(r *record.Record) error { return each(r.Call) })
	if err != nil {
		return err
	}
	var first string
	var rejected int64
	for i, source := range sources {
		if rejected == 0 && source.Rejected > 0 {
			first = fmt.Sprintf("%s:%d: %s", t.files[i].Path, source.Rejects[0].Line, source.Rejects[0].Reason)
		}
		rejected += source.Rejected
	}
	if rejected > 0 {
		return fmt.Errorf("%s (%d rejected in all)", first, rejected)
	}
	return nil
}

// Records is Read that gives each call with its key, in a record that is reused, and returns
// what was found in each file. Rejected records are counted there; an error means that the work must stop.
func (t *Traffic) Records(ctx context.Context, each func(*record.Record) error) ([]record.Source, error) {
	return t.records(ctx, nil, each)
}

func (t *Traffic) records(
	ctx context.Context, stamps *stamp.Set, each func(*record.Record) error,
) ([]record.Source, error) {
	options := t.options.forReading()
	options.Progress, options.Stamps = t.Progress, stamps
	var sources []record.Source
	err := files.ReadAll(ctx, t.files, options, each, func(source record.Source) {
		doubtRepeats(&source)
		sources = append(sources, source)
		if t.OnSource != nil {
			t.OnSource(source)
		}
	})
	if err != nil {
		return nil, err
	}
	traces.DoubtMissingPages(sources)
	return sources, nil
}

// ReadRequest reads one of a live sender's many requests, which is in memory and not compressed.
// It is otherwise like [Traffic.Records].
func ReadRequest(
	ctx context.Context, body io.Reader, options Options, each func(*record.Record) error,
) (record.Source, error) {
	source, err := files.ReadRequest(ctx, body, options.forReading(), each)
	doubtRepeats(&source)
	return source, err
}

// doubtRepeats lets a few records pass that may be repeats, since agents do retry and some producers reuse ids.
func doubtRepeats(source *record.Source) {
	const manyLookAlikes = 20
	mostlyAlike := source.LookAlikes >= manyLookAlikes && source.LookAlikes*2 >= source.Calls
	if mostlyAlike || source.MaybeRepeats*10 > source.Calls {
		source.Doubt("many of its records repeat an earlier one, and may be the same calls logged again; " +
			"remove the repeats, or give each call an id of its own")
	}
}

func (o Options) forReading() files.Options {
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	return files.Options{Format: o.Format, Map: o.Map, Stdin: o.Stdin, TempDir: o.TempDir}
}
