package rego

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A flaw is a part of a policy that has no effect, though OPA runs it without a word.
type flaw struct {
	at                    *ast.Location
	subject, text, remedy string
	// meaning is the text of the rules, if accepting the flaw should not outlast a change to them.
	meaning string
}

func (f flaw) doubt() engine.Doubt {
	return engine.Doubt{
		Text: fmt.Sprintf("%s (%s:%d)", f.text, f.at.File, f.at.Row), Remedy: f.remedy, Meaning: f.text + f.meaning,
	}
}

// flaws lists the data that is read and not defined, and the rules that none of the readings consults.
func (p *Policy) flaws(readings ...*reading) (all []flaw) {
	var used []*rule
	packages, anyPackage := map[string]bool{}, false
	for _, r := range readings {
		used = append(used, r.rules...)
		for _, d := range r.deciding {
			packages[d.pkg().String()], anyPackage = true, anyPackage || !r.isNamed
		}
	}
	used = closure(used)
	for _, r := range used {
		for _, ref := range r.own.data {
			named := namedPrefix(ref)
			if _, err := p.data.Find(named[1:]); err != nil && len(p.rulesAt(ref)) == 0 {
				all = append(all, flaw{
					at: r.source.Location, subject: r.name(),
					text:   named.String() + " is in no data file, so it is always undefined",
					remedy: "name the data file with the policy, as in policy.rego,data.json, or correct the name",
				})
			}
		}
	}
	for _, d := range p.roots() {
		isAsked := slices.Contains(used, d.rules[0])
		isNear := anyPackage || packages[d.pkg().String()]
		if isAsked || !isNear || len(d.reads.paths) == 0 || remarkName.MatchString(d.name()) {
			continue
		}
		f := flaw{
			at: d.rules[0].source.Location, subject: d.name(),
			text:   d.path.String() + " decides nothing, since no deciding rule consults it",
			remedy: "if the gateway asks for that rule, name it with --query; otherwise correct its name or remove it",
		}
		for _, r := range closure(d.rules) {
			if !slices.Contains(used, r) {
				f.meaning += r.meaning
			}
		}
		all = append(all, f)
	}
	return all
}

// survey follows the traffic, to learn which rules are asked, and which of the fields that they read are ever there.
type survey struct {
	decider *decider
	// awaited has, for each reading that a call has had, the reads that no call has answered yet.
	awaited map[*reading][]*awaited
	// hasRecords says that some calls are not from OPA's log, so that an adapter could help.
	hasRecords bool
}

type awaited struct {
	read
	// inText is the field above the path that was a text or another plain value, if any.
	inText path
}

// Survey starts with no calls seen.
func (p *Policy) Survey() engine.Survey {
	return &survey{decider: p.newDecider(), awaited: map[*reading][]*awaited{}}
}

func (s *survey) See(call *toolcall.Call) {
	p := s.decider.policy
	query, isLogged := call.Query()
	r := p.readingFor(query.Path)
	s.hasRecords = s.hasRecords || !isLogged
	if _, seen := s.awaited[r]; !seen {
		s.awaited[r] = nil
		for _, wanted := range namedReads(r) {
			s.awaited[r] = append(s.awaited[r], &awaited{read: wanted})
		}
	}
	if len(s.awaited[r]) == 0 {
		return
	}
	record := s.decider.input(call, nil)
	in := record
	if p.adapter != nil {
		var adapted *input
		if s.decider.watch(func() { adapted = p.adapt(record) }) != nil {
			return // the call is UNKNOWN
		}
		in = adapted
	}
	var arguments ast.Value
	if call.Arguments != "" {
		arguments = s.decider.converter.term(string(call.Arguments)).Value
	}
	isRecord := !isLogged && p.adapter == nil
	s.awaited[r] = slices.DeleteFunc(s.awaited[r], func(a *awaited) bool {
		return a.isAnswered(in, arguments, isRecord)
	})
}

// namedReads lists each path that a reading names, once.
func namedReads(r *reading) []read {
	byName := map[string]read{}
	for _, one := range slices.Backward(r.reads.paths) {
		if one.path = one.path.named(); len(one.path) > 0 {
			byName[one.path.String()] = one
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b read) int { return slices.Compare(a.path, b.path) })
}

// isAnswered reports whether the input has the field, or might. Any argument might be there in another tool's call.
func (a *awaited) isAnswered(in *input, arguments ast.Value, isRecord bool) bool {
	if isRecord && textFields[a.path[0]] != nil && len(a.path) > 1 {
		a.inText = a.path[:1]
		return false
	}
	if isRecord && !isExtra(a.path[0]) {
		return true // where it was not recorded, the call is UNKNOWN
	}
	depth, reached := descend(in.object, a.path)
	if depth == len(a.path) || !isRecord && slices.ContainsFunc(in.holes, func(h hole) bool {
		return h.path.overlaps(a.path)
	}) {
		return true
	}
	for i := 1; i <= depth; i++ {
		_, above := descend(in.object, a.path[:i])
		holdsArguments := slices.Contains(argumentNames, a.path[i-1]) || a.path[i-1] == "params"
		if holdsArguments && arguments != nil && above.Compare(arguments) == 0 {
			return true
		}
	}
	if ast.IsScalar(reached) {
		a.inText = a.path[:depth]
	}
	return false
}

func (s *survey) Doubts() (all []engine.Doubt) {
	p := s.decider.policy
	var flaws []flaw
	for r, unanswered := range s.awaited {
		if r.refusal != "" {
			all = append(all, engine.Doubt{Text: "some calls have no deciding rule", Remedy: r.refusal})
		}
		remedy := s.remedyFor(r)
		for _, a := range unanswered {
			text := "the policy reads " + a.path.String() + ", which no call has"
			if a.inText != nil {
				text = fmt.Sprintf("the policy reads %s, but %s has no fields", a.path, a.inText)
			}
			flaws = append(flaws, flaw{at: a.at, text: text, remedy: remedy})
		}
	}
	for _, f := range append(flaws, p.flaws(slices.Collect(maps.Keys(s.awaited))...)...) {
		all = append(all, f.doubt())
	}
	slices.SortFunc(all, func(a, b engine.Doubt) int { return strings.Compare(a.Text+a.Remedy, b.Text+b.Remedy) })
	return slices.CompactFunc(all, func(a, b engine.Doubt) bool {
		return a.Meaning == b.Meaning && a.Remedy == b.Remedy
	})
}

func (s *survey) remedyFor(r *reading) string {
	switch {
	case len(s.awaited[r]) == 0:
		return ""
	case !s.hasRecords:
		return "correct the name, or log calls that have the field"
	case s.decider.policy.adapter != nil:
		return "correct the name, or add the field to an adapter of your own"
	}
	var read, lacking []path
	for _, one := range namedReads(r) {
		read = append(read, one.path)
	}
	for _, a := range s.awaited[r] {
		lacking = append(lacking, a.path)
	}
	return adviceFor(read, lacking)
}
