package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Forecast is what the change adds to the mean session.
type Forecast struct {
	// Seconds, Tokens and Dollars are those of the mean session as recorded. One that is not known is left out.
	Seconds float64 `json:"session_seconds,omitempty"`
	Tokens  float64 `json:"session_tokens,omitempty"`
	Dollars float64 `json:"session_usd,omitempty"`
	Added   Added   `json:"added"`
	// ByRule has the rules that add prompts or turns, the costliest first.
	ByRule []RuleAdds `json:"by_rule,omitempty"`
	// Wait is a typical prompt's, in seconds.
	Wait           Estimate `json:"prompt_wait_seconds"`
	TurnsPerDenial Estimate `json:"turns_per_denial"`
}

// Added is negative where something is saved.
type Added struct {
	Prompts float64 `json:"prompts"`
	// Waiting is the part of Seconds that is spent on prompts.
	Waiting float64 `json:"waiting_seconds"`
	Seconds float64 `json:"seconds"`
	Turns   float64 `json:"turns"`
	Tokens  float64 `json:"tokens"`
	Dollars float64 `json:"usd,omitempty"`
}

// RuleAdds is one rule's part.
type RuleAdds struct {
	Rule string `json:"rule"`
	Added
}

// Estimate is measured on the traffic, or assumed if that has too few cases.
type Estimate struct {
	Value   float64 `json:"value"`
	Cases   int     `json:"cases"`
	Assumed bool    `json:"assumed,omitempty"`
}

// Over shares the amounts out.
func (a Added) Over(sessions float64) Added {
	return Added{
		Prompts: a.Prompts / sessions, Waiting: a.Waiting / sessions, Seconds: a.Seconds / sessions,
		Turns: a.Turns / sessions, Tokens: a.Tokens / sessions, Dollars: a.Dollars / sessions,
	}
}

// Weight ranks amounts by their share of a session's time and tokens together.
func (f *Forecast) Weight(a Added) (weight float64) {
	if f.Seconds > 0 {
		weight += a.Seconds / f.Seconds
	}
	if f.Tokens > 0 {
		weight += a.Tokens / f.Tokens
	}
	return weight
}

// noticeable is the least change in a session's time that is worth a word, in seconds.
const noticeable = 0.01

// String is the forecast in a sentence or two.
func (f *Forecast) String() string {
	var parts []string
	add := func(more, before float64, amount string) {
		direction := " more"
		if more < 0 {
			direction = " less"
		}
		if more != 0 && before > 0 {
			parts = append(parts, amount+direction+" ("+human.Percent(math.Abs(more)/before)+")")
		}
	}
	more := f.Added
	if math.Abs(more.Seconds) >= noticeable {
		add(more.Seconds, f.Seconds, human.Number(math.Abs(more.Seconds))+" s")
	}
	add(more.Tokens, f.Tokens, human.Number(math.Abs(more.Tokens))+" tokens")
	add(more.Dollars, f.Dollars, "$"+human.Number(math.Abs(more.Dollars)))
	if parts == nil && f.Seconds == 0 {
		return "no more tokens. The turns have no durations, so time is not measured."
	} else if parts == nil {
		return "no more time or tokens."
	}
	return "a session takes about " + strings.Join(parts, " and ") + f.cause() + "." + f.basis()
}

// cause names the rule that adds most.
func (f *Forecast) cause() string {
	var all float64
	for _, rule := range f.ByRule {
		all += f.Weight(rule.Added)
	}
	switch {
	case all <= 0:
		return ""
	case len(f.ByRule) == 1:
		return "; what is added comes from " + f.ByRule[0].Rule
	}
	return fmt.Sprintf("; %.0f%% of what is added comes from %s", 100*f.Weight(f.ByRule[0].Added)/all, f.ByRule[0].Rule)
}

// basis gives the prompts and turns behind the figures, and says which habits are measured and which assumed.
func (f *Forecast) basis() (text string) {
	more := f.Added
	if more.Prompts != 0 && f.Seconds > 0 {
		text += fmt.Sprintf(" Waits at prompts: %s, for %s s (%s).",
			signed(more.Prompts), signed(more.Waiting), f.Wait.source("prompt"))
	}
	if more.Turns != 0 {
		text += fmt.Sprintf(" Turns of the model: %s, at %s for each denial (%s).",
			signed(more.Turns), human.Number(f.TurnsPerDenial.Value), f.TurnsPerDenial.source("refusal"))
	}
	return text
}

func (e Estimate) source(cases string) string {
	if e.Assumed {
		return "assumed, for want of recorded " + cases + "s"
	}
	return "measured on " + human.Count(e.Cases, "recorded "+cases)
}

func signed(f float64) string {
	if f > 0 {
		return "+" + human.Number(f)
	}
	return human.Number(f)
}
