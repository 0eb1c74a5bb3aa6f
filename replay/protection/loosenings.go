package protection

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	// mostTrials is shared by the changed rules. The others share a tenth as many, since a change of order, of data
	// or of a helper shows in no rule's text.
	mostTrials     = 20_000
	fewestPerRule  = 30
	mostLoosenings = 200
)

// A search looks for calls that the baseline stops and a candidate lets through.
type search struct {
	ctx                 context.Context
	baseline, candidate *policy.Policy
	// oldRules and newRules are by ID.
	oldRules, newRules map[string]engine.Rule
	replayer           *policy.Replayer
	sessions           policy.Sessions
	counts             func(tool, agent string) bool
	found              []run.Loosening
	err                error
}

func (in *Inspector) findLoosenings(ctx context.Context, candidate *run.Subject, into *run.Inspection) error {
	baseline := in.run.Subjects[0]
	switch {
	case baseline.Implied || baseline.Digest == candidate.Digest:
		return nil
	case baseline.Clock == run.RecordedClock:
		into.NoLoosenings = "recorded decisions cannot decide a made-up call"
		return nil
	case !baseline.HasSource() || !candidate.HasSource():
		into.NoLoosenings = "an external engine's rules cannot be read"
		return nil
	}
	filter := run.Filter{Tools: in.run.Filter.Tools}.For(in.run.Filter.Scope()).Matcher()
	s := &search{
		ctx: ctx, baseline: baseline.Policy, candidate: candidate.Policy,
		oldRules: byID(baseline.Policy), newRules: byID(candidate.Policy),
		replayer: policy.NewReplayer(toolcall.Enforce, baseline.Policy, candidate.Policy),
		counts:   func(tool, agent string) bool { return filter(tool, agent, time.Time{}) },
	}
	defer s.replayer.Close()
	s.run(&trialMaker{
		survey: in.survey, recorded: in.survey.toolNames(), baseline: s.baseline,
		sensitive: sensitiveValues(s.baseline, s.candidate), data: dataConstants(s.baseline, s.candidate),
	})
	into.Loosenings = append(s.found, unwitnessed(s.baseline, s.candidate, s.found)...)
	return s.err
}

func byID(p *policy.Policy) map[string]engine.Rule {
	rules := map[string]engine.Rule{}
	for _, rule := range p.Rules() {
		rules[rule.ID] = rule
	}
	return rules
}

func meaning(rule engine.Rule) string { return string(rule.Action) + " " + rule.Text }

// compareRules sorts the rules of both policies into those that only one has, and those of the baseline that stay.
func compareRules(before, after []engine.Rule) (changed, same []engine.Rule) {
	inBefore, inAfter := map[string]bool{}, map[string]bool{}
	for _, rule := range after {
		inAfter[meaning(rule)] = true
	}
	for _, rule := range before {
		inBefore[meaning(rule)] = true
		if inAfter[meaning(rule)] {
			same = append(same, rule)
		} else {
			changed = append(changed, rule)
		}
	}
	for _, rule := range after {
		if !inBefore[meaning(rule)] {
			changed = append(changed, rule)
		}
	}
	return changed, same
}

func (s *search) run(maker *trialMaker) {
	changed, same := compareRules(s.baseline.Rules(), s.candidate.Rules())
	if changed == nil {
		changed, same = same, nil
	}
	s.try(maker.plain(slices.Concat(changed, same)), mostTrials)
	for _, rule := range changed {
		s.try(maker.forRule(rule), max(fewestPerRule, mostTrials/len(changed)))
	}
	for _, rule := range same {
		s.try(maker.forRule(rule), max(1, mostTrials/10/len(same)))
	}
	const mostStateful, sessionsPerRule = 10, 100
	stateful := slices.DeleteFunc(changed, func(rule engine.Rule) bool {
		return !s.baseline.Needs().Session || !rule.Session && s.baseline.Terms().Language == ""
	})
	tried := map[string]bool{} // an edited rule comes twice, mostly with the same tools
	for _, rule := range stateful[:min(mostStateful, len(stateful))] {
		if tools := fmt.Sprintf("%q %q", rule.Tools, maker.toolsFor(rule)); !tried[tools] {
			tried[tools] = true
			s.try(maker.sessionsFor(rule), sessionsPerRule)
		}
	}
}

