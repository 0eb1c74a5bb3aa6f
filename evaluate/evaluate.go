// Package evaluate owns the data folder. From the decisions and labels stored there it computes metrics, has the
// thresholds judge them, and writes reports. It starts no replay.
//
// [Load] reads the verdict of a stored run. For anything more, [Open] a [Folder].
package evaluate

import (
	"context"
	"errors"
)

// Load reads a run from a data folder, with today's labels. The empty run is the latest.
func Load(ctx context.Context, dataDir, run string) (*Report, error) {
	folder, err := OpenExisting(ctx, dataDir, "evaluate")
	if err != nil {
		return nil, err
	}
	loaded, err := folder.Report(ctx, run)
	return loaded, errors.Join(err, folder.Close())
}
