package rego

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// remembering is the Decider of a policy that reads input.history.
type remembering struct {
	*decider
	workspace *engine.Workspace
	keeper    *history.Keeper
	outcomes  engine.Outcomes
	overruns  engine.Overruns
}

// kept is what the policy may read of earlier calls. Results are large, so they are kept only on some sign of use.
func (p *Policy) kept() history.Reads {
	results := p.usual.reads.words["result"]
	for _, takesAll := range []*ast.Builtin{ast.WalkBuiltin, ast.JSONMarshal, ast.YAMLMarshal, ast.ObjectKeys} {
		results = results || p.usual.reads.functions[takesAll.Name]
	}
	return history.Reads{Arguments: history.Part{Whole: true}, Result: history.Part{Whole: results}}
}

func (d *remembering) Before(mode toolcall.Mode, state engine.State) (engine.Decision, time.Duration) {
	if mode == toolcall.Observe {
		return engine.Decision{Outcome: engine.Observed}, 0
	}
	start := time.Now()
	call, log := d.workspace.Call(), history.Of(state.Own)
	var outcome engine.Outcome
	if !d.workspace.RealTime && log.Precedes(call) {
		outcome = engine.Undecided(history.OutOfOrder)
	} else {
		outcome = d.overruns.Decide(d.workspace, func(call *toolcall.Call) engine.Outcome {
			return d.decide(call, log)
		})
	}
	if mode != toolcall.Enforce || outcome.Action != toolcall.Deny {
		d.keeper.Add(log)
	}
	return engine.Decision{Outcome: d.outcomes.Intern(&outcome)}, time.Since(start)
}

func (d *remembering) After(
	_ toolcall.Mode, state engine.State, before *engine.Outcome,
) (*engine.Outcome, engine.Redaction) {
	d.keeper.End(history.Of(state.Own))
	return before, nil
}

// addHistory gives a call the earlier ones of its session.
func (d *decider) addHistory(in *input, log *history.Log, call *toolcall.Call) {
	if why := log.Unusable(call); why != "" {
		in.lacks(historyField, why)
		return
	}
	list := d.listOf(log.Calls())
	in.set(historyField, ast.NewTerm(list.array))
	in.size += list.size
	in.gaps = list.gaps
	in.gaps.read.Store(nil)
	if d.policy.indexed != nil {
		in.indexes, in.earlier = history.Index[indexes](log), list.array
	}
}

// A list is a session's calls up to one of them. Each is built on the one before, so that a call is converted once.
type list struct {
	array *ast.Array
	size  int
	gaps  *gaps
}

func (d *decider) listOf(calls []history.Call) list {
	done := len(calls)
	for done > 0 && calls[done-1].Converted == nil {
		done--
	}
	l := list{array: ast.NewArray(), gaps: new(gaps)}
	if done > 0 {
		l = calls[done-1].Converted.(list)
	}
	final := true // a running call will change, and with it every later list
	for i := done; i < len(calls); i++ {
		c := &calls[i]
		l.array = l.array.Append(d.entry(c, l.gaps))
		l.size += len(c.Tool) + len(c.Arguments) + len(c.Result)
		final = final && c.Status != history.Running
		if final {
			c.Converted = l
		}
	}
	return l
}

// entry is one item of input.history.
func (d *decider) entry(c *history.Call, noted *gaps) *ast.Term {
	e := &partEntry{Object: ast.NewObject(), missing: map[ast.String]string{}, gaps: noted}
	set := func(key string, value *ast.Term, cut bool) {
		switch {
		case value != nil:
			e.Insert(ast.InternedTerm(key), value)
		case cut:
			e.missing[ast.String(key)] = history.TooLong
		default:
			e.missing[ast.String(key)] = "an earlier call has no recorded " + key
		}
	}
	text := func(s string) *ast.Term {
		if s == "" {
			return nil
		}
		return ast.StringTerm(s)
	}
	json := func(j toolcall.JSON) *ast.Term {
		if j == "" {
			return nil
		}
		return d.converter.term(string(j))
	}
	set("tool", text(c.Tool), false)
	set("status", text(c.Status), false)
	set("time", text(timeText(c.Time)), false)
	arguments := json(c.Arguments)
	set("args", arguments, c.ArgumentsCut)
	set("arguments", arguments, c.ArgumentsCut)
	if d.keepsResults {
		set("result", json(c.Result), c.ResultCut)
	}
	// Most records that lack a time or a status meet a policy that reads neither.
	for _, key := range []string{"time", "status"} {
		if !d.policy.usual.reads.words[key] {
			delete(e.missing, ast.String(key))
		}
	}
	if len(e.missing) == 0 {
		return ast.NewTerm(e.Object)
	}
	noted.latest = e.whyPartial()
	return ast.NewTerm(e)
}

// gaps notes that an evaluation asked for something that an earlier call's record lacks.
type gaps struct {
	read atomic.Pointer[string]
	// latest describes a gap in the session, read or not.
	latest string
}

// why is empty if nothing of the kind was asked for.
func (g *gaps) why() string {
	if g == nil || g.read.Load() == nil {
		return ""
	}
	return *g.read.Load()
}

// partEntry is an earlier call that lacks a field. Rego would take that field as undefined, and skip the rule without
// a word. Partial evaluation is no help here, since one unknown item makes the whole list unknown to it.
type partEntry struct {
	ast.Object
	missing map[ast.String]string
	gaps    *gaps
}

// Get notes a read of a missing field.
func (e *partEntry) Get(key *ast.Term) *ast.Term {
	if name, ok := key.Value.(ast.String); ok && e.missing[name] != "" {
		why := e.missing[name]
		e.gaps.read.CompareAndSwap(nil, &why)
	}
	return e.Object.Get(key)
}

// Find is Get for a path.
func (e *partEntry) Find(path ast.Ref) (ast.Value, error) {
	if len(path) > 0 {
		e.Get(path[0])
	}
	return e.Object.Find(path)
}

// Keys is how Rego goes through all fields.
func (e *partEntry) Keys() []*ast.Term {
	e.readAll()
	return e.Object.Keys()
}

func (e *partEntry) readAll() {
	why := e.whyPartial()
	e.gaps.read.CompareAndSwap(nil, &why)
}

func (e *partEntry) whyPartial() string {
	return cmp.Or(e.missing["result"], e.missing["args"], e.missing["status"], e.missing["time"])
}
