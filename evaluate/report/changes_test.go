package report

import (
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestCallsAreAttributedToTheChangedRuleOfEitherPolicy(t *testing.T) {
	side := Side{
		NewlyDenied: []Change{{Ruling: Ruling{Rule: "new"}, Calls: 2}, {Ruling: Ruling{Rule: "new"}, Calls: 3}},
		NewlyAllowed: []Change{
			{Ruling: Ruling{Rule: "old"}, Other: Ruling{Rule: "permit", Action: toolcall.Allow}, Calls: 7},
		},
	}
	for _, c := range []struct {
		change engine.Difference
		want   Effect
	}{
		{engine.Difference{Kind: "added", Rule: "new", Detail: "deny rm"}, Effect{Denied: 5}},
		{engine.Difference{Kind: "removed", Rule: "old", Detail: "deny ls"}, Effect{Allowed: 7, Loosens: true}},
		{engine.Difference{Kind: "added", Rule: "permit", Detail: "allow ls"}, Effect{Allowed: 7, Loosens: true}},
		{engine.Difference{Kind: "removed", Rule: "unmet", Detail: "deny cp"}, Effect{Loosens: true}},
		{engine.Difference{Kind: "removed", Rule: "unmet", Detail: "allow cp"}, Effect{}},
	} {
		if got := side.EffectOf(c.change); got != c.want {
			t.Errorf("%+v: got %+v, want %+v", c.change, got, c.want)
		}
	}
}

func TestEnforceIsShownWhereItBreaksMore(t *testing.T) {
	monitor := Side{NewlyDenied: []Change{{Calls: 2}}, Asked: 1}
	for _, c := range []struct {
		name    string
		enforce *Side
		want    bool
	}{
		{"no projection", nil, false},
		{"the same", &monitor, false},
		{"more denials", &Side{NewlyDenied: []Change{{Calls: 2}}, StillDenied: []Change{{Calls: 1}}}, true},
		{"more prompts", &Side{Asked: 2}, true},
	} {
		if _, projected := (Candidate{Side: monitor, Enforce: c.enforce}).Shown(); projected != c.want {
			t.Errorf("%s: projected is %t", c.name, projected)
		}
	}
}
