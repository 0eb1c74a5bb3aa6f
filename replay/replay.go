// Package replay runs recorded traffic through candidate policies, as `woulddeny check` does.
//
// Calls travel over NATS JetStream to the policies, and their decisions travel back and into a data folder.
// No tool is executed. [Check] does that for traffic that ends; `serve` and `worker` use the same stages for traffic
// that does not.
package replay

import (
	"cmp"
	"context"
	"errors"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/plan"
)

// Options are check's arguments. Only Candidates is required.
type Options struct {
	// Traffic names files and folders. Without any, the stored traffic is judged.
	Traffic, Candidates, Labels []string
	Baseline, Thresholds        string
	// Mode is "monitor" or "enforce".
	Mode string
	// DataDir defaults to .woulddeny.
	DataDir string
	// Drills adds synthetic attacks. Accept has the ids of the suspect rules and loosenings that are intended.
	Drills bool
	Accept []string
}

// Check replays the traffic on an embedded NATS server, stores the run and returns its report.
func Check(ctx context.Context, o Options) (_ *evaluate.Report, err error) {
	plan := plan.Plan{
		Candidates: o.Candidates, Baseline: o.Baseline, Thresholds: o.Thresholds, Mode: o.Mode,
		Drills: o.Drills, Accept: o.Accept,
	}
	r, planErr := plan.Run()
	traffic, trafficErr := capture.Open(o.Traffic, capture.Options{Context: ctx})
	entries, labelsErr := labels.Load(o.Labels...)
	if err := errors.Join(planErr, trafficErr, labelsErr); err != nil {
		return nil, err
	}
	folder, err := evaluate.Open(ctx, cmp.Or(o.DataDir, ".woulddeny"), "check")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	if _, err := NewPipeline(folder, stream.Config{}).Check(ctx, r, traffic, entries, false); err != nil {
		return nil, err
	}
	return folder.Report(ctx, r.ID)
}
