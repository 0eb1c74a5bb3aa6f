package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Place is the rule's file and line, or empty.
func (r Ruling) Place() string {
	if r.Line == 0 {
		return ""
	}
	return r.File + ":" + strconv.Itoa(r.Line)
}

// Cited is the rule with its place.
func (r Ruling) Cited() string {
	if r.Line == 0 {
		return r.Rule
	}
	return r.Rule + " (" + r.Place() + ")"
}

var participles = map[toolcall.Action]string{toolcall.Allow: "allowed", toolcall.Ask: "asked", toolcall.Deny: "denied"}

// Versus says what the other policy does with the calls, after "was" or "now". It is empty if Other is.
func (c Change) Versus(when string) string {
	if c.Other.Action == "" {
		return ""
	}
	text := when + " " + participles[c.Other.Action]
	if c.Other.Rule != "" {
		text += " by " + c.Other.Cited()
	}
	return text
}

// Loosenings splits NewlyAllowed into the calls that now run, and those that were denied and are now asked about.
func (s Side) Loosenings() (allowed, asked []Change) {
	for _, c := range s.NewlyAllowed {
		if c.Other.Action == toolcall.Ask {
			asked = append(asked, c)
		} else {
			allowed = append(allowed, c)
		}
	}
	return allowed, asked
}

// Asks reports whether either policy asks about a call.
func (s Side) Asks() bool { return s.Asked+s.BaselineAsked > 0 }

// Prompts says in a sentence how many prompts a session sees. It is empty if neither policy can ask.
func (c Candidate) Prompts() string {
	metrics := c.Metrics
	side, projected := c.Shown()
	if projected {
		metrics = c.EnforceMetrics
	}
	now, measured := metrics[metricname.Prompts]
	if !measured {
		return ""
	}
	text := "Prompts per session: " + human.Number(now.Value)
	switch more := float64(side.Asked-side.BaselineAsked) / float64(now.Total); {
	case more > 0:
		text += ", which is " + human.Number(more) + " more than under the baseline"
	case more < 0:
		text += ", which is " + human.Number(-more) + " fewer than under the baseline"
	default:
		text += ", as under the baseline"
	}
	return fmt.Sprintf("%s (%s in all; the baseline has %s).",
		text, human.Int(side.Asked), human.Int(side.BaselineAsked))
}

// HomeNote says which home folder was taken. It is empty if no rule depends on it.
func (c Candidate) HomeNote() string {
	if c.Home == "" {
		return ""
	}
	return "~ was taken as the folder in /home or /Users that holds a call's cwd, and otherwise as " + c.Home +
		"; --home sets another."
}

// Title is the candidate's name, with its engine if that is not woulddeny's own.
func (c Candidate) Title() string { return withLanguage(c.Name, c.Language) }

// Title is as for a candidate.
func (b Baseline) Title() string { return withLanguage(b.Name, b.Language) }

func withLanguage(name, language string) string {
	if language == "" {
		return name
	}
	return name + " (" + language + ")"
}

// Effect is the calls that one change to the policy accounts for.
type Effect struct {
	Denied, Asked, Allowed int
	// Loosens marks an added rule that allows, or a removed one that does not, even if this traffic never met it.
	Loosens bool
}

// EffectOf attributes calls to a changed rule, in whichever policy it decided them.
func (s Side) EffectOf(d engine.Difference) Effect {
	under := func(changes []Change) (calls int) {
		for _, c := range changes {
			if c.Rule == d.Rule || c.Other.Action != "" && c.Other.Rule == d.Rule {
				calls += c.Calls
			}
		}
		return calls
	}
	allows := strings.HasPrefix(d.Detail, "allow ") // where rules can allow, a detail starts with the action
	return Effect{
		Denied: under(s.NewlyDenied), Asked: under(s.NewlyAsked), Allowed: under(s.NewlyAllowed),
		Loosens: d.Kind == "removed" && !allows || d.Kind == "added" && allows,
	}
}
