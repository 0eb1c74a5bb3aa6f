package engine

import (
	"slices"
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestAStatelessDeciderDecidesOnceForBothModes(t *testing.T) {
	w, asked := new(Workspace), 0
	rule := Rule{ID: "push", File: "team.rules", Line: 3}
	d := Stateless(w, func(*toolcall.Call) Outcome {
		asked++
		return DecidedBy(toolcall.Ask, rule.Match("PROMPT"))
	})
	w.Put(&toolcall.Call{Tool: "shell"})
	a := Replay(d, State{}, State{})
	if asked != 1 || a.Enforce != a.Monitor || a.Monitor.ID == 0 || a.Monitor.Deciding().Line != 3 {
		t.Errorf("asked %d times, and got %+v", asked, a.Monitor.Outcome)
	}
	if observed, _ := d.Before(toolcall.Observe, State{}); observed.Outcome != Observed {
		t.Errorf("in OBSERVE, got %+v", observed.Outcome)
	}
}

func TestCompareRules(t *testing.T) {
	before := []Rule{{ID: "1", Text: "a"}, {ID: "b", Text: "b"}, {ID: "c", Text: "deny c"}}
	after := []Rule{{ID: "b", Text: "b", Action: toolcall.Ask}, {ID: "2", Text: "a", Line: 9}, {ID: "d", Text: "d"}}
	want := []Difference{{"b", "changed", "ask b, was deny b"}, {"d", "added", "deny d"}, {"c", "removed", "deny c"}}
	if got := CompareRules(before, after); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestHomeOf(t *testing.T) {
	for cwd, want := range map[string]string{
		"/home/ann/src": "/home/ann", "/Users/bo": "/Users/bo", "/home/": "/set", "/srv/home/ann": "/set", "": "/set",
	} {
		if got := (Settings{Home: "/set"}).HomeOf(cwd); got != want {
			t.Errorf("%q: got %q, want %q", cwd, got, want)
		}
	}
}
