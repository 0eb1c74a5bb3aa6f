package render

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// The geometry of the charts, in percent of their width and height, so that they fit any screen.

// columns is a chart of two series.
type columns struct {
	Bars                  []bar
	First, Last, Top, Alt string
}

type bar struct {
	X, Y, Width, Height float64
	Class, Title        string
}

func (c *columns) add(x, width float64, value, top int, class, title string) {
	if value > 0 {
		height := max(1, 100*float64(value)/float64(top))
		c.Bars = append(c.Bars, bar{X: x, Y: 100 - height, Width: width, Height: height, Class: class, Title: title})
	}
}

func timelineChart(periods []report.Period) *columns {
	if len(periods) < 2 {
		return nil
	}
	const layout = "2 Jan 2006 15:04"
	top := slices.MaxFunc(periods, func(a, b report.Period) int { return a.Calls - b.Calls }).Calls
	step := 100 / float64(len(periods))
	length := periods[1].Start.Sub(periods[0].Start)
	c := &columns{
		First: periods[0].Start.Format(layout),
		Last:  periods[len(periods)-1].Start.Add(length).Format(layout) + " UTC",
		Top:   fmt.Sprintf("up to %s per %s", human.Count(top, "call"), durationInWords(length)),
		Alt:   "Calls and denials over time",
	}
	for i, p := range periods {
		title := fmt.Sprintf("%s: %s of %s denied",
			p.Start.Format(layout), human.Int(p.Denied), human.Count(p.Calls, "call"))
		c.add(float64(i)*step, step*0.85, p.Calls, top, "quiet", title)
		c.add(float64(i)*step, step*0.85, p.Denied, top, "loud", title)
	}
	return c
}

func durationInWords(d time.Duration) string {
	const minutesPerDay = 24 * 60
	minutes := int(d.Minutes())
	switch {
	case minutes%minutesPerDay == 0:
		return human.Count(minutes/minutesPerDay, "day")
	case minutes%60 == 0:
		return human.Count(minutes/60, "hour")
	default:
		return human.Count(minutes, "minute")
	}
}

// binsPerDecade follows from the width of a report.Bin.
const binsPerDecade = 3

// binIndex is a bin's place on the log scale, where 0 starts at 1 ms.
func binIndex(b report.Bin) float64 { return math.Round(binsPerDecade * math.Log10(b.FromMS)) }

func binStart(index float64) string { return human.Number(math.Pow(10, index/binsPerDecade)) + " ms" }

func latencyChart(c report.Candidate) *columns {
	if len(c.Latency) == 0 {
		return nil
	}
	first, last, top := math.Inf(1), math.Inf(-1), 0
	for _, b := range slices.Concat(c.Latency, c.BaselineLatency) {
		first = min(first, binIndex(b))
		last = max(last, binIndex(b))
		top = max(top, b.Calls)
	}
	chart := &columns{
		First: binStart(first),
		Last:  binStart(last + 1),
		Top:   "up to " + human.Count(top, "decision") + "; log scale",
		Alt:   "Distribution of decision time",
	}
	step := 100 / (last - first + 1)
	// The two series stand side by side in each step.
	addSeries := func(name, class string, shift float64, bins []report.Bin) {
		for _, b := range bins {
			title := fmt.Sprintf("%s: %s from %s", name, human.Count(b.Calls, "decision"), binStart(binIndex(b)))
			chart.add((binIndex(b)-first+0.05+shift)*step, step*0.42, b.Calls, top, class, title)
		}
	}
	addSeries("baseline", "quiet", 0, c.BaselineLatency)
	addSeries("candidate", "own", 0.45, c.Latency)
	return chart
}

// ranking is one row of a bar list.
type ranking struct {
	Name  string
	Width float64
	report.Figures
}

// rankings lists the first slices that have denials. They come sorted, with the most denials first.
func rankings(all []report.Slice) (rows []ranking) {
	const mostRows = 10
	for _, s := range firstOf(all, mostRows) {
		denials := s.Metrics[metricname.Denial]
		if denials.Count == 0 {
			continue
		}
		most := all[0].Metrics[metricname.Denial].Count
		rows = append(rows, ranking{
			Name:    s.Name,
			Width:   100 * float64(denials.Count) / float64(most),
			Figures: report.FiguresOfValue(metricname.Denial, denials),
		})
	}
	return rows
}
