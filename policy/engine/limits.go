package engine

import (
	"regexp/syntax"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Spared is why a call is UNKNOWN that Overruns kept from a rule.
const Spared = "the policy has passed its limit on work for many calls like this one; simplify it"

const (
	// mostOverruns may come in a row. One more is allowed for every callsPerOverrun calls.
	mostOverruns, callsPerOverrun = 10, 20_000
	// mostToolsOverrun is how many tools are told apart.
	mostToolsOverrun = 10
)

// Overruns keeps a replay from spending a whole limit on each of many calls. Once the limit has been passed too often,
// calls like those that passed it are not evaluated. The zero value is ready.
type Overruns struct {
	// debt is in calls.
	debt int
	// smallest is, for each tool, the length of the shortest arguments that passed the limit.
	smallest map[string]int
}

// Note records that a call passed a limit. In real time none is noted, or a caller could switch a rule off.
func (o *Overruns) Note(call *toolcall.Call, realTime bool) {
	if realTime {
		return
	}
	if o.smallest == nil {
		o.smallest = map[string]int{}
	}
	o.debt += callsPerOverrun
	tool := o.group(call)
	if size, known := o.smallest[tool]; !known || len(call.Arguments) < size {
		o.smallest[strings.Clone(tool)] = len(call.Arguments) // the call's texts are reused
	}
}

// Spares counts a call, and reports whether to leave it UNKNOWN.
func (o *Overruns) Spares(call *toolcall.Call) bool {
	if o.debt == 0 {
		return false
	}
	o.debt--
	if o.debt <= (mostOverruns-1)*callsPerOverrun {
		return false
	}
	size, known := o.smallest[o.group(call)]
	return known && len(call.Arguments) >= size/2
}

// Decide gives a whole policy's outcome for the workspace's call, unless it spares the call.
func (o *Overruns) Decide(w *Workspace, decide func(*toolcall.Call) Outcome) Outcome {
	if o.Spares(w.Call()) {
		return Undecided(Spared)
	}
	outcome := decide(w.Call())
	if outcome.Overran {
		o.Note(w.Call(), w.RealTime)
	}
	outcome.Overran = false
	return outcome
}

// group is the call's tool, or empty for all further tools once many have passed the limit.
func (o *Overruns) group(call *toolcall.Call) string {
	if _, known := o.smallest[call.Tool]; known || len(o.smallest) < mostToolsOverrun {
		return call.Tool
	}
	return ""
}

// RegexpSize is about how many states Go's matcher has for a pattern, each of which may look at every byte of a text.
// It is 0 for a pattern that is not valid.
func RegexpSize(pattern string) int {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return statesOf(parsed)
}

func statesOf(re *syntax.Regexp) int {
	states := 1
	if re.Op == syntax.OpLiteral {
		states = len(re.Rune)
	}
	for _, part := range re.Sub {
		states += statesOf(part)
	}
	if re.Op == syntax.OpRepeat {
		states *= max(1, re.Min, re.Max)
	}
	return states
}
