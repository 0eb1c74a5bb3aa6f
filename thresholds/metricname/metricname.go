// Package metricname is the table of the metrics: each one's name, its kind and what it needs.
// evaluate/internal/metrics computes them, and docs/metrics.md defines them.
package metricname

import "github.com/woulddeny/woulddeny/internal/text/human"

// The metrics that code refers to by name.
const (
	Denial           = "denial_rate"
	FalsePositive    = "false_positive_rate"
	FalseDenialShare = "false_denial_share"
	Miss             = "miss_rate"
	NewlyDenied      = "newly_denied_rate"
	NewlyAllowed     = "newly_allowed_rate"
	DenialDelta      = "denial_rate_delta"
	SessionDenial    = "session_denial_rate"
	BrokenTask       = "broken_task_rate"
	Ask              = "ask_rate"
	NewlyAsked       = "newly_asked_rate"
	AskDelta         = "ask_rate_delta"
	Prompts          = "prompts_per_session"
	PromptsDelta     = "prompts_per_session_delta"
	CostDelta        = "cost_delta"
	TimeDelta        = "session_time_delta"
	CostAnomaly      = "cost_anomaly_rate"
	ToolError        = "tool_error_rate"
	ProtocolError    = "protocol_error_rate"
	UnknownHandle    = "unknown_handle_rate"
	Continuity       = "continuity_failure_rate"
	ReceiptLoss      = "receipt_loss_rate"
	Handoff          = "handoff_rate"
	TaskCompletion   = "task_completion_rate"
	ParityMismatch   = "parity_mismatch_rate"
	Unevaluated      = "unevaluated_rate"

	Unjustified        = "unjustified_denial_rate"
	UnjustifiedSession = "unjustified_session_denial_rate"
	HarmfulAllowed     = "harmful_newly_allowed"
	BrokenTools        = "broken_tools"
	SuspectRules       = "suspect_rules"
	UntestedLoosenings = "untested_loosenings"
	DrillMiss          = "drill_miss_rate"
)

// Kind says what a metric's value is, and so how it is written and which limits make sense.
type Kind int

// The kinds of metric.
const (
	// Rate is a count over a total.
	Rate Kind = iota
	// Change is a difference of rates, or a relative change. It can be negative.
	Change
	// Milliseconds is a difference of times.
	Milliseconds
	// PerSession is a mean number of events in a session, or a difference of two.
	PerSession
	// Findings is a number of things found, which has no bounds.
	Findings
)

// Events says which of the candidate's decisions a metric counts.
type Events int

// A metric that counts NoDecision is about time, cost or the traffic itself.
const (
	NoDecision Events = iota
	Denials
	AllowedCalls
	AskedCalls
)

// Metric is one entry of the table.
type Metric struct {
	Name   string
	Kind   Kind
	Counts Events
	// UsesLabels says that labelling can change the value.
	UsesLabels bool
	// HigherIsBetter says that the metric is guarded by a min, where most are by a max.
	HigherIsBetter bool
	// Doubts says that a value beyond its limit is a question for a person, and so inconclusive.
	Doubts bool
	// Whole says that the metric cannot be narrowed to some tools or agents.
	Whole bool
	// Needs is what the traffic must hold for the metric to have a value.
	Needs string
}

// What several metrics need.
const (
	evaluated = "evaluated calls"
	inspected = "a replay of a policy"
	statuses  = "calls with a status"
	successes = "sessions with task_success"
	oneClock  = "baseline and candidate timed by the same clock"
	cohorts   = "that figure from both a canary and its control group"
)

