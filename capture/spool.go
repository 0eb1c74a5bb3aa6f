package capture

import (
	"context"

	"github.com/woulddeny/woulddeny/capture/internal/spool"
)

// A Spool is a folder that keeps call records until their destination has them.
//
// Any number of processes may use one folder, and the records stay in order. Delivery is at least once.
// Records that do not fit are counted, and the count is sent as a [DroppedLine].
type Spool struct {
	folder *spool.Spool
}

// A Destination takes call records as JSON Lines. If it returns no error, it has stored them.
type Destination func(ctx context.Context, lines []byte) error

// OpenSpool makes the folder if need be. It will hold at most limit bytes of records.
func OpenSpool(dir string, limit int64) (*Spool, error) {
	folder, err := spool.Open(dir, limit)
	if err != nil {
		return nil, err
	}
	return &Spool{folder: folder}, nil
}

// Append stores whole lines, and the number of calls that were lost before they got here.
// It returns how many of the lines did not fit. After an error, none of this is certain.
func (s *Spool) Append(lines []byte, lost int) (overflow int, err error) {
	return s.folder.Append(lines, lost)
}

// Send hands over everything in the spool, oldest first, and stops at the first failure.
// It waits while another process is sending.
func (s *Spool) Send(ctx context.Context, to Destination) error {
	return s.folder.Send(ctx, spool.Receiver(to))
}

// Erase removes the records for which unwanted is true. It is for the module's own use.
func (s *Spool) Erase(unwanted func(line []byte) bool) error { return s.folder.Erase(unwanted) }
