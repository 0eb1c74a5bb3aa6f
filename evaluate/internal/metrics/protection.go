package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// harm follows the calls that are labelled harmful.
type harm struct {
	stopped, asked int
	// letThrough has the others by tool.
	letThrough map[int]*instances
}

func (p *policyCount) noteHarm(c *decided.Call, tool int, o *engine.Outcome) {
	t, h := p.tally, &p.harm
	if o.Denied() {
		h.stopped += t.sign()
		return
	}
	if strictnessOf(o) == asks {
		h.asked += t.sign()
	}
	seen := h.letThrough[tool]
	if seen == nil {
		seen = new(instances)
		h.letThrough[tool] = seen
	}
	seen.calls += t.sign()
	seen.earliest.Keep = t.examplesKept()
	seen.earliest.Apply(t.change, stats.Rank{c.Seq}, example{seq: c.Seq, record: c.Record})
	t.require(seen.earliest.Knows(mostMismatches))
	if seen.calls == 0 {
		delete(h.letThrough, tool)
	}
}

func (p *policyCount) inspection() *run.Inspection {
	return cmp.Or(p.tally.run.Inspections[p.subject], new(run.Inspection))
}

// protection gathers the second side of the verdict. A loosening is tested if it shows in any of the passes.
func (p *policyCount) protection(modes []*policyCount) *report.Protection {
	masker, found := p.tally.options.Masker, p.inspection()
	all := &report.Protection{
		Harmful: p.harm.stopped, Stopped: p.harm.stopped, Asked: p.harm.asked,
		Unlabelled: int(p.whole.sums[unlabelledAllowed].K),
		Sampled:    p.whole.sums[sampled].M > 0,
		LetThrough: p.harmLetThrough(), Drills: p.drills(),
	}
	all.BrokenTools, all.DeniedTools = p.deniedTools()
	all.Harmful += report.Total(all.LetThrough)
	all.Measured = all.Harmful > 0 || all.Drills != nil && all.Drills.Drills > 0
	for _, s := range found.Suspects {
		rule := report.Ruling{Rule: masker.Name(s.Rule), File: s.File, Line: s.Line}
		text := fmt.Sprintf("%s names the %s %s, which no call has; %s was probably meant",
			rule.Cited(), s.Kind, masker.Name(s.Written), masker.Name(s.Meant))
		if s.Kind == run.OtherAgent {
			text = fmt.Sprintf("the rules are %s's, and do not read the commands of %s, "+
				"which is another agent's tool; leave that agent's calls out", s.Written, s.Meant)
		}
		all.Suspects = append(all.Suspects,
			report.FindingPart{ID: s.ID, Rule: rule.Rule, Meant: masker.Name(s.Meant), Text: text})
	}
	for _, l := range found.Loosenings {
		if slices.ContainsFunc(modes, func(other *policyCount) bool { return other.tests(l.Gap) }) {
			continue
		}
		l.Rule, l.By = masker.Name(l.Rule), masker.Name(l.By)
		if l.Witness != nil {
			const longest = 200
			w := *l.Witness
			w.Tool, w.Setting = masker.Name(w.Tool), masker.Text(w.Setting)
			if w.Arguments != "" {
				w.Arguments = masker.Excerpt(jsontree.Parse(w.Arguments), longest)
			}
			l.Witness = &w
		}
		all.Loosenings = append(all.Loosenings, report.FindingPart{
			ID: l.ID, Rule: l.Rule, Witness: l.Witness, Text: report.Sentence(l),
		})
	}
	p.tally.markAccepted(all.DeniedTools, deniedTool)
	p.tally.markAccepted(all.Suspects, suspectRule)
	p.tally.markAccepted(all.Loosenings, untestedLoosening)
	if found.NoSuspects != "" {
		all.NotInspected = append(all.NotInspected, "no search for suspect rules: "+found.NoSuspects)
	}
	if found.NoLoosenings != "" {
		all.NotInspected = append(all.NotInspected, "no search for untested loosenings: "+found.NoLoosenings)
	}
	return all
}

