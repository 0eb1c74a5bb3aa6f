package capture

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/files"
	"github.com/woulddeny/woulddeny/capture/internal/stamp"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A Stamp stands for all that one reading of some traffic depended on. It can be kept with encoding/gob.
type Stamp struct {
	Reading xxh3.Uint128
	// Found has the files themselves, and whatever their readers looked for beside them.
	Found []stamp.Stamp
}

// Stamped is [Traffic.Records] that also gives a stamp. There is none for a pipe, an object in a bucket,
// or a file that could not be read to its end.
func (t *Traffic) Stamped(ctx context.Context, each func(*record.Record) error) ([]record.Source, *Stamp, error) {
	reading, known := files.Reading(t.files, t.options.forReading())
	var stamps stamp.Set
	sources, err := t.records(ctx, &stamps, each)
	found, whole := stamps.Stamps()
	if err != nil || !known || !whole {
		return sources, nil, err
	}
	return sources, &Stamp{Reading: reading, Found: found}, nil
}

// Unchanged reports whether reading the traffic would give just what it gave with that stamp.
func (t *Traffic) Unchanged(ctx context.Context, since *Stamp) bool {
	reading, known := files.Reading(t.files, t.options.forReading())
	return known && reading == since.Reading && stamp.Hold(ctx, since.Found)
}
