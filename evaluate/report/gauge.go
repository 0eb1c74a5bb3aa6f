package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// Gauge is a check drawn as an interval against its limit. Its places are in percent of the width.
type Gauge struct {
	Low, Width, Value float64
	// PassFrom and PassWidth are the range in which the check passes.
	PassFrom, PassWidth float64
	Limits              []float64
	From, To            string
}

// GaugeOf is nil for a check without data or without bounds.
func GaugeOf(check thresholds.Result) *Gauge {
	v := check.Observed
	if v == nil || metricname.Of(check.Metric).Kind == metricname.Findings {
		return nil
	}
	var limits []float64
	least, most := math.Inf(-1), math.Inf(1)
	if check.Min != nil {
		least = *check.Min
		limits = append(limits, least)
	}
	if check.Max != nil {
		most = *check.Max
		limits = append(limits, most)
	}
	from, to := gaugeAxis(check.Metric, *v, limits)
	// A percent is left free at each end, so that a mark there is not cut off.
	at := func(f float64) float64 { return 1 + 98*min(1, max(0, (f-from)/(to-from))) }
	g := &Gauge{
		Low: at(v.Low), Width: at(v.High) - at(v.Low), Value: at(v.Value),
		PassFrom: at(least), PassWidth: at(most) - at(least),
		From: metricname.Format(check.Metric, from), To: metricname.Format(check.Metric, to),
	}
	for _, limit := range limits {
		g.Limits = append(g.Limits, at(limit))
	}
	return g
}

// gaugeAxis spans zero, the value, its finite bounds and the limits, with a margin.
func gaugeAxis(metric string, v thresholds.Value, limits []float64) (from, to float64) {
	points := slices.DeleteFunc([]float64{0, v.Low, v.Value, v.High}, func(f float64) bool { return math.IsInf(f, 0) })
	points = append(points, limits...)
	from, to = slices.Min(points), slices.Max(points)
	margin := cmp.Or((to-from)*0.2, 0.01)
	to += margin
	if from < 0 {
		from -= margin / 2
	} else if metricname.IsRate(metric) {
		to = min(to, 1)
	}
	return from, to
}
