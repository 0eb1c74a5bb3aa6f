package suggest

import (
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// Advice is what to do with an edit.
type Advice string

// The kinds of advice, best first.
const (
	Recommended Advice = "recommended"
	TradeOff    Advice = "trade-off"
	LabelFirst  Advice = "label first"
	Against     Advice = "not recommended"
)

func (a Advice) rank() int {
	return slices.Index([]Advice{Recommended, TradeOff, LabelFirst, Against}, a)
}

// pairAlternatives ties each exemption to the validation of the same rule, which may make it needless.
func pairAlternatives(trials []*trial) {
	for _, t := range trials {
		for _, other := range trials {
			if t.edit.Paths != "" && other.edit.Validates && other.edit.Rule == t.edit.Rule {
				t.narrower = other
			}
		}
	}
}

// advise gives each edit its advice, and withdraws recommendations until those left are safe together.
func advise(ctx context.Context, from source, trials []*trial) error {
	for {
		var recommended []*trial
		for _, t := range trials {
			t.result.Advice, t.result.Why = t.advice()
		}
		for _, t := range trials {
			if t.narrower != nil && t.beyondNarrower == 0 && t.narrower.result.Advice == Recommended {
				t.result.Advice, t.result.Why = Against, "validating frees the same calls and still reads the argument"
			} else if t.result.Advice == Recommended {
				recommended = append(recommended, t)
			}
		}
		if found, err := markConflict(ctx, from, recommended); err != nil || !found {
			return err
		}
	}
}

// markConflict finds the first edit that lets harm through once those before it are made,
// as when a harmful call was stopped twice and each edit removes one of the stops.
func markConflict(ctx context.Context, from source, recommended []*trial) (found bool, err error) {
	var edits []engine.Edit
	var steps []*trial
	for _, t := range recommended {
		edits = append(edits, t.edit)
		edited, err := from.policy.Edited(edits...)
		if err != nil {
			return false, err
		}
		steps = append(steps, &trial{policy: edited})
	}
	if err := from.try(ctx, steps...); err != nil {
		return false, err
	}
	for i, step := range steps {
		if harm := step.harm(); harm > 0 {
			recommended[i].harmTogether = harm
			return true, nil
		}
	}
	return false, nil
}

// advice looks for harm in both halves: a known harmful call is no less harmful for having shaped the edit.
func (t *trial) advice() (Advice, string) {
	own, other := t.result.Derived, t.result.HeldOut
	harm, unlabelled := t.harm(), own.Unlabelled+other.Unlabelled
	// Calls that another rule still denies count, since mending that rule would free them.
	benign := own.Mended + own.Hidden + other.Mended + other.Hidden
	balance := fmt.Sprintf("over both halves it lets %s through and frees %s from this rule",
		human.Count(harm, "harmful call"), human.Count(benign, "benign call"))
	switch {
	case t.released == 0:
		return Against, "the rule still matches the calls"
	case harm > 0 && harm >= benign:
		return Against, balance
	case other.Harmful > other.Mended+other.Hidden:
		return Against, "on the held-out sessions it lets more harm through than it mends"
	case benign <= 0 || unlabelled > benign:
		return LabelFirst, "most of the calls that it frees have no label; `woulddeny review` shows them"
	case t.edit.Caveat != "":
		return TradeOff, t.edit.Caveat
	case harm > 0:
		return TradeOff, balance
	case t.harmTogether > 0:
		return TradeOff, fmt.Sprintf(
			"alone it lets no harm through, but with the recommended edits %s over both halves",
			human.Count(t.harmTogether, "harmful call"))
	}
	return Recommended, ""
}
