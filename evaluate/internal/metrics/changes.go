package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const mostChanges = 200

// side lists what the pass denied, asked about and let through.
func (p *policyCount) side() report.Side {
	s := report.Side{
		Cost:           p.dollars(),
		Forecast:       p.forecast(),
		NewlyDenied:    p.changes(kind.newlyDenied),
		NewlyAllowed:   p.changes(kind.loosened),
		StillDenied:    p.changes(kind.stillDenied),
		NewlyAsked:     p.changes(kind.newlyAsked),
		StillAsked:     p.changes(kind.stillAsked),
		ToClassifier:   p.changes(kind.reachesClassifier),
		FromClassifier: p.changes(kind.leavesClassifier),
		Asked:          int(p.whole.sums[asked].K),
		Successors:     p.successors(),
	}
	for k, seen := range p.kinds {
		switch strictnessOf(k.baseline) {
		case denies:
			s.BaselineDenied += seen.calls
		case asks:
			s.BaselineAsked += seen.calls
		}
	}
	return s
}

// successors is nil for another engine's language, where the next match does not tell what would become of a call.
func (p *policyCount) successors() (all []report.Successor) {
	if p.candidate.Language() != "" {
		return nil
	}
	next := map[report.Successor]int{}
	for k, seen := range p.kinds {
		if k.outcome.Denied() {
			pair := report.Successor{Rule: k.outcome.Rule}
			if matches := k.outcome.MatchedRules; len(matches) > 1 {
				pair.Next = matches[1].Rule
			}
			next[pair] += seen.calls
		}
	}
	for pair, calls := range next {
		pair.Calls = calls
		all = append(all, pair)
	}
	slices.SortFunc(all, func(a, b report.Successor) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Next, b.Next))
	})
	return all
}

// A pick says whether a list of a side has a kind of call. If so, it gives the denial or prompt that explains the
// call, and the other policy's outcome where that differs.
type pick func(kind) (cause, other *engine.Outcome)

func (k kind) newlyDenied() (cause, other *engine.Outcome) {
	if k.outcome.Denied() && !k.baseline.Denied() {
		return k.outcome, k.baseline
	}
	return nil, nil
}

func (k kind) newlyAsked() (cause, other *engine.Outcome) {
	if strictnessOf(k.outcome) == asks && strictnessOf(k.baseline) == allows {
		return k.outcome, k.baseline
	}
	return nil, nil
}

func (k kind) loosened() (cause, other *engine.Outcome) {
	if k.outcome.Evaluated() && strictnessOf(k.outcome) < strictnessOf(k.baseline) {
		return k.baseline, k.outcome
	}
	return nil, nil
}

func toClassifier(o *engine.Outcome) bool { return o.Unevaluated == engine.ToClassifier }

// reachesClassifier and leavesClassifier give the rule of whichever policy decides the call itself.
func (k kind) reachesClassifier() (cause, other *engine.Outcome) {
	if toClassifier(k.outcome) && k.baseline.Evaluated() {
		return k.baseline, nil
	}
	return nil, nil
}

func (k kind) leavesClassifier() (cause, other *engine.Outcome) {
	if toClassifier(k.baseline) && k.outcome.Evaluated() {
		return k.outcome, nil
	}
	return nil, nil
}

func (k kind) stillDenied() (cause, other *engine.Outcome) { return k.still(denies), nil }

func (k kind) stillAsked() (cause, other *engine.Outcome) { return k.still(asks), nil }

func (k kind) still(s strictness) *engine.Outcome {
	if strictnessOf(k.outcome) == s && strictnessOf(k.baseline) == s {
		return k.outcome
	}
	return nil
}

func rulingOf(o *engine.Outcome) report.Ruling {
	match := o.Deciding()
	return report.Ruling{Action: strictnessOf(o).action(), Rule: o.Rule, File: match.File, Line: match.Line}
}

