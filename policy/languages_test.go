package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// oneTool is the least that a language can be: its file names a tool to deny.
type oneTool struct {
	engine.NoHistory
	tool      string
	workspace *engine.Workspace
}

func (o oneTool) Name() string      { return o.tool }
func (o oneTool) Digest() string    { return o.tool }
func (oneTool) Needs() engine.Needs { return engine.Needs{} }
func (oneTool) Terms() engine.Terms { return engine.Terms{} }

func (o oneTool) Start(w *engine.Workspace) engine.Decider {
	o.workspace = w
	return o
}

func (o oneTool) Before(toolcall.Mode, engine.State) (engine.Decision, time.Duration) {
	if o.workspace.Call().Tool != o.tool {
		return engine.Decision{Outcome: engine.Allowed}, 0
	}
	denial := toolcall.Live{Action: toolcall.Deny, ReasonCodes: []string{"NO"}}
	return engine.Decision{Outcome: engine.OutcomeOf(&denial, "")}, 0
}

func (oneTool) After(_ toolcall.Mode, _ engine.State, before *engine.Outcome) (*engine.Outcome, engine.Redaction) {
	return before, nil
}

func TestALanguageNeedsOnlyAnEngineAndALine(t *testing.T) {
	defer func(known []language) { languages = known }(languages)
	languages = slices.Concat([]language{{
		recognises: func(sources []engine.Source) bool { return strings.HasSuffix(sources[0].File, ".deny") },
		parse: func(sources []engine.Source, _ engine.Settings) (engine.Engine, error) {
			return oneTool{tool: sources[0].Text}, nil
		},
	}}, languages)
	p, err := Load(testkit.File(t, "p.deny", "drop"))
	testkit.OK(t, err)

	results, err := p.Test(testkit.File(t, "cases.yaml", "cases: [{tool: drop, expect: {outcome: executed}}]"))
	testkit.OK(t, err)
	var replayed []toolcall.Action
	note := func(_, _ int, a Answer) { replayed = append(replayed, a.Enforce.Action) }
	replayer := NewReplayer(toolcall.Monitor, AllowAll(), p)
	testkit.OK(t, replayer.Replay(t.Context(), []*toolcall.Call{{Tool: "drop"}}, new(Sessions), note))

	for want, got := range map[string]any{
		"[call 1 in ENFORCE: outcome is blocked, expected executed]": results[0].Problems,
		"[NO matches: NO]": p.Explain(toolcall.Call{Tool: "drop"}, ExplainOptions{})[2:],
		"[ALLOW DENY]":     replayed,
		"[]":               p.Lint(),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
