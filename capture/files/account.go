package files

import (
	"errors"
	"fmt"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// account settles what the end of a read means: the work stops, or the file's loss counts against GO.
// Every local file that was opened passes here, and every object that could be downloaded.
func account(file File, out *reader.Sink, readErr error) (record.Source, error) {
	if err := out.Err(); err != nil {
		return out.Source, err
	}
	unknown, isUnknown := errors.AsType[reader.UnknownFormatError](readErr)
	switch {
	case isUnknown && !file.InFolder:
		return out.Source, fmt.Errorf("%s: %w. %s", out.Source.Name, unknown, formats.Supported)
	case isUnknown:
		out.Reject(1, fmt.Errorf("%w. If it is not traffic, move it out of the folder. %s", unknown, formats.Supported))
	case readErr != nil:
		out.Disk.Spoil() // the cause may be a full disk
		out.RejectRest(fmt.Errorf("the rest of the file cannot be read: %w", readErr))
	}
	return out.Source, nil
}

// accountForLostObject is account for a download that failed. Any number of calls may be missing, so the object is
// doubted too: no limit on rejected records can excuse it.
func accountForLostObject(out *reader.Sink, cause error) (record.Source, error) {
	if err := out.Err(); err != nil {
		return out.Source, err
	}
	out.Source.Skipped = ""
	out.RejectRest(fmt.Errorf("the object cannot be read: %w", cause))
	out.Doubt("the object could not be read to its end; read it again")
	return out.Source, nil
}
