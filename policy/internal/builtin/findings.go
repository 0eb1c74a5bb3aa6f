package builtin

import (
	"slices"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// findings gathers the rules' answers about one call. Rules that ask are folded apart from those that deny, and in
// the same way, since their place in the list does not matter to those.
type findings struct{ denying, asking engine.Outcome }

func noFindings() findings {
	allowed := engine.Outcome{Action: toolcall.Allow, ReasonCodes: engine.Allowed.ReasonCodes}
	return findings{denying: allowed, asking: allowed}
}

func (all *findings) add(f finding, r *rule) {
	if r.Asks {
		f.addTo(&all.asking, r)
	} else {
		f.addTo(&all.denying, r)
	}
}

// outcome lets the rules that ask speak only if it is certain that no rule denies.
func (all *findings) outcome() engine.Outcome {
	if all.denying.Action != toolcall.Allow {
		return all.denying
	}
	o := all.asking
	if o.Action == toolcall.Deny {
		o.Action = toolcall.Ask
	}
	return o
}

// addTo folds a rule's finding into an outcome. A denial outranks an earlier rule that could not be evaluated,
// since the call is denied whatever that rule says.
func (f finding) addTo(o *engine.Outcome, r *rule) {
	if f.codes == nil {
		if o.Action == toolcall.Allow || o.Action == toolcall.Ask {
			o.Action, o.Unevaluated = toolcall.Unknown, r.id+": "+f.unknown
			o.Rule, o.ReasonCodes, o.RiskScore, o.MatchedRules, o.Partial = "", nil, 0, nil, false
		}
		o.Partial = o.Partial || o.Action == toolcall.Deny && f.unknown == noResult
		return
	}
	if o.Action != toolcall.Deny {
		o.Partial = o.Action == toolcall.Unknown
		o.Action, o.Unevaluated = toolcall.Deny, ""
		o.Rule, o.ReasonCodes, o.RiskScore = r.id, f.codes, r.kind.risk
	}
	match := r.match(f.codes, f.paths)
	match.Origin, match.OriginCall = f.origin, f.originCall
	o.MatchedRules = append(slices.Clip(o.MatchedRules), match)
	o.DataClasses = with(o.DataClasses, f.classes...)
}
