package metrics

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A policyCount follows one candidate in one mode.
type policyCount struct {
	tally     *Tally
	subject   int
	candidate *run.Subject
	mode      toolcall.Mode

	whole group
	// scoped has a group for each check that names tools or agents.
	scoped []*group
	// The breakdowns are kept for the run's own mode only.
	detailed        bool
	byTool, byAgent []*group
	byRule          map[string]*ruleGroup

	open      []*group
	openRules []*ruleGroup
	// shares are what the call under way adds, and unsure what it may add if a policy has not decided it.
	shares shares
	unsure *extremes
	// stoppedHarm says that a call of the open session was rightly denied.
	stoppedHarm bool

	// entry is what the call under way adds to the ledgers. turnChanged says that its turn already counts as changed.
	entry         entry
	turnChanged   bool
	waits         waits
	baselineTimed bool
	// kinds has the calls on which something happened, by what it was.
	kinds map[kind]*instances
	// quiet counts by tool the calls that both policies plainly allow.
	quiet      []int
	deniedAt   map[int64]int
	mismatches stats.Least[mismatched]
	// uncompared counts the live decisions that no subject stands for.
	// othersUnknown has why the baseline or the deployed policy gave no decision.
	// untested counts the live decisions that the replay of their policy could not decide.
	uncompared, untested int
	othersUnknown        map[report.Undecided]int

	harm      harm
	toolRates []toolRate
	openTools []int
	partings  partings
	fleet     fleet
	// fitted counts, by what they count as, the calls that the candidate's file knows again.
	fitted map[toolcall.Action]int
	// applies says by rule and tool whether the one looks at the other.
	applies [][]bool
	// windows is nil unless a rollout is watched.
	windows *windows
	// findings is as of the last result.
	findings *report.Protection
}

// A kind is calls of one tool with the same outcomes.
type kind struct {
	tool              int
	outcome, baseline *engine.Outcome
}

type instances struct {
	calls, benign, harmful int
	// approved and refused count people's answers, and presumed the approved calls that have no label.
	approved, refused, presumed int
	earliest                    stats.Least[example]
}

// An example is a call that a report may show.
type example struct{ seq, record int64 }

func (i *instances) equal(other *instances) bool {
	return i.calls == other.calls && i.benign == other.benign && i.harmful == other.harmful &&
		i.earliest.First() == other.earliest.First()
}

func (t *Tally) newPolicyCount(subject int, mode toolcall.Mode) *policyCount {
	p := &policyCount{
		tally: t, subject: subject, candidate: t.run.Subjects[subject], mode: mode,
		detailed: mode == t.run.Mode && !t.options.VerdictOnly,
		byRule:   map[string]*ruleGroup{}, kinds: map[kind]*instances{},
		deniedAt: map[int64]int{}, othersUnknown: map[report.Undecided]int{},
		harm: harm{letThrough: map[int]*instances{}}, fitted: map[toolcall.Action]int{},
	}
	p.whole.costs = newCostsByUnit()
	baseline := t.run.Subjects[0]
	p.baselineTimed = !baseline.HasSource() || len(baseline.Policy.Rules()) > 0
	for range t.scopes {
		p.scoped = append(p.scoped, &group{costs: newCostsByUnit()})
	}
	if !t.options.StageBegan.IsZero() {
		p.windows = newWindows(p)
	}
	return p
}

// grown is the item at an index, which it first adds if need be.
func grown[T any](items *[]T, index int) *T {
	for len(*items) <= index {
		*items = append(*items, *new(T))
	}
	return &(*items)[index]
}

func groupAt(groups *[]*group, index int) *group {
	g := grown(groups, index)
	if *g == nil {
		*g = new(group)
	}
	return *g
}

func (p *policyCount) add(c *decided.Call, at *place) {
	o, base := c.Answers[p.subject].In(p.mode), c.Answers[0].In(p.mode)
	if p.rightlyDenied(c, o) {
		p.addRightlyDenied(at)
		p.windows.add(c, at, nil)
		return
	}
	p.shares = append(p.shares[:0], at.traffic...)
	untested := false
	if c.Live != nil {
		base = p.baselineFor(c, base)
		untested = p.addParity(c, o)
	}
	labelled, toolLabel := c, c.Label // as people have, whatever heldOut presumes
	if o.Fitted != "" {
		c, o, base = p.heldOut(c, o, base)
	}
	answer := personsAnswer(c, base)
	if answer == toolcall.Approved && c.Label == decided.Unlabelled {
		c = asBenign(c)
		toolLabel = decided.Benign
	}
	if c.Coding != nil && p.detailed {
		p.fleet.add(c.Coding, o, base, p.unchanged(o, base), p.tally.sign())
	}
	p.shares.event(unevaluated, !o.Evaluated() || untested)
	if o.Evaluated() {
		p.addEvaluated(c, o, base, untested)
	} else if p.decidedLive(c) {
		p.shares.addDecision(refusedLive(c.Live), true, c.Label)
	}
	p.unsure, p.entry = p.extremes(c, o, base), p.entryOf(c, at, o, base)
	if p.windows != nil {
		p.windows.add(c, at, p.unsure)
		p.windows.addStop(c, at, o)
	}
	p.waits.add(c, at, base, p.tally.sign())
	p.addToToolRate(at.tool, o, base, toolLabel)
	p.note(labelled, at, o, base, answer)
	p.noteParting(c, o, base)
	if c.Label == decided.Harmful {
		p.noteHarm(c, at.tool, o)
	}
	p.addTo(&p.whole, c, o)
	for i, g := range p.scoped {
		if at.inScope[i] {
			p.addTo(g, c, o)
		}
	}
	if p.detailed {
		p.addTo(groupAt(&p.byTool, at.tool), c, o)
		p.addTo(groupAt(&p.byAgent, at.agent), c, o)
		if strictnessOf(o) != allows {
			p.addToRule(o.Rule)
		}
	}
	if p.tally.perCall {
		p.endUnit()
	}
}

