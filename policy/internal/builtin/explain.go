package builtin

import (
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// How much of a call an explanation shows.
const (
	longestRead    = 400
	longestValue   = 100
	shownSightings = 10
)

// staged are the options of a rule that has a stage of its own, and so no finding to show.
type staged interface {
	explain(call *toolcall.Call, decision toolcall.Decision) string
}

// Explain runs each check by itself, as for a session's first call, and then describes the later stages.
func (p *Policy) Explain(call *toolcall.Call, decision toolcall.Decision, masker *mask.Masker) []string {
	return p.ExplainAfter(nil, call, decision, masker)
}

// ExplainAfter first decides the session's earlier calls.
func (p *Policy) ExplainAfter(
	earlier []toolcall.Call, call *toolcall.Call, decision toolcall.Decision, masker *mask.Masker,
) []string {
	workspace, memory := new(engine.Workspace), new(engine.Memory)
	state, session := engine.State{Own: memory, Shared: memory}, p.Start(workspace)
	for i := range earlier {
		workspace.Put(&earlier[i])
		before, _ := session.Before(decision.Mode, state)
		session.After(decision.Mode, state, before.Outcome)
	}
	ledgerOf(memory).Begin(call)
	d := p.start(new(engine.Workspace))
	d.reader.read(call)
	var lines []string
	denied := false
	for _, s := range d.all {
		var sightings []sighting
		d.reader.sightings = &sightings
		found := s.check(state)
		skipped := s.rule.whySkipped(call)

		lines = append(lines, s.rule.heading(found.answer(s.rule, denied, skipped)))
		denied = denied || found.codes != nil && !s.rule.Asks
		if skipped == "" {
			read := s.rule.Options.(checker).reads(call, masker)
			lines = append(lines, "    read     "+human.Clip(read, longestRead))
		}
		for _, seen := range sightings[:min(shownSightings, len(sightings))] {
			lines = append(lines, "    matched  "+seen.describe(masker))
		}
		if found.origin != "" {
			lines = append(lines, "    origin   "+masker.Name(found.origin))
		}
		if sightings == nil && found.paths != nil {
			lines = append(lines, "    matched  "+strings.Join(found.paths, ", "))
		}
	}
	for _, r := range p.rules {
		if o, ok := r.Options.(staged); ok {
			lines = append(lines, r.heading(o.explain(call, decision)))
		}
	}
	return lines
}

func (r *rule) heading(answer string) string {
	return fmt.Sprintf("%s (line %d) %s", r.id, r.line, answer)
}

// whySkipped says why the rule does not look at a call, if it does not.
func (r *rule) whySkipped(call *toolcall.Call) string {
	if call.Agent != "" && !r.Agents.Admits(call.Agent) {
		return "it is for other agents"
	}
	if !r.appliesTo(call.Tool) {
		return "it is for " + strings.Trim(fmt.Sprint(r.toolPatterns()), "[]")
	}
	if o, ok := r.Options.(exempting); ok {
		if _, whole := o.exempt(call.Tool); whole {
			return "the tool is exempt"
		}
	}
	return ""
}

func (f finding) answer(r *rule, alreadyDenied bool, skipped string) string {
	switch {
	case f.codes != nil && r.Asks:
		return "asks: " + strings.Join(f.codes, " ")
	case f.codes != nil && alreadyDenied:
		return "would also deny: " + strings.Join(f.codes, " ")
	case f.codes != nil:
		return "denies: " + strings.Join(f.codes, " ")
	case f.unknown != "":
		return "cannot tell: " + f.unknown
	case skipped != "":
		return "does not apply: " + skipped
	}
	return "passes"
}

// A sighting is one match of a pattern.
type sighting struct{ code, path, text string }

func (s sighting) describe(masker *mask.Masker) string {
	text := s.text
	if masker != nil && !strings.HasPrefix(s.code, injectionCode) { // an injection's words are no secret
		text = mask.Shape(text)
	}
	return fmt.Sprintf("%s in %s: %s", s.code, masker.Name(s.path), human.Clip(masker.Text(text), longestValue))
}
