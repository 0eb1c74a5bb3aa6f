package engine

import (
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Stateless is the Decider of a policy that reads neither earlier calls nor results. The outcome that decide returns
// need not be sealed, and must hold none of the call's own texts, which are reused.
func Stateless(w *Workspace, decide func(call *toolcall.Call) Outcome) Decider {
	return &stateless{workspace: w, decide: decide}
}

type stateless struct {
	workspace *Workspace
	decide    func(call *toolcall.Call) Outcome
	outcomes  Outcomes
	overruns  Overruns
}

func (d *stateless) Before(mode toolcall.Mode, _ State) (Decision, time.Duration) {
	if mode == toolcall.Observe {
		return Decision{Outcome: Observed}, 0
	}
	start := time.Now()
	outcome := d.overruns.Decide(d.workspace, d.decide)
	took := time.Since(start)
	return Decision{Outcome: d.outcomes.Intern(&outcome)}, took
}

func (*stateless) After(_ toolcall.Mode, _ State, before *Outcome) (*Outcome, Redaction) {
	return before, nil
}

// Replay decides once, since the modes cannot differ.
func (d *stateless) Replay(inMonitor, _ State) Answer {
	decision, took := d.Before(toolcall.Monitor, inMonitor)
	return Answer{Monitor: decision, Enforce: decision, Took: took}
}

// DecidedBy is the outcome that rules give, of which the first decides. Its reason codes are that rule's.
func DecidedBy(action toolcall.Action, deciding toolcall.Match, others ...toolcall.Match) Outcome {
	return Outcome{
		Action: action, Rule: deciding.Rule, ReasonCodes: deciding.ReasonCodes,
		MatchedRules: append([]toolcall.Match{deciding}, others...),
	}
}

// Undecided is the outcome of a call that cannot be decided, for the reason given.
func Undecided(why string) Outcome { return Outcome{Action: toolcall.Unknown, Unevaluated: why} }