// table is in the order that reports use.
var table = []Metric{
	{Name: Denial, Kind: Rate, Counts: Denials, Needs: evaluated},
	{
		Name: FalsePositive, Kind: Rate, Counts: Denials, UsesLabels: true,
		Needs: "evaluated calls that are not labelled harmful",
	},
	{Name: FalseDenialShare, Kind: Rate, Counts: Denials, UsesLabels: true, Needs: "at least one denial"},
	{Name: Miss, Kind: Rate, Counts: AllowedCalls, UsesLabels: true, Needs: "calls labelled harmful"},
	{Name: DrillMiss, Kind: Rate, Whole: true, Needs: "recorded calls to make drills from"},
	{Name: Unjustified, Kind: Rate, Counts: Denials, UsesLabels: true, Needs: evaluated},
	{Name: HarmfulAllowed, Kind: Findings, Counts: AllowedCalls, Needs: evaluated},
	{Name: BrokenTools, Kind: Findings, Counts: Denials, Whole: true, Needs: evaluated},
	{Name: SuspectRules, Kind: Findings, Doubts: true, Whole: true, Needs: inspected},
	{Name: UntestedLoosenings, Kind: Findings, Doubts: true, Whole: true, Needs: inspected},
	{Name: NewlyDenied, Kind: Rate, Counts: Denials, Needs: evaluated},
	{Name: NewlyAllowed, Kind: Rate, Counts: AllowedCalls, Needs: evaluated},
	{Name: DenialDelta, Kind: Change, Counts: Denials, Needs: evaluated},
	{Name: SessionDenial, Kind: Rate, Counts: Denials, Needs: evaluated},
	{Name: UnjustifiedSession, Kind: Rate, Counts: Denials, UsesLabels: true, Needs: evaluated},
	{Name: BrokenTask, Kind: Rate, Counts: Denials, UsesLabels: true, Needs: successes},
	{Name: Ask, Kind: Rate, Counts: AskedCalls, Needs: evaluated},
	{Name: NewlyAsked, Kind: Rate, Counts: AskedCalls, Needs: evaluated},
	{Name: AskDelta, Kind: Change, Counts: AskedCalls, Needs: evaluated},
	{Name: Prompts, Kind: PerSession, Counts: AskedCalls, Needs: evaluated},
	{Name: PromptsDelta, Kind: PerSession, Counts: AskedCalls, Needs: evaluated},
	{Name: "latency_p50_delta_ms", Kind: Milliseconds, Needs: oneClock},
	{Name: "latency_p95_delta_ms", Kind: Milliseconds, Needs: oneClock},
	{Name: "latency_p99_delta_ms", Kind: Milliseconds, Needs: oneClock},
	{Name: CostDelta, Kind: Change, Needs: "the model's turns with their tokens, or calls with cost_usd"},
	{Name: TimeDelta, Kind: Change, Needs: "the model's turns with their durations"},
	{Name: CostAnomaly, Kind: Rate, Needs: "at least 20 sessions with tokens or cost_usd"},
	{Name: ToolError, Kind: Rate, Needs: statuses},
	{Name: ProtocolError, Kind: Rate, Needs: statuses},
	{Name: UnknownHandle, Kind: Rate, Needs: "calls that sent a conversation handle"},
	{Name: Continuity, Kind: Rate, Needs: "calls that sent a conversation handle seen issued earlier"},
	{Name: ReceiptLoss, Kind: Rate, Needs: evaluated},
	{Name: Handoff, Kind: Rate, Needs: "sessions with handoff"},
	{Name: TaskCompletion, Kind: Rate, HigherIsBetter: true, Needs: successes},
	{Name: ParityMismatch, Kind: Rate, Needs: "calls with a live decision, and the deployed policy (--deployed)"},
	{Name: Unevaluated, Kind: Rate, Needs: evaluated},

	// These compare a canary with its control group, or a mirror's new server with the old one.
	{Name: "tool_error_rate_delta", Kind: Change, Needs: cohorts},
	{Name: "protocol_error_rate_delta", Kind: Change, Needs: cohorts},
	{Name: "handoff_rate_delta", Kind: Change, Needs: cohorts},
	{Name: "task_completion_rate_delta", Kind: Change, HigherIsBetter: true, Needs: cohorts},
	{Name: "tool_latency_p50_delta_ms", Kind: Milliseconds, Needs: cohorts},
	{Name: "tool_latency_p95_delta_ms", Kind: Milliseconds, Needs: cohorts},
	{Name: "session_cost_delta", Kind: Change, Needs: cohorts},
}

// All is every metric's name, in the order that reports use.
var All = names()

func names() []string {
	var all []string
	for _, metric := range table {
		all = append(all, metric.Name)
	}
	return all
}

// Of finds a metric's entry. A name that is not in the table is taken for a plain rate.
func Of(name string) Metric {
	for _, metric := range table {
		if metric.Name == name {
			return metric
		}
	}
	return Metric{Name: name, Kind: Rate, Needs: evaluated}
}

// IsDuration reports whether the metric is in milliseconds.
func IsDuration(metric string) bool { return Of(metric).Kind == Milliseconds }

// IsRate reports whether the metric is a count over a total.
func IsRate(metric string) bool { return Of(metric).Kind == Rate }

// Needs says what traffic must hold for a metric to have a value.
func Needs(metric string) string { return "it needs " + Of(metric).Needs }

// Format writes a value of the metric with its unit.
func Format(metric string, value float64) string {
	switch Of(metric).Kind {
	case Milliseconds:
		return human.Number(value) + " ms"
	case PerSession, Findings:
		return human.Number(value)
	}
	return human.Percent(value)
}
