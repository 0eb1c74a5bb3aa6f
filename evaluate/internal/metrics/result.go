package metrics

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/version"
	"github.com/woulddeny/woulddeny/thresholds"
)

// Result is the standing verdict on the calls added. Its examples still need FillExamples.
func (t *Tally) Result(remarks run.Remarks) *report.Result {
	t.acceptances = remarks.Acceptances
	t.endSession()
	t.completeTraffic()
	r, baseline := t.run, t.run.Subjects[0]
	result := &report.Result{
		Schema:           report.Schema,
		Run:              r.ID,
		Created:          r.Created,
		Judged:           cmp.Or(r.Looked, r.Created),
		Version:          version.String(),
		Command:          r.Command,
		Mode:             strings.ToLower(string(r.Mode)),
		Live:             r.Live,
		Stale:            r.Stale != "",
		Arrived:          r.Arrived,
		Position:         r.Position,
		Revealed:         t.options.Masker == nil,
		WithoutPayloads:  r.WithoutPayloads,
		Filter:           r.Filter,
		Traffic:          t.traffic,
		Baseline:         describeBaseline(baseline),
		Thresholds:       *r.Thresholds,
		ThresholdsDigest: digestOf(*r.Thresholds),
		Evidence:         r.Evidence,
	}
	for _, modes := range t.candidates {
		result.Candidates = append(result.Candidates, t.candidate(modes))
	}
	result.Warnings = slices.Concat(t.warnings(result.Candidates), t.unpricedWarnings(), t.turnlessWarnings())
	return report.Standing(result, r.WhyNoGo(), remarks.Rollbacks)
}

// Brief is Result without the breakdowns.
func (t *Tally) Brief(remarks run.Remarks) *report.Result {
	t.brief = true
	defer func() { t.brief = false }()
	return t.Result(remarks)
}

func describeBaseline(s *run.Subject) report.Baseline {
	return report.Baseline{Name: s.Name, Digest: s.Digest, Implied: s.Implied, Language: s.Language()}
}

// completeTraffic adds what the run knows of its traffic to what the calls have shown.
func (t *Tally) completeTraffic() {
	r, traffic := t.run, &t.traffic
	traffic.From, traffic.To = t.earliest.First(), t.latest.First()
	traffic.Rejected, traffic.Dropped, traffic.Ungoverned = 0, 0, 0
	for _, source := range r.Sources {
		traffic.Rejected += source.Rejected
		traffic.Dropped += source.Dropped
	}
	traffic.Sources, traffic.Read, traffic.Stored = r.Sources, r.Read, t.stored
	if r.Live {
		traffic.Read = t.stored + r.Undecided
	}
	if t.governed > 0 {
		traffic.Ungoverned = traffic.Calls - t.governed
	}
	traffic.Agents = nil
	for _, name := range slices.Sorted(slices.Values(t.agents.inUse())) {
		agent := report.Agent{Name: t.options.Masker.Name(name), Key: report.AgentKey(name)}
		traffic.Agents = append(traffic.Agents, agent)
	}
	traffic.Digest, traffic.LabelsDigest = fmt.Sprintf("%016x", t.digest), fmt.Sprintf("%016x", t.labelsDigest)
}

// digestOf follows the thresholds' meaning, not their name.
func digestOf(limits thresholds.Thresholds) string {
	limits.Name = ""
	meaning, _ := json.Marshal(limits) // plain strings and finite numbers
	return fmt.Sprintf("%.8x", sha256.Sum256(meaning))
}

// Checks applies only the checks, for each candidate in the run's mode. More sessions may be added afterwards.
func (t *Tally) Checks() (all [][]thresholds.Result) {
	t.endSession()
	for _, modes := range t.candidates {
		measure := func(check thresholds.Check) *thresholds.Value {
			v := modes[0].measure(check)
			if v != nil {
				v.WithMore, v.Widened, v.IfDecided = nil, nil, nil // the advice is costly, and nobody reads it here
			}
			return v
		}
		judgement := t.run.Thresholds.Judge(thresholds.Evidence{Measure: measure})
		watch(modes[:1], &judgement)
		all = append(all, judgement.Checks)
	}
	return all
}

func (p *policyCount) reading(g *group) reading {
	t, baseline := p.tally, p.tally.run.Subjects[0]
	method := stats.Method{Confidence: t.run.Thresholds.Confidence, Sequential: t.run.Live}
	r := reading{group: g, method: method, own: method, paired: method, costCeiling: t.options.CostCeiling}
	r.listPrompts, r.habits = p.concernsPrompts(), p.habits()
	r.own.Stateful = p.candidate.Stateful()
	r.paired.Stateful = p.candidate.Stateful() || baseline.Stateful()
	r.mayWait, r.baselineMayWait = mayWait(p.candidate, p.mode), mayWait(baseline, p.mode)
	if !p.baselineTimed || baseline.Clock == p.candidate.Clock {
		r.clock = p.candidate.Clock
	}
	if g == &p.whole && !t.run.Mirror {
		r.findings = p.findings
		if drills := p.inspection().Drills; drills != nil {
			r.drills = drills.Misses(func(g run.DrillGroup) bool { return t.accepted(g.ID) == "" })
			r.drillsCapped = drills.Capped
		}
	}
	// A rejected record has no tool or agent, so it counts against every check.
	// So does a call that the period may or may not cover.
	if g == &p.whole || slices.Contains(p.scoped, g) {
		r.rejected = float64(t.traffic.Rejected + t.untimed + t.future)
		if t.waivesUnread() {
			r.waived = r.rejected
		}
		r.lost = float64(t.traffic.Dropped + max(0, t.traffic.Read-t.traffic.Stored))
	}
	return r
}

