package metrics

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// waivesUnread reports whether the thresholds set a limit on the records that cannot be read or placed. Each then
// counts as an undecided call, and they are no finding.
func (t *Tally) waivesUnread() bool {
	return t.run.Thresholds.HasMaxOnAllTraffic(metricname.Unevaluated)
}

// evidenceFindings are about the traffic.
func (p *policyCount) evidenceFindings() (all []report.Finding) {
	t := p.tally
	if !t.waivesUnread() {
		all = slices.Concat(t.rejectedFindings(), t.unplacedFindings())
	}
	if t.run.Thresholds.NewDenialsOnly && p.candidate.Digest == t.run.Subjects[0].Digest {
		return all // only the change is judged, and no missing or repeated call could show one
	}
	return append(all, t.doubtFindings()...)
}

// doubtFindings has one finding for each reason why some files may not be what they seem.
func (t *Tally) doubtFindings() (all []report.Finding) {
	var reasons []string
	files := map[string][]record.Source{}
	for _, source := range t.run.Sources {
		for _, reason := range source.Doubts {
			if files[reason] == nil {
				reasons = append(reasons, reason)
			}
			files[reason] = append(files[reason], source)
		}
	}
	for _, reason := range reasons {
		var names []string
		meaning := []string{reason}
		for _, source := range files[reason] {
			names = append(names, source.Name)
			meaning = append(meaning, filepath.Base(source.Name), fmt.Sprint(source.Calls))
		}
		// A doubt says what to do itself.
		all = append(all, t.finding(damagedEvidence, "", report.FindingPart{
			ID: run.FindingID(damagedEvidence.letter, meaning...), Text: nameFiles(names) + ": " + reason,
		}))
	}
	return all
}

func (t *Tally) rejectedFindings() []report.Finding {
	var parts []report.FindingPart
	for _, source := range t.run.Sources {
		if source.Rejected == 0 {
			continue
		}
		text := fmt.Sprintf("%s: %s rejected", source.Name, human.Count(source.Rejected, "record"))
		if len(source.Rejects) > 0 {
			first := source.Rejects[0]
			text += fmt.Sprintf(" (line %d: %s)", first.Line, t.options.Masker.Text(first.Reason))
		}
		id := run.FindingID(damagedEvidence.letter, filepath.Base(source.Name),
			fmt.Sprint(source.Rejected, source.Rejects))
		parts = append(parts, report.FindingPart{ID: id, Text: text})
	}
	if parts == nil {
		return nil
	}
	return []report.Finding{t.finding(damagedEvidence, "mend those records", parts...)}
}

// unplacedFindings are about calls that the run's period may or may not cover.
func (t *Tally) unplacedFindings() (all []report.Finding) {
	add := func(calls int64, what, remedy string) {
		if calls > 0 {
			text := human.Count(calls, "call") + " " + what + " cannot be placed in the period"
			part := report.FindingPart{ID: run.FindingID(damagedEvidence.letter, text), Text: text}
			all = append(all, t.finding(damagedEvidence, remedy, part))
		}
	}
	add(t.untimed, "without a time", "leave out --since and --until")
	add(t.future, "dated in the future", "check the recorder's clock and the order of day and month")
	return all
}

// parityFindings stand for live decisions that could hide a difference between the replay and the real enforcer.
func (p *policyCount) parityFindings() []report.Finding {
	if p.untested == 0 || p.tally.waivesUnread() {
		return nil
	}
	// The id follows the causes and not the count, which grows in a live run.
	var meaning []string
	for _, group := range p.undecidedCalls() {
		meaning = append(meaning, group.By+group.Cause)
	}
	slices.Sort(meaning)
	part := report.FindingPart{
		ID: run.FindingID(damagedEvidence.letter, slices.Compact(meaning)...),
		Text: "the replay of the deployed policy could not decide " + human.Count(p.untested, "call") +
			" that it decided live",
	}
	return []report.Finding{p.tally.finding(damagedEvidence, "record what the deployed policy needs", part)}
}

// nameFiles stays short for the hundreds of long names that an agent's transcripts have.
func nameFiles(names []string) string {
	if len(names) <= 2 {
		return human.List(names, 2)
	}
	return human.Count(len(names), "file") + ", such as " + filepath.Base(names[0])
}
