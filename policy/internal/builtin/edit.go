package builtin

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// editable are options that suggest can loosen.
type editable interface {
	// propose lists the edits of which each might keep the rule from matching a call.
	propose(d denial) []engine.Edit
	// apply makes one of those edits in the mapping that holds the rule's settings.
	// It reports whether that leaves nothing of the rule.
	apply(e engine.Edit, fields *yaml.Node) (emptied bool)
}

// A denial is a call that a rule matched.
type denial struct {
	call  *toolcall.Call
	match toolcall.Match
	// cost is the session's, and inWindow the number of its calls in the rule's window if that is a rate limit.
	cost     float64
	inWindow int
}

type proposer struct {
	policy *Policy
	recent recentCalls
}

// NewProposer starts with no calls seen.
func (p *Policy) NewProposer() engine.Proposer { return &proposer{policy: p, recent: recentCalls{}} }

// RemembersSessions is false if a budget is all that the policy remembers.
func (p *Policy) RemembersSessions() bool { return p.needs.Time || p.readsHistory() }

func (p *proposer) Reset() { clear(p.recent) }

func (p *proposer) See(call *toolcall.Call) { p.recent.add(p.policy, call) }

func (p *proposer) Propose(call *toolcall.Call, match toolcall.Match, cost float64) []engine.Edit {
	at := p.policy.find(match.Rule)
	if at < 0 {
		return nil
	}
	r := p.policy.rules[at]
	o, ok := r.Options.(editable)
	if !ok {
		return nil
	}
	edits := o.propose(denial{call: call, match: match, cost: cost, inWindow: len(p.recent[r])})
	for i := range edits {
		edits[i].Rule, edits[i].Line = r.id, r.line
	}
	return edits
}

// raise is the edit that lifts a limit to what a call needed, if that is higher.
func raise(kind string, from, needed float64, caveat string) []engine.Edit {
	to := roundUp(needed)
	if to <= from {
		return nil
	}
	return []engine.Edit{{Kind: kind, Phrase: "raise {rule} from {from} to {to}", From: from, To: to, Caveat: caveat}}
}

// roundUp keeps three digits, and overlooks the error of summed floats.
func roundUp(f float64) float64 {
	if f <= 0 {
		return 0
	}
	const floatError = 1e-6
	unit := math.Pow(10, math.Floor(math.Log10(f))-2)
	digits := strconv.FormatFloat(math.Ceil(f/unit-floatError)*unit, 'g', 4, 64)
	rounded, _ := strconv.ParseFloat(digits, 64) // just written
	return rounded
}

var errShared = errors.New(
	"the rule shares settings with another through a YAML anchor; write them out, or edit it by hand")

// Rewrite makes the edits in the policy's text, keeping its comments, and its being JSON or YAML.
func (p *Policy) Rewrite(edits []engine.Edit) ([]engine.Source, error) {
	file, err := readDocument(p.source.Text)
	if err != nil {
		return nil, err
	}
	top := file.top()
	items := list(top, "rules")
	// frozen_agents and budget_limit come first in p.rules and are not in the list.
	unlisted := len(p.rules) - len(items.Content)
	kept := slices.Clone(p.rules)
	emptied := map[*yaml.Node]bool{}
	for _, e := range edits {
		fields, at := top, p.find(e.Rule)
		if at >= unlisted {
			fields = items.Content[at-unlisted]
		}
		if fields.Kind != yaml.MappingNode || keyIndex(fields, "<<") >= 0 {
			return nil, errShared
		}
		if p.rules[at].Options.(editable).apply(e, fields) {
			emptied[fields] = true
			kept = slices.DeleteFunc(kept, func(r *rule) bool { return r.id == e.Rule })
		}
	}
	for _, item := range items.Content {
		if emptied[item] {
			keepComments(top.Content[keyIndex(top, "rules")], item)
		}
	}
	items.Content = slices.DeleteFunc(items.Content, func(item *yaml.Node) bool { return emptied[item] })
	file.remove("live_digest") // the running enforcer knows the unedited policy by it

	source := engine.Source{File: p.source.File}
	source.Text, err = file.encode()
	if err != nil {
		return nil, err
	}
	return []engine.Source{source}, changesOnly(edits, kept, source)
}

// changesOnly makes sure that the edited text has the kept rules, of which only the edited ones differ.
func changesOnly(edits []engine.Edit, kept []*rule, source engine.Source) error {
	edited, err := parse(source)
	if err != nil {
		return err
	}
	asMeant := func(before, after *rule) bool {
		wasEdited := slices.ContainsFunc(edits, func(e engine.Edit) bool { return e.Rule == before.id })
		return wasEdited || before.sameMeaning(after)
	}
	if !slices.EqualFunc(kept, edited.rules, asMeant) {
		return errShared
	}
	return nil
}
