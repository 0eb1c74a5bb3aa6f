package rollout

import (
	"context"
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// Progress is how far a stage has got towards the min_samples of the rollback thresholds.
type Progress struct {
	Samples int64 `json:"samples"`
	Needed  int64 `json:"min_samples"`
	// Unit is "session" or "call".
	Unit string `json:"unit"`
	// Stalled says why the count may not be growing.
	Stalled string `json:"stalled,omitempty"`
	// agents made the calls that were counted.
	agents []report.Agent
	// These are as in Health.
	canaryDenials int64
	deniedTools   []string
}

func (p Progress) enough() bool { return p.Samples >= p.Needed }

func (p Progress) String() string {
	if p.enough() {
		return fmt.Sprintf("%s, and min_samples is %s", human.Count(p.Samples, p.Unit), human.Int(p.Needed))
	}
	text := fmt.Sprintf("%s of the %s that min_samples asks for", human.Int(p.Samples), human.Count(p.Needed, p.Unit))
	if p.Stalled != "" {
		text += " (" + p.Stalled + ")"
	}
	return text
}

// shortfall is the refusal to leave a stage.
func (p Progress) shortfall(stage string) error {
	counted := "calls made since the stage began"
	if stage == Canary {
		counted = "calls that a proxy has enforced the policy on, so see that --canary-tools match the traffic"
	}
	return fmt.Errorf("the %s stage has %s.\nIt counts only %s. Wait for more, or override with --force REASON",
		stage, p, counted)
}

// samplesOf counts a stage's evidence in the thresholds' unit.
func (s *State) samplesOf(traffic report.Traffic, c report.Candidate) int64 {
	evaluated := int64(c.Metrics[metricname.Denial].Samples)
	switch {
	case s.Stage != Canary:
		return evaluated
	case s.Limits.Unit == "call":
		return min(evaluated, traffic.Canary)
	}
	return min(evaluated, traffic.CanarySessions)
}

func (s *State) progressOf(h Health) Progress {
	needed := int64(max(s.Limits.MinSamples, 1))
	return Progress{
		Samples: h.Samples, Needed: needed, Unit: s.Limits.Unit, agents: h.Agents,
		canaryDenials: h.CanaryDenials, deniedTools: h.DeniedTools,
	}
}

// Progress is what serve has counted of the state's stage. Unlike health, a count does not go stale.
func (s *Store) Progress(ctx context.Context, state State) (Progress, error) {
	var h Health
	_, err := s.get(ctx, keyOf(healthKey, state.Name), &h)
	if !h.Since.Equal(state.Since) {
		h = Health{Unknown: "serve has not looked at this stage yet"}
	}
	progress := state.progressOf(h)
	if !progress.enough() {
		progress.Stalled = h.Unknown
	}
	return progress, err
}

// awaitSamples returns as soon as the stage has enough samples, or else when patience runs out.
// A failure only ends the wait: the promotion reads the same keys again, and reports it.
func (s *Store) awaitSamples(ctx context.Context, patience time.Duration) {
	state, err := s.State(ctx)
	if err != nil || !state.promotable() {
		return
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); stream.Sleep(ctx, pollEvery) {
		if progress, err := s.Progress(ctx, state); err != nil || progress.enough() {
			return
		}
	}
}
