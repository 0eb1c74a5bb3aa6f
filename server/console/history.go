package console

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// History remembers, since serve started, how calls arrived and how the bounds moved. The zero value is ready.
type History struct {
	mu sync.Mutex
	// counts has the calls accepted so far, at each of the latest moments.
	counts []count
	// looks are at least step apart. When there are too many, every other one goes and step doubles.
	run   string
	looks []look
	step  time.Duration
}

type count struct {
	at    time.Time
	calls int64
}

type look struct {
	at time.Time
	// bounds has each candidate's, in the order of its checks.
	bounds map[string][]bound
}

type bound struct{ low, value, high float64 }

const mostMoments = 120

// Add notes the calls accepted so far and the latest result, which may be nil. It is meant for about once a second.
func (h *History) Add(now time.Time, accepted int64, result *report.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts = append(h.counts[max(0, len(h.counts)-mostMoments):], count{now, accepted})
	if result == nil || result.Traffic.Calls == 0 {
		return
	}
	if h.run != result.Run {
		h.run, h.looks, h.step = result.Run, nil, time.Second
	}
	if len(h.looks) > 0 && now.Sub(h.looks[len(h.looks)-1].at) < h.step {
		return
	}
	latest := look{at: now, bounds: map[string][]bound{}}
	for _, c := range result.Candidates {
		latest.bounds[c.Name] = boundsOf(c)
	}
	h.looks = append(h.looks, latest)
	if len(h.looks) > mostMoments {
		var thinned []look
		for pair := range slices.Chunk(h.looks, 2) {
			thinned = append(thinned, pair[0])
		}
		h.looks, h.step = thinned, 2*h.step
	}
}

func boundsOf(c report.Candidate) (all []bound) {
	for _, check := range c.Checks {
		b := bound{low: math.Inf(-1), high: math.Inf(1)}
		if v := check.Observed; v != nil {
			b = bound{v.Low, v.Value, v.High}
		}
		all = append(all, b)
	}
	return all
}

// arrivals is a chart of calls a second. Its points, like a trend's, are in a square of 100.
type arrivals struct{ Points, Rate, Peak, Span string }

func (h *History) arrivals() *arrivals {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.counts) < 2 {
		return &arrivals{Rate: "0", Peak: "0", Span: "0s"}
	}
	rate := func(from, to count) float64 { return float64(to.calls-from.calls) / to.at.Sub(from.at).Seconds() }
	var rates []float64
	for i := range h.counts[1:] {
		rates = append(rates, rate(h.counts[i], h.counts[i+1]))
	}
	const smoothing = 10
	last, peak := h.counts[len(h.counts)-1], slices.Max(rates)
	points := []string{point(0, 0)}
	for i, r := range rates {
		height := r / max(1, peak)
		points = append(
			points,
			point(float64(i)/float64(len(rates)), height),
			point(float64(i+1)/float64(len(rates)), height),
		)
	}
	return &arrivals{
		Points: strings.Join(append(points, point(1, 0)), " "), Peak: human.Number(peak),
		Rate: human.Number(rate(h.counts[max(0, len(h.counts)-1-smoothing)], last)),
		Span: last.at.Sub(h.counts[0].at).Round(time.Second).String(),
	}
}

func point(x, y float64) string { return fmt.Sprintf("%.1f,%.1f", 100*x, 100-100*min(1, max(0, y))) }

// A trend is a check's bounds over time, as a band around a line, with the height of its limit.
type trend struct {
	Band, Line string
	Limit      float64
	// Ticks label the time axis, at even distances from its start to its end.
	Ticks []string
}

// trends has one for each check with bounds, by its position. The last point is the candidate's as given, at now.
func (h *History) trends(run string, c report.Candidate, now time.Time) map[int]*trend {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := map[int]*trend{}
	if h.run != run || len(h.looks) == 0 {
		return all
	}
	since := h.looks[0].at
	span := max(now.Sub(since), time.Second)
	var places []float64
	for _, l := range h.looks {
		places = append(places, min(1, float64(l.at.Sub(since))/float64(span)))
	}
	places = append(places, 1)
	for i, check := range c.Checks {
		if check.Observed == nil || metricname.Of(check.Metric).Kind == metricname.Findings {
			continue
		}
		var series []bound
		for _, l := range h.looks {
			series = append(series, l.bounds[c.Name][i])
		}
		all[i] = trendOf(append(series, boundsOf(c)[i]), places, check.Check)
		all[i].Ticks = ticks(since, span)
	}
	return all
}

// ticks are as fine as the span needs.
func ticks(since time.Time, span time.Duration) []string {
	layout := "15:04"
	if span < 10*time.Minute {
		layout = "15:04:05"
	} else if span > 12*time.Hour {
		layout = "2 Jan 15:04"
	}
	at := func(after time.Duration) string { return since.Add(after).UTC().Format(layout) }
	return []string{at(0), at(span / 2), at(span) + " UTC"}
}

// trendOf scales to the limit and the latest value, since the first bounds are far wider than any that matter.
func trendOf(series []bound, places []float64, check thresholds.Check) *trend {
	limit, latest := *cmp.Or(check.Max, check.Min), series[len(series)-1].value
	if math.IsInf(latest, 0) {
		latest = 0
	}
	from, to := 2*min(0, limit, latest), 2*max(0, limit, latest)
	if from == to {
		to = 0.01
	}
	height := func(value float64) float64 { return (value - from) / (to - from) }
	var upper, lower, line []string
	for i, b := range series {
		x := places[i]
		upper, lower = append(upper, point(x, height(b.high))), append(lower, point(x, height(b.low)))
		line = append(line, point(x, height(b.value)))
	}
	slices.Reverse(lower)
	return &trend{
		Band: strings.Join(append(upper, lower...), " "), Line: strings.Join(line, " "), Limit: 100 - 100*height(limit),
	}
}
