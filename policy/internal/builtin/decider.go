package builtin

import (
	"fmt"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A decider applies one policy in three stages: its checks, its rate limits and, once the call has run, its scans of
// the result.
type decider struct {
	policy    *Policy
	workspace *engine.Workspace
	reader    *reader

	// all has a step for each check, and steps those that may object to the current call.
	all, steps   []*step
	byTool       engine.Memo[toolSteps]
	limits       rateLimits
	output       outputScanner
	keepsHistory bool
	// keeper is nil unless a rule reads session.calls.
	keeper *history.Keeper
}

// A step is a check, with what it found in the current call.
type step struct {
	rule     *rule
	check    check
	stateful bool
	found    finding
	overruns engine.Overruns
}

func (s *step) run(w *engine.Workspace, state engine.State) {
	if s.overruns.Spares(w.Call()) {
		s.found = finding{unknown: engine.Spared}
		return
	}
	s.found = s.check(state)
	if s.found.overran {
		s.overruns.Note(w.Call(), w.RealTime)
	}
}

// Start binds the rules to the workspace's reader, and warms them up.
func (p *Policy) Start(w *engine.Workspace) engine.Decider {
	if p.readsOrigins() {
		return origin.Track(p.start(w), w, originsOf)
	}
	return p.start(w)
}

func (p *Policy) start(w *engine.Workspace) *decider {
	r := engine.Shared[reader](w)
	d := &decider{
		policy: p, workspace: w, reader: r,
		limits: newRateLimits(p), output: newOutputScanner(p, r), keepsHistory: p.readsHistory(),
	}
	for _, rule := range p.rules {
		if c, ok := rule.Options.(checker); ok {
			check := rule.forItsAgents(r, c.bind(r))
			d.all = append(d.all, &step{rule: rule, check: check, stateful: rule.Options.needs().Session})
		}
	}
	if slices.ContainsFunc(optionsOf[*expression](p), func(c *expression) bool { return c.syntax.needs.History }) {
		var reads history.Reads
		for _, c := range optionsOf[*expression](p) {
			reads = reads.Union(c.syntax.earlier)
		}
		d.keeper = history.NewKeeper(w, reads)
	}
	if len(p.rules) > 0 {
		r.users++
	}
	if r.sieve == nil {
		r.sieve = pyre.NewSieve(r.patterns)
	}
	d.warmUp()
	return d
}

// readsHistory reports whether a check reads more of earlier calls than their cost.
func (p *Policy) readsHistory() bool {
	return slices.ContainsFunc(p.rules, func(r *rule) bool { return r.Options.needs().Session && r.kind == celType })
}

// sample has the characters that most calls are made of.
var sample = toolcall.Call{
	Tool: "tool", Agent: "agent", Server: "server", Session: "session",
	Arguments: `{"text": "The quick brown fox jumps over the lazy dog.", "list": [1234567890, 0.5, true, null],
		"id": "ABCDEFGHIJKLMNOPQRSTUVWXYZ_2026-01-02T03:04:05/@#"}`,
}

// warmUp runs the checks once, since what they and their libraries set up on first use is no cost of a decision.
func (d *decider) warmUp() {
	scratch := new(engine.Memory)
	d.reader.read(&sample)
	for _, s := range d.all {
		s.check(engine.State{Own: scratch, Shared: scratch})
	}
}

func (d *decider) Before(mode toolcall.Mode, state engine.State) (engine.Decision, time.Duration) {
	if mode == toolcall.Observe {
		state.Shared.Cost += d.policy.costPerCall
		return engine.Decision{Outcome: engine.Observed, Cost: state.Shared.Cost}, 0
	}
	if d.workspace.RealTime {
		d.limits.trustTimes(state)
	}
	d.reader.follow(d.workspace)
	took := d.runChecks(state)
	return d.conclude(mode, state), took
}

func (d *decider) After(
	mode toolcall.Mode, state engine.State, before *engine.Outcome,
) (*engine.Outcome, engine.Redaction) {
	d.reader.follow(d.workspace)
	d.noteEnd(mode, state, before)
	return d.output.scan(mode, before)
}

// noteEnd tells the session's log how the call ended, unless the policy stopped it.
func (d *decider) noteEnd(mode toolcall.Mode, state engine.State, before *engine.Outcome) {
	if d.keeper != nil && (mode != toolcall.Enforce || before.Action != toolcall.Deny) {
		d.keeper.End(logOf(state.Own))
	}
}

// Replay repeats for ENFORCE only the checks that read a state which may differ.
func (d *decider) Replay(inMonitor, inEnforce engine.State) engine.Answer {
	d.reader.follow(d.workspace)
	a := engine.Answer{Took: d.runChecks(inMonitor)}
	a.Monitor = d.conclude(toolcall.Monitor, inMonitor)
	for _, s := range d.steps {
		if s.stateful && (s.rule.kind != originType || ledgerOf(inMonitor.Own) != ledgerOf(inEnforce.Own)) {
			s.run(d.workspace, inEnforce)
		}
	}
	a.Enforce = d.conclude(toolcall.Enforce, inEnforce)
	d.noteEnd(toolcall.Monitor, inMonitor, a.Monitor.Outcome)
	d.noteEnd(toolcall.Enforce, inEnforce, a.Enforce.Outcome)
	if d.policy.needs.Result {
		start := clock()
		d.reader.borrowed = 0
		a.Monitor.Outcome, _ = d.output.scan(toolcall.Monitor, a.Monitor.Outcome)
		a.Took += clock() - start + d.reader.borrowed
		a.Enforce.Outcome, _ = d.output.scan(toolcall.Enforce, a.Enforce.Outcome)
	}
	return a
}

// runChecks runs them all. It returns the time until the first denial, where an enforcer would stop.
func (d *decider) runChecks(state engine.State) time.Duration {
	r := d.reader
	r.turn++
	r.borrowed = 0
	if len(d.policy.rules) == 0 {
		return 0
	}
	rules := d.byTool.Of(r.call.Tool, func() toolSteps { return stepsFor(r.call.Tool, d.all) })
	var untilDenial time.Duration
	denied, start := false, clock()
	d.steps = rules.forCall(r)
	for _, s := range d.steps {
		s.run(d.workspace, state)
		if !denied && s.found.codes != nil && !s.rule.Asks {
			denied, untilDenial = true, clock()-start+r.borrowed
		}
	}
	if denied {
		return untilDenial
	}
	return clock() - start + r.borrowed
}

// conclude adds the rate limits to what the checks found, and books a call that runs. One that is asked about is
// taken to be approved.
func (d *decider) conclude(mode toolcall.Mode, state engine.State) engine.Decision {
	if d.hasNothingToWeigh() {
		d.book(0, mode, state)
		return engine.Decision{Outcome: engine.Allowed, Cost: state.Shared.Cost}
	}
	found := noFindings()
	for _, s := range d.steps {
		if s.found.codes != nil || s.found.unknown != "" {
			found.add(s.found, s.rule)
		}
	}
	call := d.reader.call
	decision := engine.Decision{Outcome: engine.Allowed}
	if len(d.limits.rules) > 0 {
		decision.Wait = d.limits.apply(&found, call, mode, state)
	}
	o := found.outcome()
	if o.Action == toolcall.Deny || !o.Evaluated() {
		decision.Wait = 0
	}
	if decision.Wait > 0 {
		o.ReasonCodes = with(o.ReasonCodes, fmt.Sprintf("%s:%.3fs", engine.WaitCode, decision.Wait.Seconds()))
	}
	blocked := mode == toolcall.Enforce && (o.Action == toolcall.Deny || !o.Evaluated() && d.deniedLive(call))
	if !blocked {
		d.book(decision.Wait, mode, state)
	} else if d.policy.needs.Costs {
		spendingOf(state.Own).book(call, false)
	}
	if o.Action != toolcall.Allow || decision.Wait > 0 {
		decision.Outcome = d.reader.outcomes.Intern(&o)
	}
	decision.Cost = state.Shared.Cost
	return decision
}

// hasNothingToWeigh is true of most calls: no check found anything, and no rate limit may.
func (d *decider) hasNothingToWeigh() bool {
	for _, s := range d.steps {
		if s.found.codes != nil || s.found.unknown != "" {
			return false
		}
	}
	return len(d.limits.covering(d.reader.call)) == 0
}

// book notes that the current call runs, after a wait.
func (d *decider) book(wait time.Duration, mode toolcall.Mode, state engine.State) {
	call := d.reader.call
	state.Shared.Cost += d.policy.costPerCall
	d.limits.book(call, wait, mode, state)
	if d.policy.needs.Costs {
		spendingOf(state.Own).book(call, true)
	}
	if d.keepsHistory {
		recollectionOf(state.Own).add(call, d.policy.costPerCall)
	}
	if d.keeper != nil {
		d.keeper.Add(logOf(state.Own))
	}
}

// deniedLive reports whether this very policy stopped the call when it was recorded. A call whose arguments were left
// out cannot be decided again, but charging it would deny later calls that the enforcer allowed.
func (d *decider) deniedLive(call *toolcall.Call) bool {
	live := call.Live
	return live != nil && live.Action == toolcall.Deny && live.Mode == toolcall.Enforce &&
		live.PolicyDigest == d.policy.Digest()
}

// with adds the items that a list lacks. It leaves the list's array alone, which other outcomes may share.
func with(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
