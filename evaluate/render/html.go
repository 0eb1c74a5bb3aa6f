package render

import (
	_ "embed"
	"html/template"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

//go:embed report.html
var pageSource string

// These keep the page small however much traffic there is.
const (
	tableRows   = 25
	longestText = 1000
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"style":    func() template.CSS { return template.CSS(format.Style) },
		"lower":    strings.ToLower,
		"shout":    verdictWord,
		"mark":     func(s thresholds.Status) string { return marks[s] },
		"text":     func(s string) string { return human.Clip(s, longestText) },
		"int":      human.Int[int],
		"long":     human.Int[int64],
		"percent":  func(f float64) string { return strconv.FormatFloat(f, 'f', 2, 64) + "%" },
		"dollars":  func(f float64) string { return "$" + human.Number(f) },
		"figures":  report.FiguresOf,
		"gauge":    report.GaugeOf,
		"timeline": timelineChart,
		"latency":  latencyChart,
		"rankings": rankings,
		"total":    report.Total,
		"top":      func(all []report.Change) []report.Change { return firstOf(all, tableRows) },
		"rest":     func(all []report.Change) int { return report.Total(all[min(tableRows, len(all)):]) },
		"pieces":   report.Pieces,
		"quoted":   quoted,
		"metrics":  metricRows,
		"pair":     pair,
		"title":    report.CheckTitle,
		"accepted": acceptances,
		"harmful":  harmfulAmong,
		"listings": listings,
		"topParts": func(f report.Finding) []report.FindingPart { return firstOf(f.OpenFirst(), 8*tableRows) },
		"partText": partText,
		"topRules": func(all []report.Coverage) []report.Coverage { return firstOf(all, 8*tableRows) },
	}).Parse(strings.TrimSpace(format.GaugeShapes) + pageSource))
})

func writeHTML(w io.Writer, r *report.Result, _ Options) error { return pageTemplate().Execute(w, r) }

// listings are a candidate's tables, loosenings first.
func listings(c report.Candidate) []listing {
	all := append(loosenings(c.Side, false), tightenings(c.Side, false)...)
	if side, projected := c.Shown(); projected {
		all = append(all, tightenings(side, true)...)
	}
	return append(all,
		listing{Title: "Denied by the baseline too", Changes: c.StillDenied},
		listing{Title: "Asked by the baseline too", Changes: c.StillAsked})
}

// pair passes two values to a nested template, which takes only one.
func pair(title string, value any) map[string]any {
	return map[string]any{"Title": title, "Value": value}
}

// quoted marks the parts of a sentence that stand in backticks.
func quoted(sentence string) (pieces []report.Piece) {
	for i, part := range strings.Split(human.Clip(sentence, longestText), "`") {
		pieces = append(pieces, report.Piece{Text: part, Marked: i%2 == 1})
	}
	return pieces
}

type metricRow struct {
	Name, Title string
	report.Figures
	// Enforce is set where the projection differs.
	Enforce *report.Figures
}

func metricRows(c report.Candidate) (rows []metricRow) {
	for _, name := range metricname.All {
		v, measured := c.Metrics[name]
		projected, hasProjection := c.EnforceMetrics[name]
		row := metricRow{Name: name, Title: metricname.Words(name).Title, Figures: report.Figures{Value: "no data"}}
		if measured {
			row.Figures = report.FiguresOfValue(name, v)
		}
		if f := report.FiguresOfValue(name, projected); hasProjection && f != row.Figures {
			row.Enforce = &f
		}
		if measured || hasProjection {
			rows = append(rows, row)
		}
	}
	return rows
}
