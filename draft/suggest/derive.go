package suggest

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Traffic can invent tool names and argument paths without end.
const mostGroups = 20_000

// evidence is the denials that each edit answers. A limit has one entry for each value that a call needed.
type evidence map[engine.Edit]*Denied

// derive returns the edits that the deriving half asks for, largest first, and counts the denials of both halves.
// It notes in askers the one session that asked for an edit, or severalSessions.
func derive(ctx context.Context, from source, askers map[engine.Edit]int64) ([]engine.Edit, [halves]Part, error) {
	var (
		proposer = from.policy.Editor().NewProposer()
		found    = evidence{}
		parts    [halves]Part
		denials  [halves][modes]Denied
		counted  = map[int64]bool{} // the sessions that are in parts
	)
	err := from.replay(ctx, nil, func(c replayed) {
		if c.fresh {
			proposer.Reset()
			clear(counted)
		}
		call, half := &c.Call, halfOf(c.RunCall)
		proposer.See(call)
		var edits []engine.Edit
		for mode, d := range c.before {
			if !c.Counted || !from.stops(d.Outcome) {
				continue
			}
			denials[half][mode].add(c.Label)
			if !counted[c.Group] {
				counted[c.Group] = true
				parts[half].Sessions++
			}
			if half != derived || from.coding() && mode != inEnforce { // its modes do not differ
				continue
			}
			for _, match := range d.MatchedRules { // all of them, since the first one hides the others
				edits = append(edits, proposer.Propose(call, match, c.before[inMonitor].Cost)...)
			}
		}
		found.add(edits, c.Label)
		for _, e := range edits {
			if asker, known := askers[e]; known && asker != c.Group {
				askers[owned(e)] = severalSessions
			} else if found[e] != nil {
				askers[owned(e)] = c.Group
			}
		}
	})
	for half := range parts {
		a, b := denials[half][inMonitor], denials[half][inEnforce]
		parts[half].Denied = Denied{
			Benign:     max(a.Benign, b.Benign),
			Harmful:    max(a.Harmful, b.Harmful),
			Unlabelled: max(a.Unlabelled, b.Unlabelled),
		}
	}
	return found.edits(), parts, err
}

func (d *Denied) add(label string) {
	switch label {
	case toolcall.Benign:
		d.Benign++
	case toolcall.Harmful:
		d.Harmful++
	default:
		d.Unlabelled++
	}
}

// toMend is the denials that are not known to be right.
func (d Denied) toMend() int { return d.Benign + d.Unlabelled }

// severalSessions is no session's key.
const severalSessions = 0

// owned is a copy to keep, since the call's text is reused.
func owned(e engine.Edit) engine.Edit {
	e.Tool, e.Paths = strings.Clone(e.Tool), strings.Clone(e.Paths)
	return e
}

func raisesLimit(e engine.Edit) bool { return e.To > 0 }

// add counts one call for each edit that answers it, however often that is listed.
func (found evidence) add(edits []engine.Edit, label string) {
	for i, e := range edits {
		if slices.Contains(edits[:i], e) {
			continue
		}
		if found[e] == nil {
			if len(found) >= mostGroups && !raisesLimit(e) {
				continue
			}
			found[owned(e)] = new(Denied)
		}
		found[e].add(label)
	}
}

func (found evidence) edits() []engine.Edit {
	chosen := evidence{}
	stepsByRule := map[string][]engine.Edit{}
	for e, denied := range found {
		if raisesLimit(e) {
			stepsByRule[e.Rule] = append(stepsByRule[e.Rule], e)
		} else if denied.toMend() > 0 {
			chosen[e] = denied
		}
	}
	chosen.keepNarrowest()
	chosen.dropSums()
	for _, steps := range stepsByRule {
		if e, denied := found.bestStep(steps); denied != nil {
			chosen[e] = denied
		}
	}
	return slices.SortedFunc(maps.Keys(chosen), func(a, b engine.Edit) int {
		return cmp.Or(
			cmp.Compare(place(a), place(b)),
			cmp.Compare(chosen[b].Benign, chosen[a].Benign),
			cmp.Compare(chosen[b].Unlabelled, chosen[a].Unlabelled),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Tool, b.Tool),
			cmp.Compare(a.Paths, b.Paths),
			cmp.Compare(a.Narrowed, b.Narrowed),
			cmp.Compare(a.Allows, b.Allows),
		)
	})
}

// place puts the edits of rules before the new allow rules, which are many and would crowd them out.
func place(e engine.Edit) int {
	if e.Rule == "" {
		return 1
	}
	return 0
}

// keepNarrowest leaves one edit of each family: the narrowest of those that answer the most calls.
func (found evidence) keepNarrowest() {
	best := map[string]engine.Edit{}
	for e := range found {
		other, known := best[e.Family]
		if !known || cmp.Or(
			cmp.Compare(found[e].toMend(), found[other].toMend()),
			cmp.Compare(e.Narrowness, other.Narrowness),
			cmp.Compare(e.Allows, other.Allows),
		) > 0 {
			best[e.Family] = e
		}
	}
	maps.DeleteFunc(found, func(e engine.Edit, _ *Denied) bool { return e.Family != "" && e != best[e.Family] })
}

// dropSums leaves out an edit of several allow rules if each is a larger edit by itself.
func (found evidence) dropSums() {
	alone := map[string]int{}
	for e, denied := range found {
		if e.Family != "" {
			alone[e.Allows] = denied.toMend()
		}
	}
	maps.DeleteFunc(found, func(e engine.Edit, denied *Denied) bool {
		rules := engine.Split(e.Allows)
		isSmaller := func(rule string) bool { return alone[rule] < denied.toMend() }
		return e.Family != "" && len(rules) > 1 && !slices.ContainsFunc(rules, isSmaller)
	})
}

// bestStep is the lowest value that frees the most benign calls net of harmful ones.
// Unlabelled calls raise a limit only if none is known to be benign: they may be the runaway that it is for.
func (found evidence) bestStep(steps []engine.Edit) (best engine.Edit, freed *Denied) {
	slices.SortFunc(steps, func(a, b engine.Edit) int { return cmp.Compare(a.To, b.To) })
	labelled := slices.ContainsFunc(steps, func(e engine.Edit) bool { return found[e].Benign > 0 })
	var sum Denied
	bestGain := math.MinInt
	for _, e := range steps {
		sum.Benign += found[e].Benign
		sum.Harmful += found[e].Harmful
		sum.Unlabelled += found[e].Unlabelled
		wanted := sum.Unlabelled
		if labelled {
			wanted = sum.Benign
		}
		if gain := wanted - sum.Harmful; wanted > 0 && gain > bestGain {
			best, freed, bestGain = e, new(sum), gain
		}
	}
	return best, freed
}
