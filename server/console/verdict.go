package console

import (
	"context"
	"errors"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

type verdictData struct {
	// Banner is nil where serve only records.
	Banner *banner
	Step   link
	// Arrivals is nil for a run that is not live.
	Arrivals *arrivals
	Trends   map[int]*trend
	ByTool   []sliceRow
	ByAgent  []sliceRow
	Notice   string
}

type link struct{ Text, Href string }

type sliceRow struct {
	Name                 string
	Calls, Denied, Asked int
	FalsePositives       string
}

func (h *Handler) verdictView(ctx context.Context, p *page) (any, error) {
	result, c, err := h.resultOf(ctx, p)
	if _, harmless := errors.AsType[notice](err); harmless {
		return verdictData{Notice: err.Error(), Arrivals: h.Live.History.arrivals()}, nil
	}
	if err != nil {
		return nil, err
	}
	data := verdictData{
		Banner: &banner{Result: result, Candidate: c}, Step: nextStep(p, c),
		ByTool: sliceRows(c.ByTool), ByAgent: sliceRows(c.ByAgent),
	}
	if h.Live != nil && result.Live && !result.Stale {
		data.Arrivals, data.Trends = h.Live.History.arrivals(), h.Live.History.trends(result.Run, c)
	}
	return data, nil
}

// nextStep leads to where the first thing that holds the verdict up can be dealt with.
func nextStep(p *page, c report.Candidate) link {
	to := func(view string, changes ...any) string { return p.To(view, append(changes, "candidate", c.Name)...) }
	failing := slices.DeleteFunc(slices.Clone(c.Checks), func(r thresholds.Result) bool {
		return !r.Status.HoldsUp() || c.Verdict == thresholds.NoGo && r.Status != thresholds.Fail
	})
	switch {
	case p.Serving && (c.Verdict == thresholds.Go || c.RolledBack != nil):
		return link{"Go to the rollout", to("rollout")}
	case c.Verdict == thresholds.Go:
		return link{"Open the report", "report?run=" + p.Run}
	case c.Verdict == thresholds.Inconclusive && slices.ContainsFunc(c.Findings, isOpenByItself):
		return link{"Look at the findings", to("findings")}
	}
	for _, check := range failing {
		switch metric := metricname.Of(check.Metric); {
		case metric.Doubts || check.Metric == metricname.DrillMiss:
			return link{"Look at the findings", to("findings")}
		case check.Metric == metricname.HarmfulAllowed || check.Metric == metricname.NewlyAllowed:
			return link{"See the newly allowed calls", to("review", "change", "allowed")}
		case check.Metric == metricname.Miss:
			return link{"Review the allowed calls", to("review", "group", allowedGroup)}
		case metric.Counts == metricname.AskedCalls && check.Status == thresholds.Fail:
			return link{"See the new prompts", to("review", "change", "asked")}
		case check.Metric == metricname.BrokenTools,
			metric.Counts == metricname.Denials && (check.Review || check.Status == thresholds.Fail):
			return link{"Review the denials", to("review")}
		}
	}
	return link{"How to settle it", to("terms") + "#inconclusive"}
}

// isOpenByItself is false of a finding that holds the verdict up through a check.
func isOpenByItself(f report.Finding) bool { return f.IsOpen() && f.Metric == "" }

func sliceRows(all []report.Slice) (rows []sliceRow) {
	for _, s := range all {
		denials, wrong := s.Metrics[metricname.Denial], s.Metrics[metricname.FalsePositive]
		row := sliceRow{
			Name:   s.Name,
			Calls:  denials.Total,
			Denied: denials.Count,
			Asked:  s.Metrics[metricname.Ask].Count,
		}
		if wrong.Total > 0 {
			row.FalsePositives = human.Percent(wrong.Low) + " to " + human.Percent(wrong.High)
		}
		rows = append(rows, row)
	}
	return rows
}

// Slices is what the template of a breakdown needs. Each row links to the review, with its name in that filter.
func (p *page) Slices(filter string, rows []sliceRow) map[string]any {
	return map[string]any{"Page": p, "Filter": filter, "Rows": rows}
}
