// Package metrics counts what a run's decisions amount to, and has the thresholds judge each candidate.
// It reads the calls once, session by session. docs/metrics.md defines every figure.
package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Options say what is wanted of a Tally.
type Options struct {
	Masker *mask.Masker
	// VerdictOnly leaves out the breakdowns, which take most of the time.
	VerdictOnly bool
	// CostCeiling, if set, is the cost above which a session is an anomaly.
	CostCeiling float64
	// StageBegan is set to watch a rollout. Calls made earlier are left out, however late
	// they arrive, and where the replay has no decision the proxy's own counts.
	StageBegan time.Time
}

// OptionsFor gives the options for a report.
func OptionsFor(options report.Options, masker *mask.Masker) Options {
	return Options{
		Masker: masker, VerdictOnly: options.VerdictOnly,
		CostCeiling: options.CostCeiling, StageBegan: options.StageBegan,
	}
}

// Tally adds up a run.
type Tally struct {
	run     *run.Run
	options Options
	perCall bool
	edit
	brief bool
	// acceptances are as of the last result.
	acceptances []run.Acceptance
	// counts is the run's filter, and countsAnyTime the same without its period.
	counts, countsAnyTime func(tool, agent string, at time.Time) bool
	// scopes are the checks that name tools or agents.
	scopes []scope
	// candidates has, for each, the run's mode and then ENFORCE if it can differ.
	candidates [][]*policyCount

	tools, agents names
	place         place
	meter         meter
	session       int64
	rank          uint64
	end           sessionEnd
	counted       bool
	// countedInCanary says that the open session is among the traffic's CanarySessions.
	countedInCanary bool

	// untimed and future count the calls that cannot be placed in the period.
	untimed, future int64

	stored, governed     int64
	governedInAgent      int64 // of governed, those that no MCP proxy recorded
	traffic              report.Traffic
	digest, labelsDigest uint64
	callsAt              map[int64]int
	earliest, latest     stats.Least[time.Time]
}

type scope struct {
	check   thresholds.Check
	matches func(tool, agent string, at time.Time) bool
}

// place is what all modes need to know of the current call.
type place struct {
	tool, agent int
	inScope     []bool
	traffic     shares
	spending    spending
}

// names numbers tools or agents. Past a limit they share one number, to bound memory.
type names struct {
	index map[string]int
	list  []string
	// calls counts the calls by number.
	calls []int
}

// MostNames is that limit.
const MostNames = 5000

// count gives a call's name its number.
func (n *names) count(name string, sign int) int {
	i := n.number(name)
	*grown(&n.calls, i) += sign
	return i
}

// inUse lists the names that a counted call has.
func (n *names) inUse() (used []string) {
	for i, calls := range n.calls {
		if calls > 0 {
			used = append(used, n.list[i])
		}
	}
	return used
}

func (n *names) number(name string) int {
	i, known := n.index[name]
	if known {
		return i
	}
	if len(n.list) >= MostNames {
		n.list = append(n.list[:MostNames], "(others)")
		return MostNames
	}
	name = strings.Clone(name)
	n.index[name] = len(n.list)
	n.list = append(n.list, name)
	return len(n.list) - 1
}

// NewTally starts adding up a run.
func NewTally(r *run.Run, options Options) *Tally {
	t := &Tally{
		run: r, options: options, perCall: r.Thresholds.Unit == "call",
		counts:        r.Counts(),
		countsAnyTime: run.Filter{Tools: r.Filter.Tools}.For(r.Filter.Scope()).Matcher(),
		tools:         names{index: map[string]int{}}, agents: names{index: map[string]int{}},
		callsAt: map[int64]int{}, meter: newMeter(),
	}
	t.equalSessions = r.Thresholds.EqualSessions
	for _, check := range r.Thresholds.Checks {
		if filter := (run.Filter{Tools: check.Tools, Agents: check.Agents}); filter.Any() && t.scopeOf(check) < 0 {
			t.scopes = append(t.scopes, scope{check, filter.Matcher()})
		}
	}
	t.place.inScope = make([]bool, len(t.scopes))
	modesDiffer := func(s *run.Subject) bool { return s.Policy.Needs().ModesDiffer() }
	for i, subject := range r.Subjects {
		if subject.Role != run.Candidate {
			continue
		}
		modes := []*policyCount{t.newPolicyCount(i, r.Mode)}
		if r.Mode == toolcall.Monitor && (modesDiffer(subject) || modesDiffer(r.Subjects[0])) {
			modes = append(modes, t.newPolicyCount(i, toolcall.Enforce))
		}
		t.candidates = append(t.candidates, modes)
	}
	return t
}

