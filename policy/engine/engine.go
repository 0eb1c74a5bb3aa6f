// Package engine is what every policy language has in common: the interface that it implements, the outcomes that it
// gives, and the state that it keeps for a session.
//
// A language implements Engine and Decider. The other interfaces are optional: tools.go and edit.go have those behind
// lint, explain, export and suggest.
package engine

import (
	"context"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Engine is a loaded policy. It is safe to share.
type Engine interface {
	// Name is what reports call the policy.
	Name() string
	// Digest follows the policy's meaning, not its name or layout.
	Digest() string
	Needs() Needs
	Terms() Terms
	// Start prepares to decide the calls that are put on a workspace. It does what would slow the first decisions.
	Start(w *Workspace) Decider
	// Restore reads what the Save of one of its histories wrote.
	Restore(saved []byte) (History, error)
}

// Decider decides its workspace's current call. It belongs to the workspace's goroutine.
type Decider interface {
	// Before decides a call that has not run yet, books it in the state unless it is blocked, and times the decision.
	Before(mode toolcall.Mode, state State) (Decision, time.Duration)
	// After folds the call's result into the earlier outcome. The redaction is nil if the result stays as it is.
	After(mode toolcall.Mode, state State, before *Outcome) (*Outcome, Redaction)
}

// BothModes is a Decider that saves work when it decides a recorded call in MONITOR and in ENFORCE at once.
type BothModes interface {
	Replay(inMonitor, inEnforce State) Answer
}

// Batcher is a Decider that is asked about many recorded calls at once, and keeps its own state.
// In a replay whose mode is ENFORCE, it may give ENFORCE's decision for both modes.
type Batcher interface {
	ReplayBatch(ctx context.Context, calls []*toolcall.Call, mode toolcall.Mode) []Answer
}

// Closer is a Decider that holds more than memory.
type Closer interface {
	Close()
}

// Needs is what a policy reads of the traffic, beyond the names in a call.
type Needs struct {
	// Arguments, Result and Time are the call's fields of those names.
	Arguments, Result, Time bool
	// Session says that a decision depends on earlier calls, so that a session must be decided whole and in order.
	Session bool
	// Order says that sessions share state, so that all calls must be decided in one order.
	Order bool
	// History says that rules read earlier calls' records, results included, so that the policy must be told how every
	// call ended. Unlike Result, it changes and withholds no result.
	History bool
	// Costs says that rules read what calls and turns were recorded to cost, which no enforcer knows.
	Costs bool
}

// Union is what two policies, or two rules, need together.
func (n Needs) Union(other Needs) Needs {
	return Needs{
		Arguments: n.Arguments || other.Arguments,
		Result:    n.Result || other.Result,
		Time:      n.Time || other.Time,
		Session:   n.Session || other.Session,
		Order:     n.Order || other.Order,
		History:   n.History || other.History,
		Costs:     n.Costs || other.Costs,
	}
}

// ModesDiffer reports whether ENFORCE can decide otherwise than MONITOR.
func (n Needs) ModesDiffer() bool { return n.Session || n.Result }

// Terms are what the metrics must know of a policy, and its decisions do not show.
type Terms struct {
	// CostPerCall is nil if the policy states no price.
	CostPerCall *float64 `json:"cost_per_call,omitempty"`
	// GlobalBudget says that all sessions spend from one budget, which never resets.
	GlobalBudget bool `json:"global_budget,omitempty"`
	// CallsWithinBudget is how many calls use up a global budget, if the policy's text tells.
	CallsWithinBudget int64 `json:"-"`
	// Language names the policy's engine for a reader, as in "Claude Code". It is empty for woulddeny's own rules.
	Language string `json:"language,omitempty"`
	// Asks says that the policy can answer ASK.
	Asks bool `json:"asks,omitempty"`
	// Waits says that the policy can keep a call waiting.
	Waits bool `json:"-"`
	// BudgetPerCall says that a budget spends CostPerCall on each call, whatever the call really cost.
	BudgetPerCall bool `json:"-"`
}

// Settings are what an enforcer knows beside its policy's files. An engine that reads one puts it in its digest.
type Settings struct {
	// Home is what ~ stands for where a call's cwd is in no home folder.
	Home string `json:"home,omitempty"`
	// ApprovalPolicy is what Codex does with a command that no rule matches. Empty means the one that each call was
	// recorded under, or else on-request.
	ApprovalPolicy string `json:"approval_policy,omitempty"`
	// FormerMode is the baseline's default permission mode, if the policy has another. Sessions that were recorded in
	// it are replayed in the new default.
	FormerMode string `json:"former_mode,omitempty"`
	// Query names the Rego rule that decides, as in data.gate.allow.
	Query string `json:"query,omitempty"`
	// Adapter makes a gateway's input of a call record, for a Rego policy. It is the name of a shipped one, or else
	// a .rego file, which loading adds to the policy's own.
	Adapter string `json:"adapter,omitempty"`
	// DigestsAllRules puts every rule that OPA's log could name into a Rego policy's digest. Loading one sets it.
	// A stored policy without it keeps the digest that it was stored under.
	DigestsAllRules bool `json:"digests_all_rules,omitempty"`
	// MayRunHooks lets a policy start its hooks, which are code. Take it from whoever runs the program, never from a
	// file. It is not stored or sent, so a policy that is restored runs nothing.
	MayRunHooks bool `json:"-"`
	// RunHooks says that the hooks' answers are part of the policy's. Loading a policy sets it to MayRunHooks.
	RunHooks bool `json:"run_hooks,omitempty"`
}

// Source is the text of one of a policy's files.
type Source struct {
	// File appears in errors, helps to tell the language, and names a policy that has no name.
	File string `json:"file"`
	Text string `json:"text"`
	// Linked marks a symbolic link in a folder whose engine follows none. It has no text.
	Linked bool `json:"linked,omitempty"`
}

// Untimed is the time of a decision that nobody timed.
const Untimed time.Duration = -1

// Answer is one policy's decision on one recorded call, in both modes.
type Answer struct {
	Monitor, Enforce Decision
	// Took is negative if the decision was not timed.
	Took time.Duration
}

// Replay decides the workspace's call, result and all, in both modes.
func Replay(d Decider, inMonitor, inEnforce State) Answer {
	if both, ok := d.(BothModes); ok {
		return both.Replay(inMonitor, inEnforce)
	}
	var a Answer
	a.Monitor, a.Took = d.Before(toolcall.Monitor, inMonitor)
	start := time.Now()
	a.Monitor.Outcome, _ = d.After(toolcall.Monitor, inMonitor, a.Monitor.Outcome)
	if a.Took >= 0 {
		a.Took += time.Since(start)
	}
	a.Enforce, _ = d.Before(toolcall.Enforce, inEnforce)
	a.Enforce.Outcome, _ = d.After(toolcall.Enforce, inEnforce, a.Enforce.Outcome)
	return a
}

// Milliseconds reads a time that another enforcer reports, within what a Duration can hold.
func Milliseconds(ms float64) time.Duration {
	const longest = 1e9 // eleven days
	return time.Duration(min(max(ms, 0), longest) * float64(time.Millisecond))
}
