package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/thresholds"
)

// addControl counts an answer of a mirror's old server. It serves only the comparison of cohorts,
// so that the other metrics and the sample size are the new server's alone.
// It must follow the new server's answer to the same call.
func (t *Tally) addControl(c *decided.Call, at *place) {
	for _, modes := range t.candidates {
		for _, p := range modes {
			groups := []*group{&p.whole}
			for i, g := range p.scoped {
				if at.inScope[i] {
					groups = append(groups, g)
				}
			}
			if p.detailed {
				groups = append(groups, groupAt(&p.byTool, at.tool), groupAt(&p.byAgent, at.agent))
			}
			for _, g := range groups {
				g.addToCohort(&t.edit, c, at, t.perCall)
			}
		}
	}
}

// mirrorSteps stand in for nextSteps, since a mirror judges a server and not a policy.
var mirrorSteps = map[thresholds.Verdict][]string{
	thresholds.Go:           {"Add the JSON report to a policy's verdict with `woulddeny check --evidence FILE`."},
	thresholds.NoGo:         {"Mend the server and mirror again; the lines marked ! list the differences by tool."},
	thresholds.Inconclusive: {"Supply what the lines marked ? ask for, then mirror again."},
}