func (t *Tally) scopeOf(check thresholds.Check) int {
	return slices.IndexFunc(t.scopes, func(s scope) bool {
		return slices.Equal(s.check.Tools, check.Tools) && slices.Equal(s.check.Agents, check.Agents)
	})
}

// Add counts a call. The calls of a session must come together and in order.
func (t *Tally) Add(c *decided.Call) {
	t.stored += int64(t.sign())
	if c.Session != t.session {
		t.endSession()
		t.session = c.Session
	}
	t.rank++
	t.digest += uint64(t.sign()) * mix(uint64(c.Record)+t.rank)
	if c.Success != nil {
		t.end.success = c.Success
	}
	if c.Handoff != nil && (t.end.handoff == nil || *c.Handoff) {
		t.end.handoff = c.Handoff
	}
	if !c.Time.IsZero() && c.Time.Before(t.options.StageBegan) {
		return
	}
	if !t.counts(c.Tool, c.Agent, c.Time) {
		t.leaveOut(c)
		return
	}
	at := &t.place
	at.tool, at.agent = t.tools.count(c.Tool, t.sign()), t.agents.count(c.Agent, t.sign())
	at.traffic = at.traffic[:0]
	at.traffic.addTraffic(c)
	at.spending = t.meter.read(c, t.run.Prices, t.sign())
	for i, s := range t.scopes {
		at.inScope[i] = s.matches(c.Tool, c.Agent, c.Time)
	}
	if t.run.Mirror && c.Live != nil && c.Live.Cohort == toolcall.Control {
		t.addControl(c, at)
		return
	}
	t.describe(c)
	for _, modes := range t.candidates {
		for _, p := range modes {
			p.add(c, at)
		}
	}
}

// leaveOut notes a call that is not counted, if that is only for want of a time that can be believed.
func (t *Tally) leaveOut(c *decided.Call) {
	switch {
	case !t.countsAnyTime(c.Tool, c.Agent, c.Time):
	case c.Time.IsZero():
		t.untimed += int64(t.sign())
	case t.run.InFuture(c.Time):
		t.future += int64(t.sign())
	}
}

func (t *Tally) describe(c *decided.Call) {
	traffic, sign := &t.traffic, int64(t.sign())
	traffic.Calls += sign
	if !t.counted {
		traffic.Sessions += sign
		t.counted = true
	}
	if !c.HasSession {
		traffic.WithoutSession += sign
	}
	if c.Live != nil && c.Live.Action != "" {
		t.governed += sign
		if c.Protocol == nil {
			t.governedInAgent += sign
		}
	}
	if t.inCanary(c.Live) {
		traffic.Canary += sign
		if !t.countedInCanary {
			traffic.CanarySessions += sign
			t.countedInCanary = true
		}
	}
	if c.Label == decided.Benign || c.Label == decided.Harmful {
		traffic.Labelled += sign
		t.labelsDigest += uint64(sign) * mix(uint64(c.Key)+uint64(c.Label.Mid))
	}
	if c.Time.IsZero() {
		return
	}
	countIn(t.callsAt, minuteOf(c.Time), t.sign())
	seconds, nanos := c.Time.Unix(), int64(c.Time.Nanosecond())
	t.earliest.Apply(t.change, stats.Rank{seconds, nanos}, c.Time)
	t.latest.Apply(t.change, stats.Rank{-seconds, -nanos}, c.Time)
	t.require(t.earliest.Knows(1) && t.latest.Knows(1))
}

// inCanary reports whether a mirror's new server answered a call, or a canary enforced a candidate on it.
func (t *Tally) inCanary(live *toolcall.Live) bool {
	if live == nil || live.Cohort != toolcall.Canary {
		return false
	}
	return t.run.Mirror || live.Mode == toolcall.Enforce && t.run.Judges(live.PolicyDigest)
}

func (t *Tally) endSession() {
	if t.counted {
		for _, modes := range t.candidates {
			for _, p := range modes {
				p.endSession(t.end)
			}
		}
	}
	t.meter.endSession()
	t.end, t.rank, t.counted, t.countedInCanary = sessionEnd{}, 0, false, false
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

// mix is SplitMix64's finaliser. Summing it gives a digest that does not depend on the order of sessions.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
