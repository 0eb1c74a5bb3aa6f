package recorded

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestTheLiveDecisionIsRepeated(t *testing.T) {
	timed := func(action toolcall.Action, mode toolcall.Mode) *toolcall.Live {
		return &toolcall.Live{Action: action, Mode: mode, EvaluationTimeMS: new(3.0)}
	}
	for name, c := range map[string]struct {
		live   *toolcall.Live
		action toolcall.Action
		took   time.Duration
	}{
		"no decision":             {nil, toolcall.Allow, engine.Untimed},
		"a denial":                {timed(toolcall.Deny, toolcall.Monitor), toolcall.Deny, 3 * time.Millisecond},
		"the time is of the tool": {timed(toolcall.Allow, toolcall.Observe), toolcall.Allow, engine.Untimed},
	} {
		var workspace engine.Workspace
		workspace.Put(&toolcall.Call{Tool: "t", Live: c.live})
		a := engine.Replay(Engine{}.Start(&workspace), engine.State{}, engine.State{})
		if a.Monitor.Action != c.action || a.Enforce.Action != c.action || a.Took != c.took {
			t.Errorf("%s: got %s and %s in %v", name, a.Monitor.Action, a.Enforce.Action, a.Took)
		}
	}
}
