package rego

import (
	"cmp"
	"errors"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
)

// decider belongs to one goroutine.
type decider struct {
	policy       *Policy
	converter    converter
	keepsResults bool
	// ofRecord is what is read of a call record.
	ofRecord reads
	// ledger is the session's, and both are set only if the policy reads input.origins.
	ledger     *origin.Ledger
	isRealTime func() bool
	// runaway is open while an evaluation that ran out of time goes on.
	runaway <-chan struct{}
}

func (p *Policy) newDecider() *decider {
	return &decider{policy: p, keepsResults: p.kept().Result.Whole, ofRecord: p.ofRecord(p.usual)}
}

// Start keeps a history only if the policy reads one.
func (p *Policy) Start(w *engine.Workspace) engine.Decider {
	d := p.newDecider()
	if d.ofRecord.field(historyField) {
		return d.trace(&remembering{decider: d, workspace: w, keeper: history.NewKeeper(w, p.kept())}, w)
	}
	return d.trace(engine.Stateless(w, func(call *toolcall.Call) engine.Outcome { return d.decide(call, nil) }), w)
}

func (d *decider) decide(call *toolcall.Call, earlier *history.Log) engine.Outcome {
	in := d.input(call, earlier)
	findings, why := d.findings(in)
	if why != "" {
		outcome := engine.Undecided(why)
		outcome.Overran = d.runaway != nil
		return outcome
	}
	outcome := outcomeOf(findings)
	outcome.Overran = *in.overran
	return outcome
}

func outcomeOf(findings []finding) engine.Outcome {
	var denying, asking, allowing []toolcall.Match
	unknown := ""
	for _, f := range findings {
		unknown = cmp.Or(unknown, f.doubt)
		switch f.action {
		case toolcall.Deny:
			denying = append(denying, f.matches()...)
		case toolcall.Ask:
			asking = append(asking, f.matches()...)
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
	case len(asking) > 0:
		return engine.DecidedBy(toolcall.Ask, asking[0], asking[1:]...)
	case len(allowing) > 0:
		return engine.DecidedBy(toolcall.Allow, allowing[0])
	}
	return *engine.Allowed
}

// findings asks every deciding document, or says why that came to nothing.
func (d *decider) findings(in *input) ([]finding, string) {
	if in.reading.refusal != "" {
		return nil, in.reading.refusal
	}
	var findings []finding
	switch err := d.watch(func() { findings = d.policy.ask(d.policy.adapt(in)) }); {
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
	switch {
	case all == nil && f.action == toolcall.Deny:
		return []toolcall.Match{{Rule: noAllowRule, ReasonCodes: []string{"DEFAULT_DENY"}}}
	case all == nil && f.action == toolcall.Ask:
		return []toolcall.Match{{Rule: f.document.name(), ReasonCodes: []string{"RULE_ASK"}}}
	}
	return all
}

const noAllowRule = "default: no allow rule holds"

// ask evaluates every deciding document.
func (p *Policy) ask(in *input) []finding {
	var findings []finding
	for _, d := range in.reading.deciding {
		f := p.find(d, in)
		var reasons []*rule
		for _, reason := range d.reasons {
			if f.action != toolcall.Deny {
				break
			}
			if explained := p.find(reason, in); explained.action == toolcall.Deny {
				reasons = append(reasons, only(explained.rules, func(r *rule) bool { return !r.source.Default })...)
			}
		}
		if reasons != nil {
			f.rules = reasons
		}
		findings = append(findings, f)
	}
	if rival := in.reading.rival; rival != nil {
		denies := slices.ContainsFunc(findings, func(f finding) bool { return f.action == toolcall.Deny })
		if !denies && p.find(rival, in).action != toolcall.Allow {
			why := undecided(namesOf([]*document{findings[0].document, rival}) + ", which differ on this call").refusal
			findings = append(findings, finding{document: rival, action: toolcall.Unknown, doubt: why})
		}
	}
	return findings
}

func (p *Policy) find(d *document, in *input) finding {
	unknown := func(why string) finding { return finding{document: d, action: toolcall.Unknown, doubt: why} }
	result := p.valueOf(d, in, nil)
	if result.stopped != "" {
		return unknown(result.stopped)
	}
	f := finding{document: d, value: result.value, action: d.actionOf(result.value), doubt: result.failed}
	if f.value != nil && (d.allows() || f.action != toolcall.Allow) {
		f.rules = p.rulesBehind(d, in)
	}

	// The value was reached as though what the record lacks were absent. It stands if a rule gave it without reading
	// any of that, or if nothing in the holes could change it.
	holes := only(in.holes, func(h hole) bool { return d.reads.touches(h.path) })
	unsure, gap := holes, in.gaps.why()
	if gap != "" && (d.reads.field(historyField) || p.adapter != nil) {
		unsure = append([]hole{{path: path{historyField}, why: gap}}, holes...)
	}
	if len(unsure) > 0 {
		hasGap := len(unsure) > len(holes)
		sure := only(f.rules, func(r *rule) bool {
			isRead := func(h hole) bool { return r.reads.touches(h.path) }
			return !r.source.Default && !slices.ContainsFunc(unsure, isRead)
		})
		givesOnlyPart := d.isPart || d.allows() && d.isCollection()
		switch {
		case len(sure) > 0 && !givesOnlyPart && (!hasGap || p.adapter == nil):
			f.rules = sure
		case hasGap || !p.avoids(d, in, holes) && !p.isSettled(d, in, holes):
			return unknown(unsure[0].why)
		}
		if f.action == toolcall.Deny && !d.allows() {
			f.doubt = cmp.Or(f.doubt, unsure[0].why)
		}
	}
	switch {
	case f.doubt != "" && (d.allows() || f.action != toolcall.Deny):
		// OPA skips a rule in which a function fails. Another deny rule's message stands all the same.
		return unknown(f.doubt)
	case f.action == toolcall.Unknown && f.value == nil:
		return unknown(d.path.String() + " is undefined, which gateways take differently; give it a default")
	case f.action == toolcall.Unknown:
		return unknown(d.path.String() + " has a value that decides nothing; " + d.expects())
	}
	return f
}

func (d *document) expects() string {
	if d.allows() {
		return "make it true, false, allow, deny or ask, or an object with one of those as its decision"
	}
	return "make it a set of messages"
}
