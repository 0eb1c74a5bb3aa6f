// Package report holds the result of a run, which evaluate makes and the applications read.
// A Result is already masked; a renderer only has to keep its text from being taken for markup.
package report

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Schema is the version of the JSON report.
const Schema = 1

// Result is everything that a report can say.
type Result struct {
	Schema  int                `json:"schema"`
	Run     string             `json:"run"`
	Verdict thresholds.Verdict `json:"verdict"`
	Created time.Time          `json:"created"`
	// Judged is when serve last looked at a live run, and otherwise Created.
	Judged  time.Time `json:"judged_at"`
	Version string    `json:"version"`
	Command string    `json:"command"`
	Mode    string    `json:"mode"`
	// Live says that the bounds hold under repeated looks.
	Live bool `json:"live,omitempty"`
	// Arrived is where a live run's window starts.
	Arrived time.Time `json:"arrived_since,omitzero"`
	// Position is the last message in serve's stream of arrivals up to which a live verdict covers everything.
	Position uint64 `json:"position,omitempty"`
	// Stale says that the policies have changed since.
	Stale    bool `json:"stale,omitempty"`
	Revealed bool `json:"revealed,omitempty"`
	// WithoutPayloads says that examples have only the paths of their arguments.
	WithoutPayloads bool `json:"without_payloads,omitempty"`

	Traffic          Traffic               `json:"traffic"`
	Filter           run.Filter            `json:"filter,omitzero"`
	Baseline         Baseline              `json:"baseline"`
	Thresholds       thresholds.Thresholds `json:"thresholds"`
	ThresholdsDigest string                `json:"thresholds_digest"`
	Candidates       []Candidate           `json:"candidates"`
	Evidence         []run.Evidence        `json:"evidence,omitempty"`
	Warnings         []string              `json:"warnings"`
}

// Traffic describes the calls that were counted.
type Traffic struct {
	Calls          int64     `json:"calls"`
	Sessions       int64     `json:"sessions"`
	Rejected       int64     `json:"rejected"`
	Digest         string    `json:"digest"`
	Dropped        int64     `json:"dropped"`
	WithoutSession int64     `json:"without_session"`
	Ungoverned     int64     `json:"ungoverned"`
	Canary         int64     `json:"canary,omitempty"`
	Labelled       int64     `json:"labelled"`
	LabelsDigest   string    `json:"labels_digest"`
	From           time.Time `json:"from,omitzero"`
	To             time.Time `json:"to,omitzero"`
	// Agents are those that made the calls, and so those that a go covers.
	Agents []Agent `json:"agents,omitempty"`
	// CanarySessions counts the sessions of the Canary calls. Only the watch on a rollout reads it.
	CanarySessions int64 `json:"-"`
	// Read and Stored count calls before any filter, and must be equal.
	Read    int64           `json:"read"`
	Stored  int64           `json:"stored"`
	Sources []record.Source `json:"sources,omitempty"`
}

// Agent is one of the traffic's. Its Name is masked, so Key tells it from others. Calls without an agent have neither.
type Agent struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// AgentKey is the Key of the agent with that name.
func AgentKey(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
}

// Baseline names what the candidates were compared with.
type Baseline struct {
	Name    string `json:"name"`
	Digest  string `json:"digest"`
	Implied bool   `json:"implied,omitempty"`
	// Language is as in Candidate.
	Language string `json:"language,omitempty"`
}

// Candidate is the judgement of one policy.
type Candidate struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	File   string `json:"file,omitempty"`
	Clock  string `json:"clock"`
	// Language names the policy's engine, as in "Claude Code". It is empty for woulddeny's own rules.
	Language string `json:"language,omitempty"`
	// Home is what ~ stood for in calls whose cwd is in no home folder. It is empty if no rule depends on it.
	Home string `json:"home,omitempty"`
	thresholds.Judgement
	// Reason is the verdict's cause in a sentence.
	Reason string `json:"reason"`
	// Findings has the open ones first. Undecided has the largest group first.
	Findings  []Finding   `json:"findings,omitempty"`
	Undecided []Undecided `json:"undecided,omitempty"`
	// RolledBack is set while a rollback makes the policy a no-go.
	RolledBack *RolledBack `json:"rolled_back,omitempty"`
	// Rollouts are those of the policy, the earliest first.
	Rollouts []Rollout `json:"rollouts,omitempty"`
	// Watch is set only for the watch on a rollout's stage.
	Watch *Watch `json:"-"`
	// Breaks and Stops are the verdict's two sides, in a sentence each. A mirror has neither.
	Breaks string `json:"breaks,omitempty"`
	Stops  string `json:"stops,omitempty"`
	// Costs is the forecast in words, if there is one.
	Costs          string                      `json:"costs,omitempty"`
	Protection     Protection                  `json:"protection,omitzero"`
	Metrics        map[string]thresholds.Value `json:"metrics"`
	EnforceMetrics map[string]thresholds.Value `json:"enforce_metrics,omitempty"`
	Warnings       []string                    `json:"warnings"`
	Next           []string                    `json:"next"`
	// CostCeiling is the cost above which a session would be an anomaly against this traffic.
	CostCeiling float64 `json:"session_cost_ceiling_usd,omitempty"`

	Side
	// Enforce is the projection of a MONITOR run, where it differs.
	Enforce       *Side               `json:"enforce,omitempty"`
	PolicyChanges []engine.Difference `json:"policy_changes,omitempty"`
	Mismatches    []Mismatch          `json:"mismatches,omitempty"`

	// ChangedSessions counts those in which baseline and candidate differ. Partings has the earliest of them.
	ChangedSessions int        `json:"changed_sessions,omitempty"`
	Partings        []Parting  `json:"partings,omitempty"`
	Coverage        []Coverage `json:"rule_coverage,omitempty"`

	ByRule          []Slice  `json:"by_rule,omitempty"`
	ByTool          []Slice  `json:"by_tool,omitempty"`
	ByAgent         []Slice  `json:"by_agent,omitempty"`
	Fleet           *Fleet   `json:"fleet,omitempty"`
	Timeline        []Period `json:"timeline,omitempty"`
	Latency         []Bin    `json:"latency,omitempty"`
	BaselineLatency []Bin    `json:"baseline_latency,omitempty"`
}

