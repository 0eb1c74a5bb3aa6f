package rego

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// decider belongs to one goroutine.
type decider struct {
	policy       *Policy
	converter    converter
	keepsResults bool
	// runaway is open while an evaluation that ran out of time goes on.
	runaway <-chan struct{}
}

func (p *Policy) newDecider() *decider {
	return &decider{policy: p, keepsResults: p.kept().Result.Whole}
}

// Start keeps a history only if the policy reads one.
func (p *Policy) Start(w *engine.Workspace) engine.Decider {
	d := p.newDecider()
	if p.reads.field(historyField) {
		return &remembering{decider: d, workspace: w, keeper: history.NewKeeper(w, p.kept())}
	}
	return engine.Stateless(w, func(call *toolcall.Call) engine.Outcome {
		return d.decide(d.converter.input(call, p.reads))
	})
}

func (d *decider) decide(in *input) engine.Outcome {
	findings, why := d.findings(in)
	if why != "" {
		return engine.Undecided(why)
	}
	var denying, allowing []toolcall.Match
	unknown := ""
	for _, f := range findings {
		unknown = cmp.Or(unknown, f.doubt)
		switch f.action {
		case toolcall.Deny:
			denying = append(denying, f.matches()...)
		case toolcall.Allow:
			allowing = append(allowing, f.matches()...)
		default:
		}
	}
	switch {
	case len(denying) > 0:
		outcome := engine.DecidedBy(toolcall.Deny, denying[0], denying[1:]...)
		outcome.Partial = unknown != ""
		return outcome
	case unknown != "":
		return engine.Undecided(unknown)
	case len(allowing) > 0:
		return engine.DecidedBy(toolcall.Allow, allowing[0])
	}
	return *engine.Allowed
}

// findings asks every deciding document, or says why that came to nothing.
func (d *decider) findings(in *input) ([]finding, string) {
	var findings []finding
	switch err := d.watch(func() { findings = d.policy.ask(in) }); {
	case err == nil:
		return findings, ""
	case errors.Is(err, errCrashed) && in.gaps != nil && in.gaps.latest != "":
		return nil, in.gaps.latest // OPA cannot order a partEntry, and to do so would read all its fields
	default:
		return nil, "evaluating the policy " + err.Error()
	}
}

// A finding is what one document makes of a call.
type finding struct {
	document *document
	// value is nil if the document is undefined.
	value  *ast.Term
	action toolcall.Action
	// rules are those that gave the value.
	rules []*rule
	// doubt says why the action is UNKNOWN. Beside DENY, it says why further rules might have matched.
	doubt string
}

func (f finding) matches() []toolcall.Match {
	var all []toolcall.Match
	for _, r := range f.rules {
		code := r.code
		if r.Action != f.action { // its value is computed, or comes from an else branch
			code = "RULE_" + string(f.action)
		}
		all = append(all, r.Match(code))
	}
	if all == nil && f.action == toolcall.Deny {
		return []toolcall.Match{{Rule: "default: no allow rule holds", ReasonCodes: []string{"DEFAULT_DENY"}}}
	}
	return all
}

// ask evaluates every deciding document.
func (p *Policy) ask(in *input) []finding {
	findings := make([]finding, len(p.deciding))
	for i, d := range p.deciding {
		findings[i] = p.find(d, in)
		if findings[i].action != toolcall.Deny {
			continue
		}
		var reasons []*rule
		for _, reason := range d.reasons {
			if f := p.find(reason, in); f.action == toolcall.Deny {
				reasons = append(reasons, f.rules...)
			}
		}
		if reasons != nil {
			findings[i].rules = reasons
		}
	}
	return findings
}

func (p *Policy) find(d *document, in *input) finding {
	unknown := func(why string) finding { return finding{document: d, action: toolcall.Unknown, doubt: why} }
	result := p.evaluate(d, in, nil)
	if result.stopped != "" {
		return unknown(result.stopped)
	}
	f := finding{document: d, value: result.value, action: d.actionOf(result.value), doubt: result.failed}
	if f.action == toolcall.Unknown {
		return unknown(d.path.String() + " is of a type that decides nothing; " + d.expects())
	}
	if f.value != nil && (d.allows || f.action == toolcall.Deny) {
		f.rules = p.rulesBehind(d, in)
	}

	// The value was reached as though what the record lacks were absent. It stands if a rule gave it without reading
	// any of that, or if no value of the missing fields could change it.
	missing := slices.Sorted(maps.Keys(in.missing))
	missing = slices.DeleteFunc(missing, func(name string) bool { return !d.reads.field(name) })
	unsure, gap := missing, ""
	if d.reads.field(historyField) && in.gaps.why() != "" {
		unsure, gap = append(unsure, historyField), in.gaps.why()
	}
	if len(unsure) > 0 {
		why := cmp.Or(gap, in.missing[unsure[0]])
		sure := slices.DeleteFunc(slices.Clone(f.rules), func(r *rule) bool {
			return r.source.Default || slices.ContainsFunc(unsure, r.reads.field)
		})
		switch {
		case len(sure) > 0:
			f.rules = sure
		case gap != "" || !p.isSettled(d, in, missing):
			return unknown(why)
		}
		if f.action == toolcall.Deny && !d.allows {
			f.doubt = cmp.Or(f.doubt, why)
		}
	}
	// OPA skips a rule in which a function fails. Another deny rule's message stands all the same.
	if f.doubt != "" && (d.allows || f.action != toolcall.Deny) {
		return unknown(f.doubt)
	}
	return f
}

// actionOf reads a document's value.
func (d *document) actionOf(value *ast.Term) toolcall.Action {
	holds := false
	if value != nil {
		flag, isFlag := value.Value.(ast.Boolean)
		messages, isMessages := messagesIn(value)
		if !isFlag && (d.allows || !isMessages) {
			return toolcall.Unknown
		}
		holds = bool(flag) || len(messages) > 0
	}
	if holds == d.allows {
		return toolcall.Allow
	}
	return toolcall.Deny
}

func (d *document) expects() string {
	if d.allows {
		return "make it true or false"
	}
	return "make it a set of messages"
}

// messagesIn lists the messages in a deny document's value.
func messagesIn(value *ast.Term) (messages []*ast.Term, ok bool) {
	add := func(message *ast.Term) { messages = append(messages, message) }
	switch v := value.Value.(type) {
	case ast.Set:
		v.Foreach(add)
	case *ast.Array:
		v.Foreach(add)
	case ast.Object: // `deny[msg] if` makes each message a key
		v.Foreach(func(message, holds *ast.Term) {
			if !holds.Equal(ast.InternedTerm(false)) {
				add(message)
			}
		})
	case ast.String:
		if v != "" {
			add(value)
		}
	default:
		return nil, false
	}
	return messages, true
}
