package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

const (
	onlyInServe = notice("Rollouts and held calls belong to `woulddeny serve`. Open its console instead.")
	eventsShown = 100
	// verdictPatience keeps a slow verdict from holding up the page with the Roll back button.
	verdictPatience = 2 * time.Second
)

type rolloutData struct {
	*rollout.Status
	// All are the rollouts to choose from, and AllVersions is what a start must find unchanged.
	AllVersions string
	Candidates  []*run.Subject
	// Verdict is the policy's on the rollout's agents, or nil.
	Verdict *report.Candidate
	All     []rollout.State
	Stages  []string
	Arms    []armsRow
	// Events has the latest first, and MoreEvents counts those left out.
	Events     []rollout.Event
	MoreEvents int
}

type armsRow struct{ Metric, Canary, Control string }

func (h *Handler) rolloutView(ctx context.Context, p *page) (any, error) {
	if h.Live == nil {
		return nil, onlyInServe
	}
	all, err := h.Live.Rollouts.States(ctx)
	if err != nil {
		return nil, err
	}
	label := p.Query.Get("rollout")
	if label == "" && len(all) > 0 {
		label = all[0].Label()
	}
	chosen, err := h.Live.Rollouts.Choose(ctx, label)
	if err != nil {
		return nil, err
	}
	status, err := chosen.Status(ctx)
	if err != nil {
		return nil, err
	}
	data := rolloutData{
		Status: &status, All: all, AllVersions: versionOf(all), Candidates: h.Live.Candidates(),
		Stages: rollout.Stages, MoreEvents: max(0, len(status.History)-eventsShown),
	}
	data.Events = status.History[data.MoreEvents:]
	slices.Reverse(data.Events)
	data.Verdict = h.verdictOf(ctx, p, status.State)
	for _, check := range cmp.Or(status.Health, new(rollout.Health)).Checks {
		if check.Observed == nil || check.Observed.Arms == nil {
			continue
		}
		show := func(value float64) string { return metricname.Format(check.Metric, value) }
		if check.Metric == "session_cost_delta" {
			show = func(dollars float64) string { return "$" + human.Number(dollars) }
		}
		arms := check.Observed.Arms
		data.Arms = append(data.Arms, armsRow{check.Metric, show(arms.Canary), show(arms.Control)})
	}
	return data, nil
}

func (h *Handler) verdictOf(ctx context.Context, p *page, state rollout.State) *report.Candidate {
	if state.Policy == nil || !h.Live.Judges {
		return nil
	}
	if !p.refetch { // once the page is shown, nobody is waiting for it
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, verdictPatience)
		defer cancel()
	}
	for _, c := range cmp.Or(h.Live.ResultFor(ctx, state.Scope), new(report.Result)).Candidates {
		if c.Digest == state.Policy.Digest {
			return &c
		}
	}
	return nil
}

// Replayed reports whether serve has the rollout's policy as a candidate.
func (d rolloutData) Replayed() bool {
	return slices.ContainsFunc(d.Candidates, func(c *run.Subject) bool { return c.Digest == d.Policy.Digest })
}

func (h *Handler) runsView(ctx context.Context, _ *page) (any, error) { return h.Folder.Runs(ctx) }
