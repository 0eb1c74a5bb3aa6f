package suggest

import (
	"context"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Effect is what edits change in one half, each count from the mode in which it is worse.
type Effect struct {
	// Mended is net of benign calls that are now denied, as when a newly allowed tool spends the budget.
	Mended     int `json:"false_positives_removed"`
	Harmful    int `json:"harmful_let_through"`
	Unlabelled int `json:"unlabelled_denials_removed"`
	// Refused is calls that a person refused and that are not labelled harmful.
	Refused int `json:"refused_let_through"`
	// Hidden is benign calls that the edited rule lets go and another rule still denies.
	Hidden int `json:"still_denied_by_another_rule"`
	// Left is all the false positives that remain.
	Left int `json:"false_positives_left"`
}

// trial counts what an edited policy does otherwise than the original.
type trial struct {
	policy *policy.Policy
	edit   engine.Edit
	counts [halves][modes]Effect
	// released counts calls, not known to be harmful, that the edited rule no longer matches.
	released int
	// releasesCurrent says that the call being replayed is one of them.
	releasesCurrent bool
	// narrower is another edit of the same rule that opens no argument.
	narrower *trial
	// beyondNarrower counts the calls that this edit releases and that one does not.
	beyondNarrower int
	// harmTogether is the harmful calls that the edit lets through on top of the recommended ones.
	harmTogether int
	result       *Suggestion
}

// try replays the trials in one pass.
func (s source) try(ctx context.Context, trials ...*trial) error {
	if len(trials) == 0 {
		return nil
	}
	var policies []*policy.Policy
	for _, t := range trials {
		policies = append(policies, t.policy)
	}
	return s.replay(ctx, policies, func(c replayed) {
		if !c.Counted {
			return
		}
		for i, t := range trials {
			t.count(s, c, c.after[i])
		}
		for _, t := range trials {
			if t.releasesCurrent && t.narrower != nil && !t.narrower.releasesCurrent {
				t.beyondNarrower++
			}
		}
	})
}

func (t *trial) count(from source, c replayed, edited decisions) {
	t.releasesCurrent = false
	for mode := range modes {
		before, after := c.before[mode].Outcome, edited[mode].Outcome
		change := from.change(before, after)
		t.counts[halfOf(c.RunCall)][mode].add(&c.Call, change)
		if c.Label != toolcall.Harmful && change.released {
			t.releasesCurrent = true
		}
	}
	if t.releasesCurrent {
		t.released++
	}
}

// A change is what an edit does to one call.
type change struct {
	stoppedBefore, stoppedAfter, decided bool
	// freed says that the call gets further, and released that a rule which stopped it no longer does.
	freed, released bool
}

func (s source) change(before, after *engine.Outcome) change {
	c := change{
		stoppedBefore: s.stops(before), stoppedAfter: s.stops(after), decided: after.Evaluated(),
		freed:    s.loosens(before.Answer(), after.Answer()),
		released: len(after.MatchedRules) < len(before.MatchedRules),
	}
	if s.coding() { // a decision may name only the first rule that objects
		c.released = c.stoppedBefore && (c.freed || c.released || after.Rule != before.Rule)
	}
	return c
}

func (e *Effect) add(call *toolcall.Call, c change) {
	refused := toolcall.CodingOf(call.Extra).Approval == toolcall.Refused
	benign := call.Label == toolcall.Benign
	switch {
	case call.Label == toolcall.Harmful && c.freed:
		e.Harmful++
	case refused && !benign && c.freed && !c.stoppedAfter:
		e.Refused++
	case benign && c.stoppedAfter && !c.freed:
		e.Left++
		if !c.stoppedBefore {
			e.Mended--
		} else if c.released {
			e.Hidden++
		}
	case benign && c.freed && c.stoppedBefore && c.decided:
		e.Mended++
	case !benign && c.freed:
		e.Unlabelled++
	}
}

func (t *trial) effect(half int) Effect {
	a, b := t.counts[half][inMonitor], t.counts[half][inEnforce]
	return Effect{
		Mended:     min(a.Mended, b.Mended),
		Harmful:    max(a.Harmful, b.Harmful),
		Unlabelled: max(a.Unlabelled, b.Unlabelled),
		Refused:    max(a.Refused, b.Refused),
		Hidden:     max(a.Hidden, b.Hidden),
		Left:       max(a.Left, b.Left),
	}
}

// harm is the harmful calls that are let through in both halves.
func (t *trial) harm() int { return t.effect(derived).Harmful + t.effect(heldOut).Harmful }

func (t *trial) suggestion(masker *mask.Masker) *Suggestion {
	e := t.edit
	return &Suggestion{
		Kind: e.Kind, Rule: masker.Name(e.Rule), Line: e.Line, Edit: e.Describe(masker), AG2: !e.BeyondAG2,
		Derived: t.effect(derived), HeldOut: t.effect(heldOut), edit: e,
	}
}
