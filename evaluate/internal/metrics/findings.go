package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// A findingKind is one sort of thing that no bound can allow for.
type findingKind struct {
	letter, title, remedy string
	// metric is set if the kind holds a verdict up through the check on that metric, and so only if there is one.
	metric string
}

var (
	suspectRule       = findingKind{"s", "Suspect rules", "mend the rule", metricname.SuspectRules}
	untestedLoosening = findingKind{"l", "Untested loosenings", "undo the change", metricname.UntestedLoosenings}
	deniedTool        = findingKind{
		"t", "Tools denied as a whole", "label those calls (`woulddeny review`), mend the rule", metricname.BrokenTools,
	}
	damagedEvidence = findingKind{letter: "e", title: "Damaged or doubtful evidence"}
	notModelled     = findingKind{letter: "m", title: "What the replay cannot show"}
)

// of makes one finding of some parts. Its id is theirs together.
func (k findingKind) of(parts []report.FindingPart) report.Finding {
	f := report.Finding{ID: parts[0].ID, Kind: k.title, Remedy: k.remedy, Metric: k.metric, Parts: parts}
	if len(parts) > 1 {
		var ids []string
		for _, part := range parts {
			ids = append(ids, part.ID)
		}
		slices.Sort(ids)
		f.ID = run.FindingID(k.letter, ids...)
	}
	if report.Open(parts) == nil {
		f.AcceptedBy = parts[0].AcceptedBy
	}
	return f
}

// markAccepted notes who has accepted each part, by its own id or by that of the whole finding.
func (t *Tally) markAccepted(parts []report.FindingPart, kind findingKind) {
	if len(parts) == 0 {
		return
	}
	whole := t.accepted(kind.of(parts).ID)
	for i := range parts {
		parts[i].AcceptedBy = cmp.Or(t.accepted(parts[i].ID), whole)
	}
}

// accepted says who or what has accepted an id, or is empty.
func (t *Tally) accepted(id string) string {
	if slices.ContainsFunc(t.run.Thresholds.Accept, spells(id)) {
		return report.ByOptions
	}
	for _, a := range t.acceptances {
		if a.ID == id {
			return a.Who + ": " + t.options.Masker.Text(a.Why)
		}
	}
	return ""
}

func spells(id string) func(given string) bool {
	return func(given string) bool { return strings.EqualFold(strings.TrimSpace(given), id) }
}

// finding makes a finding with a remedy of its own, of parts that nothing has marked yet.
func (t *Tally) finding(kind findingKind, remedy string, parts ...report.FindingPart) report.Finding {
	kind.remedy = remedy
	t.markAccepted(parts, kind)
	return kind.of(parts)
}

// allFindings lists a candidate's findings, the open ones first. Checks are the candidate's, already judged.
func (p *policyCount) allFindings(protection report.Protection, checks []thresholds.Result) []report.Finding {
	all := slices.Concat(p.evidenceFindings(), p.parityFindings(), p.engineFindings(), p.refusalFindings())
	add := func(kind findingKind, parts []report.FindingPart) {
		if len(parts) == 0 {
			return
		}
		f := kind.of(parts)
		holdsUp := func(r thresholds.Result) bool { return r.Metric == kind.metric && r.Status.HoldsUp() }
		if !slices.ContainsFunc(checks, holdsUp) {
			f.AcceptedBy = cmp.Or(f.AcceptedBy, report.ByLimits)
		}
		all = append(all, f)
	}
	add(deniedTool, protection.DeniedTools)
	add(suspectRule, protection.Suspects)
	add(untestedLoosening, protection.Loosenings)
	slices.SortStableFunc(all, func(a, b report.Finding) int { return cmp.Compare(one(b.IsOpen()), one(a.IsOpen())) })
	return all
}

// engineFindings has one finding for each remedy that the candidate's engine names.
func (p *policyCount) engineFindings() (all []report.Finding) {
	byRemedy := map[string][]report.FindingPart{}
	for _, doubt := range p.inspection().Doubts {
		part := report.FindingPart{ID: doubt.ID, Text: p.tally.options.Masker.Text(doubt.Text)}
		byRemedy[doubt.Remedy] = append(byRemedy[doubt.Remedy], part)
	}
	for _, remedy := range slices.Sorted(maps.Keys(byRemedy)) {
		all = append(all, p.tally.finding(notModelled, remedy, byRemedy[remedy]...))
	}
	return all
}

// idleAccepts warns of accepted ids that name nothing, as when the rule has changed since.
func (t *Tally) idleAccepts(candidates []report.Candidate) []string {
	idle := slices.Clone(t.run.Thresholds.Accept)
	known := func(id string) { idle = slices.DeleteFunc(idle, spells(id)) }
	for _, c := range candidates {
		for _, f := range c.Findings {
			known(f.ID)
			for _, part := range f.Parts {
				known(part.ID)
			}
		}
	}
	for _, found := range t.run.Inspections {
		for _, g := range cmp.Or(found.Drills, new(run.Drills)).Groups {
			known(g.ID)
		}
		for _, l := range found.Loosenings { // also those that a call has come to test
			known(l.ID)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	return []string{"no finding has the accepted id " + human.List(idle, 5)}
}
