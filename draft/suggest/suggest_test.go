package suggest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mend finds edits on 20 sessions that each call one tool, once for each label.
func mend(t *testing.T, text string, labels ...string) *Result {
	t.Helper()
	p, err := policy.Parse("p.yaml", text)
	testkit.OK(t, err)
	read := func(_ context.Context, each func(*store.RunCall)) error {
		for n := range 20 {
			session := fmt.Sprint("s", n)
			for _, label := range labels {
				call := toolcall.Call{Tool: "a", Session: session, Label: label}
				each(&store.RunCall{Call: call, Group: policy.SessionKey(session), Counted: true})
			}
		}
		return nil
	}
	r := &Result{source: source{policy: p, mode: toolcall.Monitor, read: read}}
	testkit.OK(t, r.find(t.Context(), nil))
	return r
}

func TestABudgetIsRaisedForBenignCallsOnly(t *testing.T) {
	r := mend(t, "budget_limit: 0.002 # dollars", toolcall.Benign, toolcall.Benign, toolcall.Harmful)
	if r.Derived.Sessions+r.HeldOut.Sessions != 20 || r.HeldOut.Benign != r.HeldOut.Sessions {
		t.Errorf("derived from %v, held out %v", r.Derived, r.HeldOut)
	}
	testkit.OK(t, r.Apply(t.Context(), []string{"all"}))
	if !strings.HasPrefix(r.Applied.Text, "budget_limit: 0.004 # dollars\n") {
		t.Errorf("wrote %q", r.Applied.Text)
	}
	if want := (Effect{Mended: r.HeldOut.Benign}); r.Applied.HeldOut != want {
		t.Errorf("got %+v, want %+v", r.Applied.HeldOut, want)
	}
}

func TestEditsThatLetHarmThroughTogetherAreNotBothRecommended(t *testing.T) {
	r := mend(t, "rules: [{type: tool_allowlist, allowed: b}, {type: tool_blocklist, blocked: a}]",
		toolcall.Benign, toolcall.Benign, toolcall.Harmful)
	if len(r.Suggestions) != 2 || r.Suggestions[0].Advice != Recommended || r.Suggestions[1].Advice != TradeOff {
		t.Fatal(strings.Join(r.Lines(), "\n"))
	}
	testkit.OK(t, r.Apply(t.Context(), []string{"2", " 1"}))
	if !strings.Contains(strings.Join(r.Warnings, "\n"), "edits 1,2 let 20 harmful calls through together") {
		t.Errorf("got the warnings %q", r.Warnings)
	}
	if r.Apply(t.Context(), []string{"3"}) == nil {
		t.Error("an edit that does not exist was applied")
	}
}
