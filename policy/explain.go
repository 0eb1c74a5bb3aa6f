package policy

import (
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/cases"
	"github.com/woulddeny/woulddeny/toolcall"
)

// ExplainOptions say how a call is explained.
type ExplainOptions struct {
	// Mode is ENFORCE if it is empty.
	Mode toolcall.Mode
	// Reveal shows personal data and secrets, which are otherwise masked.
	Reveal bool
	// Earlier are the calls before it in its session. They count if woulddeny's own rules read earlier records.
	Earlier []toolcall.Call
}

// Explain tells, line by line, what the policy makes of a call. The lines are for people, and their wording may
// change. The call must be a valid record, as [toolcall.Parse] gives.
func (p *Policy) Explain(call toolcall.Call, options ExplainOptions) []string {
	if options.Mode == "" {
		options.Mode = toolcall.Enforce
	}
	masker := mask.Unless(options.Reveal)
	call = cases.Completed(call)
	enforcer := p.NewEnforcer(options.Mode)
	defer enforcer.Close()
	inSession, readsEarlier := p.engine.(engine.SessionExplainer)
	readsEarlier = readsEarlier && p.Needs().History && len(options.Earlier) > 0
	for i := 0; readsEarlier && i < len(options.Earlier); i++ {
		enforcer.decide(&options.Earlier[i])
	}
	d := enforcer.decide(&call)

	why := strings.Join(d.ReasonCodes, " ") + d.Unevaluated
	heading := fmt.Sprintf("%s %s (risk %d) in %s", d.Action, why, d.RiskScore, d.Mode)
	if language := p.Terms().Language; language != "" {
		heading = fmt.Sprintf("%s %s in %s", d.Action, masker.Text(why), language) // no other engine has risk scores
	}
	if readsEarlier {
		heading += fmt.Sprintf(", as call %d of its session", len(options.Earlier)+1)
		return append([]string{heading, ""}, inSession.ExplainAfter(options.Earlier, &call, d, masker)...)
	}
	lines := []string{heading + ", as the first call of a session", ""}
	if explainer, ok := p.engine.(engine.Explainer); ok {
		return append(lines, explainer.Explain(&call, d, masker)...)
	}
	for _, match := range d.MatchedRules {
		lines = append(lines, fmt.Sprintf("%s matches: %s", p.placed(match.Rule), strings.Join(match.ReasonCodes, " ")))
	}
	return lines
}

// placed is a rule's ID, with its place if that is known.
func (p *Policy) placed(id string) string {
	for _, rule := range p.Rules() {
		if rule.ID == id {
			return fmt.Sprintf("%s (%s:%d)", id, rule.File, rule.Line)
		}
	}
	return id
}
