package replay

import (
	"context"
	"log/slog"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/internal/live"
	"github.com/woulddeny/woulddeny/replay/internal/worker"
)

// ErrRetry wraps every reason for which a sender of live traffic should try again later.
var ErrRetry = live.ErrRetry

// ErrStillCounting says that one agent's verdict needs a little longer. It is for the module's own use.
var ErrStillCounting = live.ErrStillCounting

// Live keeps a verdict current on traffic that keeps arriving. It is for the module's own use.
type Live = live.Service

// OpenLive makes the lasting streams. It fails on a mistake in the plan. It is for the module's own use.
func OpenLive(
	ctx context.Context, options run.LiveOptions, folder *evaluate.Folder, bus *stream.Bus, log *slog.Logger,
) (*Live, error) {
	return live.Open(ctx, options, folder, bus, log)
}

// Work decides a share of serve's live traffic until ctx ends. It starts only the external engines that the local
// plan names. It is for the module's own use.
func Work(ctx context.Context, bus *stream.Bus, local run.Plan, log *slog.Logger) {
	worker.Run(ctx, bus, local, log)
}

// Waiting reports whether the streams of a serve that has stopped hold anything that the data folder lacks.
// It is for the module's own use.
func Waiting(ctx context.Context, streams *stream.Live, folder *evaluate.Folder) (waiting bool, err error) {
	err = folder.Ledger(ctx, func(db run.LiveLedger) error {
		waiting, err = live.Waiting(ctx, streams, db)
		return err
	})
	return waiting, err
}