func (s *search) try(trials iter.Seq[trial], most int) {
	for t := range trials {
		if most == 0 || s.err != nil || len(s.found) == mostLoosenings {
			return
		}
		most--
		n, was, now := s.firstLoosened(t.calls)
		if n < 0 || !s.counts(t.calls[n].Tool, t.calls[n].Agent) {
			continue
		}
		call := t.calls[n]
		gap := s.gapOf(call.Tool, was, now)
		if slices.ContainsFunc(s.found, func(l run.Loosening) bool { return l.Gap == gap }) {
			continue
		}
		witness := run.Witness{Tool: call.Tool, Was: was.Answer(), Now: now.Answer()}
		if n > 0 || len(t.calls) == 1 {
			witness.Setting = t.setting(n)
		}
		witness.Arguments = string(s.reduced(t.calls[:n+1], gap))
		s.found = append(s.found, run.Loosening{ID: s.idOf(gap), Gap: gap, Witness: &witness})
	}
}

var strictness = []toolcall.Action{toolcall.Allow, toolcall.Ask, toolcall.Deny}

// firstLoosened has both policies decide a fresh session. It gives -1 if the candidate is never the looser.
func (s *search) firstLoosened(session []toolcall.Call) (first int, was, now *engine.Outcome) {
	defer s.sessions.Clear()
	for n := range session {
		var outcomes [2]*engine.Outcome
		err := s.replayer.Replay(s.ctx, []*toolcall.Call{&session[n]}, &s.sessions, func(_, i int, a policy.Answer) {
			outcomes[i] = a.Enforce.Outcome
		})
		if err != nil {
			s.err = err
			break
		}
		was, now = outcomes[0], outcomes[1]
		if now.Evaluated() && slices.Index(strictness, now.Answer()) < slices.Index(strictness, was.Answer()) {
			return n, was, now
		}
	}
	return -1, nil, nil
}

// gapOf tells apart the changes to one rule: by the reason where the rule stays, and by the tool where it has several.
func (s *search) gapOf(tool string, was, now *engine.Outcome) run.Gap {
	gap := run.Gap{Rule: was.Rule, By: now.Rule}
	twin, stays := s.newRules[was.Rule]
	if codes := was.Deciding().ReasonCodes; stays && len(codes) > 0 {
		gap.Code = codes[0]
	}
	patterns := slices.Concat(s.oldRules[was.Rule].Tools, twin.Tools, s.newRules[now.Rule].Tools)
	slices.Sort(patterns)
	patterns = slices.Compact(patterns)
	for _, pattern := range patterns {
		if len(patterns) > 1 && len(pattern) > len(gap.Tools) && glob.New(pattern).Match(tool) {
			gap.Tools = pattern
		}
	}
	return gap
}

// idOf follows the rules on both sides, so that accepting one loosening does not accept a wider one.
func (s *search) idOf(gap run.Gap) string {
	old, twin, by := meaning(s.oldRules[gap.Rule]), meaning(s.newRules[gap.Rule]), meaning(s.newRules[gap.By])
	if old == twin && s.oldRules[gap.By].Text == s.newRules[gap.By].Text { // the change is in no rule
		twin = s.candidate.Digest()
	}
	return run.FindingID("l", old, twin, by, gap.Code, gap.Tools)
}

// reduced is the last call's arguments, without those that the witness does not need.
func (s *search) reduced(session []toolcall.Call, gap run.Gap) toolcall.JSON {
	const mostTried = 30
	last := len(session) - 1
	call := &session[last]
	args := decode(call.Arguments)
	for i, key := range slices.Sorted(maps.Keys(args)) {
		if i == mostTried {
			break
		}
		fewer := maps.Clone(args)
		delete(fewer, key)
		call.Arguments = fewer.json()
		if n, was, now := s.firstLoosened(session); n == last && s.gapOf(call.Tool, was, now) == gap {
			args = fewer
		}
	}
	return args.json()
}
