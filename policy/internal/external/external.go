// Package external is the engine that has another program decide calls. docs/languages/README.md has the protocol.
//
// It is no language: a policy file must never start a program, so only a command line can name one.
package external

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Engine is a command that answers batches of calls.
type Engine struct {
	engine.NoHistory // the program keeps its own state
	command          string
	timeout          time.Duration

	mu    sync.Mutex
	terms engine.Terms
}

// New starts nothing yet. The command must answer each batch within timeout.
func New(command string, timeout time.Duration) *Engine {
	return &Engine{command: command, timeout: timeout}
}

func (e *Engine) spelling() string { return "exec:" + e.command }

// Name is masked, since a command can hold a credential.
func (e *Engine) Name() string {
	const longest = 60
	return human.Clip(mask.Default().Text(e.spelling()), longest)
}

// Digest follows the command, which is all that is known of the policy.
func (e *Engine) Digest() string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(e.spelling()))) }

// Needs is everything, since the program may read anything.
func (*Engine) Needs() engine.Needs {
	return engine.Needs{Arguments: true, Result: true, Time: true, Session: true, Order: true}
}

// Terms are what the program has said of itself so far.
func (e *Engine) Terms() engine.Terms {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.terms
}

// note takes the terms that a reply states, and keeps the others.
func (e *Engine) note(r *reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.CostPerCall != nil {
		e.terms.CostPerCall = r.CostPerCall
	}
	if r.GlobalBudget != nil {
		e.terms.GlobalBudget = *r.GlobalBudget
	}
}

// Start leaves each process to its first call.
func (e *Engine) Start(w *engine.Workspace) engine.Decider {
	return &decider{engine: e, workspace: w, processes: map[toolcall.Mode]*process{}}
}

// A decider has a process for each mode, so that a program with state sees every call once.
type decider struct {
	engine    *Engine
	workspace *engine.Workspace
	processes map[toolcall.Mode]*process
}

func (d *decider) in(mode toolcall.Mode) *process {
	if d.processes[mode] == nil {
		d.processes[mode] = &process{engine: d.engine, mode: mode}
	}
	return d.processes[mode]
}

func (d *decider) Before(mode toolcall.Mode, _ engine.State) (engine.Decision, time.Duration) {
	only := d.in(mode).decide(context.Background(), []*toolcall.Call{d.workspace.Call()})[0]
	return only.Decision, only.took
}

// After adds nothing: the program has seen the result with the call.
func (*decider) After(_ toolcall.Mode, _ engine.State, before *engine.Outcome) (*engine.Outcome, engine.Redaction) {
	return before, nil
}

func (d *decider) ReplayBatch(ctx context.Context, calls []*toolcall.Call, mode toolcall.Mode) []engine.Answer {
	enforced := d.in(toolcall.Enforce).decide(ctx, calls)
	monitored := enforced
	if mode != toolcall.Enforce {
		monitored = d.in(mode).decide(ctx, calls)
	}
	answers := make([]engine.Answer, len(calls))
	for i := range answers {
		a := engine.Answer{Monitor: monitored[i].Decision, Enforce: enforced[i].Decision, Took: monitored[i].took}
		a.Monitor.Wait = 0
		if a.Took >= 0 && enforced[i].took >= 0 {
			a.Enforce.Wait += enforced[i].took - a.Took // so that the two add up to ENFORCE's own time
		}
		answers[i] = a
	}
	return answers
}

func (d *decider) Close() {
	for _, p := range d.processes {
		p.stop(time.Second)
	}
}