// Side is what a candidate does in one mode.
type Side struct {
	NewlyDenied []Change `json:"newly_denied"`
	// NewlyAllowed has every loosening, so also the calls that were denied and are now asked about.
	NewlyAllowed   []Change    `json:"newly_allowed"`
	StillDenied    []Change    `json:"still_denied"`
	BaselineDenied int         `json:"baseline_denied"`
	Successors     []Successor `json:"successors,omitempty"`
	Cost           Cost        `json:"cost_usd"`
	// Forecast is nil unless the traffic records the model's turns.
	Forecast *Forecast `json:"forecast,omitempty"`

	NewlyAsked    []Change `json:"newly_asked,omitempty"`
	StillAsked    []Change `json:"still_asked,omitempty"`
	Asked         int      `json:"asked,omitempty"`
	BaselineAsked int      `json:"baseline_asked,omitempty"`

	// ToClassifier has the calls that only the candidate leaves to the classifier of Claude Code's auto mode, under the
	// baseline's rule. FromClassifier has those that only the baseline does, under the candidate's.
	ToClassifier   []Change `json:"to_classifier,omitempty"`
	FromClassifier []Change `json:"from_classifier,omitempty"`
}

// Ruling is a policy's answer, with the rule that gave it. An engine's own defaults have no file and line.
type Ruling struct {
	Rule   string          `json:"rule"`
	Action toolcall.Action `json:"action,omitempty"`
	File   string          `json:"file,omitempty"`
	Line   int             `json:"line,omitempty"`
}

// Change is calls of one tool that one rule denies, or asks about, for one reason.
// For newly allowed calls it is the baseline's rule.
type Change struct {
	Ruling
	// Other is the other policy's differing answer, unless that allows the calls without naming a rule.
	Other       Ruling   `json:"other,omitzero"`
	Tool        string   `json:"tool"`
	ReasonCodes []string `json:"reason_codes"`
	Calls       int      `json:"calls"`
	Benign      int      `json:"benign"`
	Harmful     int      `json:"harmful"`
	// Approved counts the unlabelled calls that a person approved, and Refused all that a person refused.
	Approved int     `json:"approved,omitempty"`
	Refused  int     `json:"refused,omitempty"`
	Example  Example `json:"example,omitzero"`
	// MoreExamples differ from Example and from each other.
	MoreExamples []Example `json:"more_examples,omitempty"`
}

// Example is one call.
type Example struct {
	Record    int64      `json:"-"`
	ID        string     `json:"id"`
	Session   string     `json:"session,omitempty"`
	Tool      string     `json:"tool"`
	Arguments string     `json:"arguments,omitempty"`
	Paths     []string   `json:"paths,omitempty"`
	Matched   []Argument `json:"matched,omitempty"`
	Live      string     `json:"live,omitempty"`
	// Origin says where a value that an origin rule refused did come from.
	Origin string `json:"origin,omitempty"`
}

// Lead is the latest calls of a session, and how many came before those.
type Lead struct {
	Calls   []LeadCall
	Earlier int
}

// LeadCall is a call with the status that it ended in.
type LeadCall struct {
	Example
	Status string
}

// Argument is a value that a rule matched.
type Argument struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}

// Mismatch is a call whose live decision differs from the replay of the deployed policy.
type Mismatch struct {
	Example
	Replayed string `json:"replayed"`
}

// Successor counts the denials of Rule that Next would make in its place. Without Next they would be allowed.
type Successor struct {
	Rule  string `json:"rule"`
	Next  string `json:"next,omitempty"`
	Calls int    `json:"calls"`
}

// Cost is the recorded or priced dollars under each policy. It is zero if the traffic has none.
type Cost struct {
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
}

// MostSlices is how many rules, tools or agents a result breaks its metrics down by.
const MostSlices = 50

// NoName is the Slice of the calls that name no agent.
const NoName = "(none)"

// Slice is the metrics of one rule, tool or agent.
type Slice struct {
	Name    string                      `json:"name"`
	Metrics map[string]thresholds.Value `json:"metrics"`
}

// Period is a step of the timeline.
type Period struct {
	Start  time.Time `json:"start"`
	Calls  int       `json:"calls"`
	Denied int       `json:"denied"`
}

// Bin counts decisions that took from FromMS to 10^(1/3) times that.
type Bin struct {
	FromMS float64 `json:"from_ms"`
	Calls  int     `json:"calls"`
}
