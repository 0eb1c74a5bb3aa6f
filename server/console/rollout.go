package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

const (
	onlyInServe  = notice("Rollouts and held calls belong to `woulddeny serve`. Open its console instead.")
	eventsShown  = 100
	decidedShown = 20
)

type rolloutData struct {
	*rollout.Status
	All    []rollout.State
	Stages []string
	Arms   []armsRow
	// Forecast is what the replay expects the policy to add to a session.
	Forecast string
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
		Status: &status, All: all, Stages: rollout.Stages, MoreEvents: max(0, len(status.History)-eventsShown),
	}
	data.Events = status.History[data.MoreEvents:]
	slices.Reverse(data.Events)
	if status.Stage == rollout.Canary && h.Live.Judges {
		for _, c := range cmp.Or(h.Live.Result(ctx), new(report.Result)).Candidates {
			if c.Digest == status.Policy.Digest {
				data.Forecast = c.Costs
			}
		}
	}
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

type heldData struct {
	// Sessions has, by a held call's id, the latest stored calls of its session.
	Sessions map[string]report.Lead
	Decided  []rollout.Event
}

func (h *Handler) heldView(ctx context.Context, p *page) (any, error) {
	if h.Live == nil {
		return nil, onlyInServe
	}
	events, err := h.Live.Rollouts.History(ctx)
	if err != nil {
		return nil, err
	}
	data := heldData{Sessions: map[string]report.Lead{}}
	for _, e := range slices.Backward(events) {
		if e.Held != nil && len(data.Decided) < decidedShown {
			data.Decided = append(data.Decided, e)
		}
	}
	var keys []int64
	for _, held := range p.Held {
		keys = append(keys, held.SessionKey)
	}
	const latestCalls = 10
	leads, err := h.Folder.LatestCalls(ctx, keys, latestCalls)
	for _, held := range p.Held {
		data.Sessions[held.ID] = leads[held.SessionKey]
	}
	return data, err
}

func (h *Handler) runsView(ctx context.Context, _ *page) (any, error) { return h.Folder.Runs(ctx) }
