package console

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

type verdictData struct {
	// Banner is nil where serve only records.
	Banner *banner
	Step   link
	// Checks point to the Notes for what their reasons have in common.
	Checks []thresholds.Result
	Notes  []string
	// Arrivals is nil for a run that is not live.
	Arrivals *arrivals
	Trends   map[int]*trend
	ByTool   []sliceRow
	ByAgent  []sliceRow
	Notice   string
}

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
	data.Checks, data.Notes = withNotes(c.Checks)
	if h.Live != nil && result.Live && !result.Stale {
		data.Arrivals, data.Trends = h.Live.History.arrivals(), h.Live.History.trends(result.Run, c, time.Now())
	}
	return data, nil
}

// longClause is the length from which a part of a reason is not repeated.
const longClause = 80

var clauses = regexp.MustCompile(`.+?(?:[.;] |$)`)

// withNotes moves each long clause that several checks' reasons share into a note, to which they then point.
func withNotes(checks []thresholds.Result) (shortened []thresholds.Result, notes []string) {
	clausesOf := func(reason string) (long []string) {
		for _, clause := range clauses.FindAllString(reason, -1) {
			if clause = strings.TrimRight(clause, ".; "); len(clause) >= longClause {
				long = append(long, clause)
			}
		}
		return long
	}
	uses := map[string]int{}
	for _, check := range checks {
		for _, clause := range clausesOf(check.Reason) {
			if uses[clause]++; uses[clause] == 2 {
				notes = append(notes, clause)
			}
		}
	}
	for _, check := range checks {
		for _, clause := range clausesOf(check.Reason) {
			pointer := "see note "
			if strings.Contains(check.Reason, ". "+clause) {
				pointer = "See note "
			}
			if at := slices.Index(notes, clause); at >= 0 {
				check.Reason = strings.Replace(check.Reason, clause, pointer+strconv.Itoa(at+1), 1)
			}
		}
		shortened = append(shortened, check)
	}
	return shortened, notes
}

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
