package metrics

import (
	"fmt"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// widened explains an upper bound that allows for denials gathering in the longest sessions, and gives it without
// that allowance. It blames the baseline only if the candidate alone does not account for the difference.
func (p *policyCount) widened(g *group, compute definition) (cause string, high float64) {
	baseline, r := p.tally.run.Subjects[0], p.reading(g)
	wide := compute(r).High
	r.own.Stateful, r.paired.Stateful = false, baseline.Stateful()
	cause, high = p.readersOfState(p.candidate), compute(r).High
	if high == wide {
		r.paired.Stateful = false
		cause, high = "the baseline's "+p.readersOfState(baseline), compute(r).High
	}
	return fmt.Sprintf("%s earlier calls, and such denials gather in the longest sessions (%s here)",
		cause, human.Count(int(g.sums[denied].LargestM), "call")), high
}

// readersOfState is the subject and verb of a sentence, as in "rule budget reads".
func (p *policyCount) readersOfState(s *run.Subject) string {
	var names []string
	for _, rule := range s.Policy.Rules() {
		if rule.Session {
			names = append(names, p.tally.options.Masker.Name(rule.ID))
		}
	}
	switch len(names) {
	case 0:
		return s.Name + " reads"
	case 1:
		return "rule " + names[0] + " reads"
	}
	return "rules " + human.List(names, 3) + " read"
}