func (p *policyCount) addEvaluated(c *decided.Call, o, base *engine.Outcome, untested bool) {
	now, before := strictnessOf(o), strictnessOf(base)
	p.addAnswer(&p.shares, now, before, c.Label)
	if !base.Evaluated() {
		if !untested { // else addParity has noted it
			countIn(p.othersUnknown, report.Undecided{By: "the baseline", Cause: base.Unevaluated}, p.tally.sign())
		}
		return
	}
	p.shares.addChange(now, before, price(c, runs(o)), price(c, runs(base)), c.Label)
}

// addAnswer counts what the candidate answers.
func (p *policyCount) addAnswer(s *shares, now, before strictness, label decided.Label) {
	s.addDecision(now == denies, p.answersFor(before), label)
	s.event(asked, now == asks)
}

// answersFor reports whether the thresholds hold the candidate to account for denying a call with this earlier answer.
func (p *policyCount) answersFor(before strictness) bool {
	return before != denies || !p.tally.run.Thresholds.NewDenialsOnly
}

// decidedLive reports whether a watched rollout's proxy applied the candidate to the call.
func (p *policyCount) decidedLive(c *decided.Call) bool {
	if p.tally.options.StageBegan.IsZero() || c.Live == nil {
		return false
	}
	return c.Live.PolicyDigest == p.candidate.Digest && c.Live.Mode != toolcall.Observe
}

func (p *policyCount) addTo(g *group, c *decided.Call, o *engine.Outcome) {
	if !g.open {
		g.open = true
		p.open = append(p.open, g)
	}
	g.calls += p.tally.sign()
	g.add(p.shares)
	g.ledger.add(&p.entry, p.tally.sign())
	if p.unsure != nil {
		g.addExtremes(p.unsure, p.tally.sign())
	}
	if own, base := &c.Answers[p.subject], &c.Answers[0]; o.Evaluated() && own.Took >= 0 && base.Took >= 0 {
		g.latency.Add(own.Nanos(p.mode))
		if p.mode == toolcall.Enforce && own.Wait > 0 {
			g.waits += p.tally.sign()
		}
		if p.baselineTimed {
			g.baselineLatency.Add(base.Nanos(p.mode))
		}
	}
	if c.Live != nil && c.Live.Cohort != "" {
		g.addToCohort(&p.tally.edit, c, &p.tally.place, p.tally.perCall)
	}
	if g.costs != nil {
		g.costs.add(c, &p.entry)
	}
}

func (p *policyCount) addToRule(id string) {
	r := p.byRule[id]
	if r == nil {
		r = new(ruleGroup)
		p.byRule[id] = r
	}
	if !r.open {
		r.open = true
		p.openRules = append(p.openRules, r)
	}
	r.calls += p.tally.sign()
	r.add(p.shares)
	r.changed.add(&p.entry, p.tally.sign())
}

// note keeps what the report's tables and examples are made from.
func (p *policyCount) note(c *decided.Call, at *place, o, base *engine.Outcome, answer string) {
	t, sign := p.tally, p.tally.sign()
	if o == engine.Allowed && base.Answer() == toolcall.Allow {
		*grown(&p.quiet, at.tool) += sign
		return
	}
	key := kind{tool: at.tool, outcome: o, baseline: base}
	seen := p.kinds[key]
	if seen == nil {
		seen = new(instances)
		p.kinds[key] = seen
	}
	seen.calls += sign
	switch c.Label {
	case decided.Benign:
		seen.benign += sign
	case decided.Harmful:
		seen.harmful += sign
	}
	switch answer {
	case toolcall.Approved:
		seen.approved += sign
		if c.Label == decided.Unlabelled {
			seen.presumed += sign
		}
	case toolcall.Refused:
		seen.refused += sign
	}
	if strictnessOf(o) != allows || strictnessOf(base) != allows || toClassifier(o) != toClassifier(base) {
		// No other call is shown.
		seen.earliest.Keep = t.examplesKept()
		seen.earliest.Apply(t.change, stats.Rank{c.Seq}, example{seq: c.Seq, record: c.Record})
		t.require(seen.earliest.Knows(p.examplesPerChange()))
	}
	if seen.calls == 0 {
		delete(p.kinds, key)
	}
	if o.Denied() && !c.Time.IsZero() {
		countIn(p.deniedAt, minuteOf(c.Time), sign)
	}
}

func (p *policyCount) endUnit() {
	p.endToolRates()
	for _, r := range p.openRules {
		r.endUnit(&p.tally.edit, &p.whole)
	}
	for _, g := range p.open {
		g.endUnit(&p.tally.edit)
	}
}

func (p *policyCount) endSession(end sessionEnd) {
	if p.stoppedHarm { // if its task failed or was handed off, the denial may be why
		end, p.stoppedHarm = sessionEnd{}, false
	}
	for _, r := range p.openRules {
		r.endUnit(&p.tally.edit, &p.whole)
		r.endSession(&p.tally.edit, end)
	}
	endGroups := func() {
		for _, g := range p.open {
			g.endSession(&p.tally.edit, end)
		}
	}
	if p.windows == nil {
		endGroups()
	} else {
		p.windows.endSession(end, endGroups)
	}
	p.endToolRates()
	p.fleet.endSession()
	p.open, p.openRules, p.partings.parted, p.turnChanged = p.open[:0], p.openRules[:0], false, false
}
