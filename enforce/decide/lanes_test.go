package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestMonitorDelaysNoCall(t *testing.T) {
	parsed, err := policy.Parse("p.yaml", "rules: [{type: tool_blocklist, blocked: [rm]}]")
	testkit.OK(t, err)
	d := New(Options{Policy: parsed, Mode: toolcall.Monitor, Warn: t.Logf})
	d.MostLag = time.Hour
	resume := make(chan struct{})
	d.applied(parsed, toolcall.Monitor).lane.add(chore{do: func(bool) { <-resume }}) // as a slow pattern would
	var actions []toolcall.Action
	for _, tool := range []string{"rm", "ls"} {
		c := d.Open(&toolcall.Call{ID: NewID(), Tool: tool})
		c.Decide()
		if _, stopped := c.Stopped(); stopped || c.Delayed() {
			t.Errorf("%s does not run at once", tool)
		}
		c.End(func(record *toolcall.Call) { actions = append(actions, record.Live.Action) })
	}
	close(resume)
	d.Finish(time.Hour)
	if !slices.Equal(actions, []toolcall.Action{toolcall.Deny, toolcall.Allow}) {
		t.Errorf("recorded %v", actions)
	}
}
