package metrics

import (
	"slices"

	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A formula says how a metric follows from the columns of a window.
type formula struct {
	of column
	// minus, if set, is a column whose rate is subtracted.
	minus *column
	// versus subtracts the control group's rate from the canary's.
	versus bool
	// costs says that the metric has no column, and is read from the sessions' costs.
	costs bool
}

// formulas has every rate that traffic changes, and every difference of two.
var formulas = map[string]formula{
	metricname.Denial:             {of: denied},
	metricname.FalsePositive:      {of: falsePositive},
	metricname.FalseDenialShare:   {of: falseShare},
	metricname.Miss:               {of: missed},
	metricname.Unjustified:        {of: unjustified},
	metricname.NewlyDenied:        {of: newlyDenied},
	metricname.NewlyAllowed:       {of: loosened},
	metricname.DenialDelta:        {of: newlyDenied, minus: new(noLongerDenied)},
	metricname.SessionDenial:      {of: sessionDenied},
	metricname.UnjustifiedSession: {of: sessionUnjustified},
	metricname.BrokenTask:         {of: taskBroken},
	metricname.Ask:                {of: asked},
	metricname.NewlyAsked:         {of: newlyAsked},
	metricname.AskDelta:           {of: promptAdded, minus: new(promptRemoved)},
	metricname.CostAnomaly:        {costs: true},
	metricname.ToolError:          {of: toolError},
	metricname.ProtocolError:      {of: protocolError},
	metricname.UnknownHandle:      {of: handleRefused},
	metricname.Continuity:         {of: continuityBroken},
	metricname.ReceiptLoss:        {of: receiptLost},
	metricname.Handoff:            {of: handedOff},
	metricname.TaskCompletion:     {of: taskCompleted},
	metricname.ParityMismatch:     {of: mismatch},
	metricname.Unevaluated:        {of: unevaluated},
	"tool_error_rate_delta":       {of: toolError, versus: true},
	"protocol_error_rate_delta":   {of: protocolError, versus: true},
	"handoff_rate_delta":          {of: handedOff, versus: true},
	"task_completion_rate_delta":  {of: taskCompleted, versus: true},
}

// A series is a column on some of the calls. The windows keep only those that a check needs.
type series struct {
	column column
	// scope is as scopeOf gives it. Cohort is empty for all calls.
	scope  int
	cohort string
	// most counts an undecided call as an event, if it may be one.
	most bool
}

func (s series) perSession() bool { return s.column >= firstPerSession }

// A term has the numbers of the series for a rate's low bound and for its high bound.
type term struct{ least, most int }

// A watched is a check as the windows judge it.
type watched struct {
	thresholds.Check
	formula
	// number is the check's place in the thresholds.
	number, scope int
	// gain is the rate. Loss is subtracted from it, unless it is nil.
	gain term
	loss *term
}

// watchCheck gives a check its series. The metric may be the one that the check falls back on.
func (w *windows) watchCheck(number int, check thresholds.Check, metric string) {
	f, known := formulas[metric]
	if !known {
		return
	}
	check.Metric = metric
	c := watched{Check: check, formula: f, number: number, scope: w.tally.scopeOf(check)}
	switch {
	case f.costs:
	case f.versus:
		c.gain, c.loss = w.termOf(c, f.of, toolcall.Canary), new(w.termOf(c, f.of, toolcall.Control))
	case f.minus != nil:
		c.gain, c.loss = w.termOf(c, f.of, ""), new(w.termOf(c, *f.minus, ""))
	default:
		c.gain = w.termOf(c, f.of, "")
	}
	w.checks = append(w.checks, c)
}

func (w *windows) termOf(c watched, of column, cohort string) term {
	least := series{column: of, scope: c.scope, cohort: cohort}
	most := least
	metric := metricname.Of(c.Metric)
	most.most = metric.Counts != metricname.NoDecision
	if metric.UsesLabels {
		most.column += atMost
	}
	return term{least: w.numberOf(least), most: w.numberOf(most)}
}

func (w *windows) numberOf(s series) int {
	if !slices.Contains(w.series, s) {
		w.series = append(w.series, s)
	}
	return slices.Index(w.series, s)
}