// examplesPerChange is how many of a group's first calls are looked at for examples. One rule of a coding agent,
// or its default, covers many different commands.
func (p *policyCount) examplesPerChange() int {
	if p.candidate.Language() != "" {
		return mostMismatches // as many as a kind keeps
	}
	return 1
}

// changeKey is what the calls of a row have in common.
type changeKey struct {
	cause, other report.Ruling
	reason       string
	tool         int
}

// change is a row in the making.
type change struct {
	report.Change
	examples []pathsOfCall
}

// pathsOfCall is a call, with the arguments that its rule matched.
type pathsOfCall struct {
	example
	paths  []string
	origin string
}

func addCounts(to *report.Change, from report.Change) {
	to.Calls += from.Calls
	to.Benign += from.Benign
	to.Harmful += from.Harmful
	to.Approved += from.Approved
	to.Refused += from.Refused
}

// changes has a row for each rule, tool and reason among the picked calls, the largest first.
func (p *policyCount) changes(picked pick) []report.Change {
	return p.rows(slices.Collect(maps.Values(p.groupChanges(picked))))
}

func (p *policyCount) rows(ordered []*change) []report.Change {
	slices.SortFunc(ordered, func(a, b *change) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.firstSeq(), b.firstSeq()))
	})
	rows := []report.Change{}
	for i, g := range ordered {
		if i < mostChanges {
			rows = append(rows, g.row(p.tally.options.Masker))
			continue
		}
		if i == mostChanges {
			others := report.Ruling{Rule: "(others)"}
			rows = append(rows, report.Change{Ruling: others, Tool: "(others)", ReasonCodes: []string{}})
		}
		addCounts(&rows[mostChanges], g.Change)
	}
	return rows
}

func (p *policyCount) groupChanges(picked pick) map[changeKey]*change {
	groups, most := map[changeKey]*change{}, p.examplesPerChange()
	for k, seen := range p.kinds {
		cause, other := picked(k)
		if cause == nil {
			continue
		}
		match := cause.Deciding()
		at := changeKey{cause: rulingOf(cause), reason: strings.Join(match.ReasonCodes, " "), tool: k.tool}
		if other != nil && (other.Rule != "" || strictnessOf(other) == asks) {
			at.other = rulingOf(other)
		}
		g := groups[at]
		if g == nil {
			g = &change{Change: report.Change{
				Ruling: at.cause, Other: at.other, Tool: p.tally.tools.list[k.tool], ReasonCodes: match.ReasonCodes,
			}}
			groups[at] = g
		}
		addCounts(&g.Change, report.Change{
			Calls: seen.calls, Benign: seen.benign, Harmful: seen.harmful,
			Approved: seen.presumed, Refused: seen.refused,
		})
		for _, call := range seen.earliest.Lowest(most) {
			g.examples = append(g.examples, pathsOfCall{call, match.Paths, match.Origin})
		}
		slices.SortFunc(g.examples, func(a, b pathsOfCall) int { return cmp.Compare(a.seq, b.seq) })
		g.examples = g.examples[:min(most, len(g.examples))]
	}
	return groups
}

func (g *change) firstSeq() int64 {
	if len(g.examples) == 0 { // only in a tally that is no longer exact
		return 0
	}
	return g.examples[0].seq
}

// row masks the rules too: a coding agent writes approved commands into its settings, tokens and all.
func (g *change) row(masker *mask.Masker) report.Change {
	row := g.Change
	row.Rule, row.Other.Rule = masker.Name(row.Rule), masker.Name(row.Other.Rule)
	row.Tool, row.ReasonCodes = masker.Name(row.Tool), masker.Names(row.ReasonCodes)
	for i, call := range g.examples {
		e := report.Example{Record: call.record, Paths: call.paths, Origin: masker.Name(call.origin)}
		if i == 0 {
			row.Example = e
		} else {
			row.MoreExamples = append(row.MoreExamples, e)
		}
	}
	return row
}
