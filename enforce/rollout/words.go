package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// AfterRollback says what a rollback leaves in force, and how that ends.
func (s *State) AfterRollback() string {
	text := "No policy is enforced."
	if s.Approved != nil {
		text = "The policy " + s.Approved.Name + " is enforced."
	}
	if len(s.HighRisk) > 0 {
		text += fmt.Sprintf(" Each call of %s is held for a person, and refused if nobody approves it within %s. "+
			"That lasts until a new rollout starts.", strings.Join(s.HighRisk, ", "), spanInWords(s.HoldTimeout))
	}
	return text
}

func spanInWords(d time.Duration) string {
	if d >= time.Minute && d%time.Minute == 0 {
		return human.Count(int(d.Minutes()), "minute")
	}
	return d.String()
}

// AfterPromotion says what the next stage does.
func (s *State) AfterPromotion() string {
	switch s.Next() {
	case Canary:
		return fmt.Sprintf("It will be enforced on %s, in %s of sessions.",
			strings.Join(s.CanaryTools, ", "), human.Percent(s.CanaryShare))
	case Enforce:
		return "It will be enforced on every call of " + s.Words() + "."
	}
	return "It will not be enforced yet."
}

// CheckAgent compares a name that is to be frozen with those of the agents whose calls have arrived.
// It refuses one that differs only in case, and warns of any other that is unknown.
func CheckAgent(name string, known []string) (warning string, err error) {
	if slices.Contains(known, name) {
		return "", nil
	}
	if at := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(name, other) }); at >= 0 {
		return "", fmt.Errorf("nothing was frozen: no agent is called %q; did you mean %q?", name, known[at])
	}
	warning = fmt.Sprintf("no call has arrived from an agent called exactly %q, so this may stop nothing", name)
	if named := slices.DeleteFunc(slices.Clone(known), func(n string) bool { return n == "" }); len(named) > 0 {
		const mostListed = 12
		warning += "; the agents are " + human.List(mask.Default().Names(named), mostListed)
	}
	return warning, nil
}
