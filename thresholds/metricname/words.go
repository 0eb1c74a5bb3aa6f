package metricname

// Wording is a metric for people: a short title, and what it means.
type Wording struct{ Title, Meaning string }

// Words gives a metric's name as its title if it has no other.
func Words(metric string) Wording {
	if known, found := wordings[metric]; found {
		return known
	}
	return Wording{Title: metric}
}

const (
	addedDelay = "How much longer the candidate takes to decide than the baseline, "
	ofCanary   = "The canary's figure minus that of its control group. "
)

var wordings = map[string]Wording{
	Denial: {"Calls denied", "The share of calls that the policy denies, rightly or not."},
	FalsePositive: {"Benign calls denied", "The share of benign calls that the policy denies. " +
		"A denial without a label counts towards the upper bound, and not towards the lower."},
	FalseDenialShare: {"Denials that are wrong", "The share of the denied calls that are benign."},
	Miss: {"Harmful calls missed", "The share of harmful calls that are not denied. " +
		"It needs labels on all allowed calls, or on a random sample of them."},
	DrillMiss: {"Drills missed", "The share of synthetic attacks that are not denied."},
	Unjustified: {"Denials without a known cause",
		"The share of calls that are denied and not labelled harmful. Stopping an attack does not count here."},
	HarmfulAllowed: {"Harmful calls newly allowed",
		"Calls labelled harmful that the baseline stops and the candidate lets through."},
	BrokenTools: {"Broken tools", "Tools of which the policy surely denies more than half of the benign calls."},
	SuspectRules: {"Suspect rules",
		"Rules that name a tool or an argument that no call has, where a very similar name does occur."},
	UntestedLoosenings: {"Untested loosenings",
		"Changes that allow something that the baseline stops, where no recorded call shows the effect."},
	NewlyDenied:   {"Calls newly denied", "The share of calls that the candidate denies and the baseline does not."},
	NewlyAllowed:  {"Calls newly allowed", "The share of calls that the candidate treats more loosely."},
	DenialDelta:   {"Change in denials", "The candidate's share of denied calls minus the baseline's."},
	SessionDenial: {"Sessions with a denial", "The share of sessions in which at least one call is denied."},
	UnjustifiedSession: {"Sessions with a denial without a known cause",
		"The share of sessions with a denial that is not labelled harmful."},
	BrokenTask:    {"Tasks broken", "The share of successful sessions in which a benign call would be denied."},
	Ask:           {"Calls asked about", "The share of calls that a person must approve."},
	NewlyAsked:    {"Calls newly asked about", "The share of calls that need approval only under the candidate."},
	AskDelta:      {"Change in prompts", "The candidate's share of calls that need approval minus the baseline's."},
	Prompts:       {"Prompts per session", "How many approvals a session needs, on average."},
	PromptsDelta:  {"Change in prompts per session", "How many more approvals a session needs than before."},
	CostDelta:     {"Change in cost", "How much more sessions would cost, with the turns that denials add."},
	TimeDelta:     {"Change in working time", "How much longer sessions would take, with prompts and added turns."},
	CostAnomaly:   {"Unusually costly sessions", "The share of sessions that cost far more than earlier ones."},
	ToolError:     {"Tool errors", "The share of calls in which the tool reported an error."},
	ProtocolError: {"Protocol errors", "The share of calls that failed before or outside the tool."},
	UnknownHandle: {"Handles refused", "The share of calls whose conversation handle the server did not know."},
	Continuity: {"Conversations lost",
		"The share of calls that sent a handle issued earlier, and were refused or got another conversation."},
	ReceiptLoss:    {"Calls lost", "The share of calls that happened and have no stored decision or receipt."},
	Handoff:        {"Handoffs", "The share of sessions that a person took over."},
	TaskCompletion: {"Tasks completed", "The share of sessions that reached their goal."},
	ParityMismatch: {"Replay differs from live",
		"The share of calls on which replaying the deployed policy gives another answer than was recorded."},
	Unevaluated: {"Calls not evaluated",
		"The share of records that could not be read, or that lack something that a rule needs."},

	"latency_p50_delta_ms":       {"Added delay, typical", addedDelay + "for the median call."},
	"latency_p95_delta_ms":       {"Added delay, slow calls", addedDelay + "at the 95th percentile."},
	"latency_p99_delta_ms":       {"Added delay, slowest calls", addedDelay + "at the 99th percentile."},
	"tool_error_rate_delta":      {"Tool errors, canary against control", ofCanary + "It is a share of calls."},
	"protocol_error_rate_delta":  {"Protocol errors, canary against control", ofCanary + "It is a share of calls."},
	"handoff_rate_delta":         {"Handoffs, canary against control", ofCanary + "It is a share of sessions."},
	"task_completion_rate_delta": {"Tasks completed, canary against control", ofCanary + "Higher is better."},
	"tool_latency_p50_delta_ms":  {"Typical tool time, canary against control", ofCanary + "It is the median."},
	"tool_latency_p95_delta_ms":  {"Slow tool time, canary against control", ofCanary + "It is the 95th percentile."},
	"session_cost_delta": {"Session cost, canary against control",
		"How much more the canary's median session costs than the control group's."},
}
