package learn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// starter lists the tools of some traffic.
type starter struct {
	traffic
	tools                  set
	callsByTool            map[string]int
	noSession, noArguments int
}

// Starter writes a first policy, which allows all that was seen and is meant to be edited.
func Starter() Learner { return &starter{traffic: newTraffic(), callsByTool: map[string]int{}} }

func (s *starter) Add(r *record.Record) error {
	if s.isCopy(r) {
		return nil
	}
	s.tools.add(r.Tool, s.add(r), math.MaxInt)
	s.callsByTool[strings.Clone(r.Tool)]++ // the name is a part of the call's whole text
	if r.Arguments == "" {
		s.noArguments++
	}
	if r.Session == "" {
		s.noSession++
	}
	return nil
}

// centsPerCall is the cost_per_call in policyStart.
const centsPerCall = 0.2

const policyStart = `# A starter policy, made from %s. It allows all of them, and so stops little.
# "woulddeny learn" writes one that also knows their arguments.
name: starter
# "session" gives each session its own budget. One long-lived AG2 middleware is "global".
scope: session
cost_per_call: 0.002
rules:
  # Remove the tools that an agent should not call. Patterns such as "get_*" work too.
  - type: tool_allowlist
    allowed:
`

const budget = `  # A budget of twice the longest session seen (%s). It takes more traffic to reach a GO.
  # - {type: cost_limit, max_per_session: %v}
`

const noBudget = `  # A budget needs sessions, and %s had none.
  # - {type: cost_limit, max_per_session: 0.1}
`

const rulesToTry = `  # - type: secret_detection
  # - type: prompt_injection_block
  # - {type: pii_block, categories: [ssn, credit_card]}
`

func (s *starter) Finish() (*Result, error) {
	calls := func(n int) string { return human.Count(n, "call") }
	var out strings.Builder
	fmt.Fprintf(&out, policyStart, calls(s.calls))
	for _, tool := range s.tools.sorted() {
		fmt.Fprintf(&out, "      - %q  # %s\n", glob.Escape(tool), calls(s.callsByTool[tool]))
	}
	out.WriteString("  # Rules to try next; check shows what each would deny.\n")
	if s.noArguments > 0 {
		fmt.Fprintf(&out, "  # They need arguments, and %s had none recorded.\n", calls(s.noArguments))
	}
	out.WriteString(rulesToTry)
	if s.noSession > 0 {
		fmt.Fprintf(&out, noBudget, calls(s.noSession))
	} else {
		longest := slices.Max(slices.Collect(maps.Values(s.sizes)))
		fmt.Fprintf(&out, budget, calls(longest), math.Ceil(float64(2*longest)*centsPerCall)/100)
	}
	s.tools.closed(&s.traffic, always, nil)
	out.WriteString(s.noteComment(toolcall.Deny))
	return &Result{Text: out.String(), Expected: s.expected()}, nil
}

// StarterThresholds changes nothing of the staging preset, and shows how to.
const StarterThresholds = `# This file changes a preset. The preset's other checks stay.
extends: staging
# A check passes when its whole confidence interval is within the limit.
confidence: 0.95
# Calls of one session resemble each other, so sessions are the unit of evidence.
unit: session
min_samples: 30
checks:
  # Benign calls that are denied. Until it is labelled, every denial counts as one.
  - {metric: false_positive_rate, max: 5%}
  - {metric: unjustified_denial_rate, max: 10%}
  # To require protection too, from calls labelled harmful or else from drills:
  # - {metric: miss_rate, otherwise: drill_miss_rate, max: 10%}
`
