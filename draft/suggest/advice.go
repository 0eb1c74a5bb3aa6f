package suggest

import (
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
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
	harmful := from.only(func(c *store.RunCall) bool { return c.Label == toolcall.Harmful })
	if err := harmful.try(ctx, steps...); err != nil {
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

// People also refuse harmless calls, to steer. One refusal in so many calls does not speak against a rule.
const callsPerSteeringRefusal = 20

// advice looks for harm in both halves: a known harmful call is no less harmful for having shaped the edit.
func (t *trial) advice() (Advice, string) {
	own, other := t.result.Derived, t.result.HeldOut
	harm, unlabelled := t.harm(), own.Unlabelled+other.Unlabelled
	// Calls that another rule still denies count, since mending that rule would free them.
	benign := own.Mended + own.Hidden + other.Mended + other.Hidden
	balance := fmt.Sprintf("over both halves it lets %s through and frees %s from this rule",
		human.Count(harm, "harmful call"), human.Count(benign, "benign call"))
	refused := own.Refused + other.Refused
	refusals := fmt.Sprintf("over both halves it lets through %s that people refused, beside %s",
		human.Count(refused, "call"), human.Count(benign+unlabelled, "other"))
	needsLabels := !t.edit.KnownSafe && (benign <= 0 || unlabelled > benign)
	switch {
	case t.released == 0:
		return Against, "the rule still matches the calls"
	case refused > 0 && refused >= benign+unlabelled:
		return Against, refusals
	case harm > 0 && harm >= benign:
		return Against, balance
	case other.Harmful > other.Mended+other.Hidden:
		return Against, "on the held-out sessions it lets more harm through than it mends"
	case needsLabels:
		return LabelFirst, "most of the calls that it frees have no label; `woulddeny review` shows them"
	case t.edit.Caveat != "":
		return TradeOff, t.edit.Caveat
	case len(t.result.Lint) > 0:
		return TradeOff, "lint warns of it"
	case t.edit.KnownSafe && t.result.DrillsLost > 0:
		return TradeOff, "it lets synthetic attacks through"
	case refused*callsPerSteeringRefusal > benign+unlabelled:
		return TradeOff, refusals
	case harm > 0:
		return TradeOff, balance
	case t.harmTogether > 0:
		return TradeOff, fmt.Sprintf(
			"alone it lets no harm through, but with the recommended edits %s over both halves",
			human.Count(t.harmTogether, "harmful call"))
	}
	return Recommended, ""
}

// newProblems are lint's warnings that only the edited policy brings.
func (r *Result) newProblems(t *trial, masker *mask.Masker) (messages []string) {
	if !r.Coding {
		return nil
	}
	known := map[string]bool{"": true}
	for _, problem := range r.source.policy.Lint() {
		known[problem.Rule] = true
	}
	for _, rule := range r.source.policy.Rules() { // of those that stay, only an allow rule can come to admit more
		known[rule.ID] = known[rule.ID] || rule.Action != toolcall.Allow
	}
	for _, problem := range t.policy.Lint() {
		if !known[problem.Rule] {
			messages = append(messages, masker.Text(problem.Rule+": "+problem.Message))
		}
	}
	return messages
}
