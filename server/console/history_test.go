package console

import (
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

func TestHistoryStaysSmallAndKeepsItsStart(t *testing.T) {
	c := report.Candidate{Name: "draft"}
	c.Checks = []thresholds.Result{
		{Check: thresholds.Check{Metric: metricname.Denial, Max: new(0.0)}, Observed: &thresholds.Value{High: 1}},
		{Check: thresholds.Check{Metric: metricname.Miss, Max: new(0.1)}},
	}
	result := &report.Result{Run: "first", Traffic: report.Traffic{Calls: 1}, Candidates: []report.Candidate{c}}
	var h History
	start := time.Unix(0, 0)
	for second := range int64(3600) {
		h.Add(start.Add(time.Duration(second)*time.Second), 5*second, result)
	}

	if got := h.arrivals(); got.Rate != "5" || got.Peak != "5" || got.Span != "2m0s" {
		t.Errorf("got the rate %s and the peak %s over %s", got.Rate, got.Peak, got.Span)
	}
	trends := h.trends("first", c, start.Add(2*time.Hour))
	if len(trends) != 1 {
		t.Fatalf("got %d trends, want one for the check that has data", len(trends))
	}
	got := trends[0]
	points := strings.Fields(got.Line)
	if len(points) > mostMoments+1 || strings.Contains(got.Band, "NaN") {
		t.Errorf("got %+v", got)
	}
	// Nothing was noted in the second hour, so the last look lies in the middle.
	if axis := strings.Join(got.Ticks, ", "); axis != "00:00, 01:00, 02:00 UTC" || points[len(points)-2][:2] != "49" {
		t.Errorf("the axis is %s, under the points %s", axis, points)
	}
	if len(h.trends("second", c, start)) != 0 {
		t.Error("a run was shown with the trends of another")
	}
}
