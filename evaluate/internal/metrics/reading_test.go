package metrics

import (
	"maps"
	"slices"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestTheTableAndTheDefinitionsAgree(t *testing.T) {
	listed, defined := slices.Sorted(slices.Values(metricname.All)), slices.Sorted(maps.Keys(definitions))
	if !slices.Equal(listed, defined) {
		t.Errorf("listed:  %v\ndefined: %v", listed, defined)
	}
}

func TestWhatEachRateOfTheTrafficCounts(t *testing.T) {
	tally := NewTally(watchedRun(t, "checks: [{metric: denial_rate, max: 1%}]"), Options{})
	allowed := decided.Answer{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: -1}
	for i, c := range []decided.Call{
		{Status: toolcall.StatusOK, Success: new(true), Handoff: new(false)},
		{Status: toolcall.StatusToolError, Success: new(false)},
		{Status: toolcall.StatusToolError, Protocol: &toolcall.Protocol{HandleSent: "a", HandleRefused: true}},
		{Status: toolcall.StatusProtocolError, Live: &toolcall.Live{DecisionID: "without a receipt"}},
		{HandleIssued: true, Protocol: &toolcall.Protocol{HandleSent: "a", HandleReturned: "b"}},
		{HandleIssued: true, Protocol: &toolcall.Protocol{HandleSent: "a", HandleReturned: "a"}},
	} {
		c.Session, c.Tool, c.Label = int64(i+1), "t", decided.Unlabelled
		c.Answers = []decided.Answer{allowed, allowed}
		tally.Add(&c)
	}
	got := tally.Result(run.Remarks{}).Candidates[0].Metrics
	for name, want := range map[string][2]int{
		metricname.ToolError:      {2, 4},
		metricname.ProtocolError:  {1, 4},
		metricname.UnknownHandle:  {1, 3},
		metricname.Continuity:     {1, 2},
		metricname.ReceiptLoss:    {1, 6},
		metricname.Handoff:        {0, 1},
		metricname.TaskCompletion: {1, 2},
	} {
		if v := got[name]; v.Count != want[0] || v.Total != want[1] {
			t.Errorf("%s is %d of %d, want %d of %d", name, v.Count, v.Total, want[0], want[1])
		}
	}
}