// groupOf takes what scopeOf gives.
func (p *policyCount) groupOf(scope int) *group {
	if scope < 0 {
		return &p.whole
	}
	return p.scoped[scope]
}

func (p *policyCount) measure(check thresholds.Check) *thresholds.Value {
	g := p.groupOf(p.tally.scopeOf(check))
	compute := definitions[check.Metric]
	if compute == nil {
		return nil
	}
	v := compute(p.reading(g))
	if v != nil && (p.candidate.Stateful() || p.tally.run.Subjects[0].Stateful()) {
		v.Widened = func() (string, float64) { return p.widened(g, compute) }
	}
	return v
}

// candidate is one candidate's part of the result. Its first policyCount is in the run's mode.
func (t *Tally) candidate(modes []*policyCount) report.Candidate {
	for _, each := range modes {
		each.findings = each.protection(modes)
	}
	p, last := modes[0], modes[len(modes)-1]
	evidence := thresholds.Evidence{
		Measure: p.measure, Samples: int(p.whole.sums[denied].Sessions),
		Blockers: slices.Concat(t.blockers(p.candidate), last.promptBlockers(), p.fittedBlockers()),
	}
	c := report.Candidate{
		Name: p.candidate.Name, Digest: p.candidate.Digest, File: p.candidate.File, Clock: p.candidate.Clock,
		Language: p.candidate.Language(), Home: t.homeOf(p.candidate),
		Side: p.side(), Metrics: p.reading(&p.whole).all(),
	}
	if len(modes) > 1 && p.candidate.Clock == run.ExternalClock {
		evidence.Projected = modes[1].measure // its times differ, even where its decisions do not
	}
	if len(modes) > 1 && modes[1].differsFrom(p) {
		projected := modes[1]
		evidence.Projected, c.Enforce = projected.measure, new(projected.side())
		c.EnforceMetrics = projected.reading(&projected.whole).all()
	}
	c.Judgement = t.run.Thresholds.Judge(evidence)
	c.Watch = watch(modes, &c.Judgement)
	for _, e := range t.run.Evidence {
		c.Verdict = thresholds.Worst(c.Verdict, e.Verdict)
	}
	c.Warnings = p.warnings(last, c.Judgement)
	if !t.run.Mirror {
		c.Protection = worseProtection(p, last)
	}
	c.Undecided = p.undecidedCalls()
	if projected := last.undecidedCalls(); report.CountUndecided(projected) > report.CountUndecided(c.Undecided) {
		c.Undecided = projected
	}
	c.Findings = p.allFindings(c.Protection, c.Checks)
	if slices.ContainsFunc(c.Findings, report.Finding.IsOpen) {
		c.Verdict = thresholds.Worst(c.Verdict, thresholds.Inconclusive)
	}
	if !t.run.Mirror {
		c.SetHeadline(t.traffic.Calls, t.run.Thresholds.NewDenialsOnly)
	}
	c.Next = nextSteps(&c, t.run)
	if t.run.Mirror {
		c.Next = mirrorSteps[c.Verdict]
	}
	c.PolicyChanges = policyChanges(t.run.Subjects[0], p.candidate, t.options.Masker)
	for _, m := range p.mismatches.Lowest(mostMismatches) {
		c.Mismatches = append(c.Mismatches, report.Mismatch{
			Example: report.Example{Record: m.record}, Replayed: describe(m.replayed.Live("")),
		})
	}
	if p.detailed && !t.brief {
		p.addDetails(&c)
	}
	return c
}

// addDetails fills in what a verdict alone does not need.
func (p *policyCount) addDetails(c *report.Candidate) {
	if !p.habits().inTokens {
		c.CostCeiling = p.whole.costs.dollars.ceiling()
	}
	byRule := map[string]*group{}
	for id, r := range p.byRule {
		if r.calls > 0 {
			byRule[id] = r.within(&p.whole)
		}
	}
	c.ByRule = p.breakdown(byRule)
	c.ByTool = p.breakdown(named(p.tally.tools, p.byTool))
	c.ByAgent = p.breakdown(named(p.tally.agents, p.byAgent))
	c.Coverage, c.ChangedSessions, c.Partings = p.coverage(), p.partings.sessions, p.earliestPartings()
	c.Timeline, c.Fleet = p.timeline(), p.fleet.tables(p.tally.options.Masker)
	c.Latency, c.BaselineLatency = histogram(&p.whole.latency), histogram(&p.whole.baselineLatency)
}

func (p *policyCount) differsFrom(other *policyCount) bool {
	return p.whole.sums != other.whole.sums || p.whole.ledger.held.value != other.whole.ledger.held.value ||
		!slices.Equal(p.findings.BrokenTools, other.findings.BrokenTools) ||
		!maps.EqualFunc(p.kinds, other.kinds, (*instances).equal)
}

func named(n names, groups []*group) map[string]*group {
	all := map[string]*group{}
	for i, g := range groups {
		if g != nil && g.calls > 0 {
			all[cmp.Or(n.list[i], report.NoName)] = g
		}
	}
	return all
}

// breakdown gives the metrics of the groups with the most denials, then the most prompts, then the most calls.
func (p *policyCount) breakdown(groups map[string]*group) (rows []report.Slice) {
	order := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		x, y := groups[a].sums[denied], groups[b].sums[denied]
		byPrompts := cmp.Compare(groups[b].sums[asked].K, groups[a].sums[asked].K)
		return cmp.Or(cmp.Compare(y.K, x.K), byPrompts, cmp.Compare(y.M, x.M), cmp.Compare(a, b))
	})
	for _, name := range order[:min(report.MostSlices, len(order))] {
		metrics := p.reading(groups[name]).all()
		rows = append(rows, report.Slice{Name: p.tally.options.Masker.Name(name), Metrics: metrics})
	}
	return rows
}