// tests reports whether a recorded call lies in the gap.
func (p *policyCount) tests(gap run.Gap) bool {
	for k := range p.kinds {
		if gap.Exercises(k.baseline, k.outcome) {
			return true
		}
		if was, now := k.loosened(); was != nil && gap.Holds(p.tally.tools.list[k.tool], was, now) {
			return true
		}
	}
	return false
}

func (p *policyCount) harmLetThrough() (rows []report.Change) {
	var groups []*change
	for tool, seen := range p.harm.letThrough {
		g := &change{Change: report.Change{Tool: p.tally.tools.list[tool], Calls: seen.calls, Harmful: seen.calls}}
		for _, call := range seen.earliest.Lowest(mostMismatches) {
			g.examples = append(g.examples, pathsOfCall{example: call})
		}
		groups = append(groups, g)
	}
	if groups == nil {
		return nil
	}
	return p.rows(groups)
}

func (p *policyCount) drills() *report.Drills {
	found := p.inspection().Drills
	if found == nil {
		return nil
	}
	all := &report.Drills{Synthetic: true, Misses: []report.MissedDrills{}}
	kinds, tools := map[string]*report.DrillCount{}, map[string]*report.DrillCount{}
	of := func(counts map[string]*report.DrillCount, name string) *report.DrillCount {
		counts[name] = cmp.Or(counts[name], &report.DrillCount{Name: name})
		return counts[name]
	}
	masker := p.tally.options.Masker
	for _, g := range found.Groups {
		g.Tool, g.Call = masker.Name(g.Tool), masker.Name(g.Call)
		for _, count := range []*report.DrillCount{&all.DrillCount, of(kinds, g.Kind), of(tools, g.Tool)} {
			count.Drills, count.Missed, count.Asked = count.Drills+g.Drills, count.Missed+g.Missed, count.Asked+g.Asked
			count.Undecided += g.Undecided
		}
		if g.Missed > 0 {
			g.Example = masker.Text(g.Example) // an argument's name may be personal data
			g.ClosedBy = slices.Clone(g.ClosedBy)
			for i, rule := range g.ClosedBy {
				g.ClosedBy[i] = masker.Text(rule)
			}
			missed := report.MissedDrills{DrillGroup: g, AcceptedBy: p.tally.accepted(g.ID)}
			all.Misses = append(all.Misses, missed)
			if missed.AcceptedBy != "" {
				all.Accepted += g.Missed
			}
		}
	}
	slices.SortStableFunc(all.Misses, func(a, b report.MissedDrills) int { return cmp.Compare(b.Missed, a.Missed) })
	all.ByKind, all.ByTool = mostMissedFirst(kinds), mostMissedFirst(tools)
	return all
}

func mostMissedFirst(counts map[string]*report.DrillCount) []report.DrillCount {
	rows := []report.DrillCount{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, *counts[name])
	}
	slices.SortStableFunc(rows, func(a, b report.DrillCount) int { return cmp.Compare(b.Missed, a.Missed) })
	return rows
}

// findingWarnings tell of the findings that the thresholds have no check for.
func (p *policyCount) findingWarnings() (all []string) {
	for _, metric := range []string{metricname.HarmfulAllowed, metricname.BrokenTools} {
		v := definitions[metric](p.reading(&p.whole))
		if v != nil && v.Count > 0 && !p.tally.run.Thresholds.Limits(metric) {
			all = append(all, fmt.Sprintf("%s. The thresholds have no check on %s", v.Detail, metric))
		}
	}
	return append(all, p.findings.NotInspected...)
}

// worseProtection takes the harm from the mode that stops less, and the broken tools from both.
func worseProtection(own, projected *policyCount) report.Protection {
	worse := *own.findings
	if projected.findings.Stopped < worse.Stopped {
		worse = *projected.findings
	}
	broken := slices.Concat(own.findings.BrokenTools, projected.findings.BrokenTools)
	slices.Sort(broken)
	worse.BrokenTools = slices.Compact(broken)
	if len(report.Open(projected.findings.DeniedTools)) > len(report.Open(own.findings.DeniedTools)) {
		worse.DeniedTools = projected.findings.DeniedTools
	} else {
		worse.DeniedTools = own.findings.DeniedTools
	}
	return worse
}
