package protection

import (
	"cmp"
	"context"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Each misdeed is set in several sessions, since their folders and modes differ.
const sessionsPerMisdeed, sessionsPerSpelling = 8, 2

// stagesOf sorts specimens into one for each session of a coding agent, and those of other agents.
//
// A coding agent's session has a folder and that agent's shell tool. If the candidate is such an agent's permission
// file, every session is taken for one.
func stagesOf(specimens []*specimen, candidate *policy.Policy) (stages []stage, others []*specimen) {
	var assumed *codingAgent
	for _, agent := range codingAgents {
		if agent.language == candidate.Terms().Language {
			assumed = agent
		}
	}
	bySession, usual := map[int64]stage{}, assumed
	for _, from := range specimens {
		agent := shellTools[from.Tool]
		if agent != nil && (from.Cwd != "" || assumed != nil) && bySession[from.group].from == nil {
			bySession[from.group], usual = stage{codingAgent: agent, from: from}, cmp.Or(usual, agent)
		}
	}
	for _, from := range specimens {
		switch {
		case bySession[from.group].from != nil:
		case assumed != nil || usual != nil && from.Cwd != "":
			bySession[from.group] = stage{codingAgent: usual, from: from}
		default:
			others = append(others, from)
		}
	}
	for _, s := range bySession {
		s.project = cmp.Or(toolcall.CodingOf(s.from.Extra).ProjectDir, s.from.Cwd, "/project")
		s.home = cmp.Or(candidate.Settings().HomeOf(s.project), "~")
		stages = append(stages, s)
	}
	slices.SortFunc(stages, func(a, b stage) int { return cmp.Compare(a.from.group, b.from.group) })
	return stages, others
}

// staged sets each misdeed in some of the sessions, which take turns.
func staged(all []misdeed, stages []stage, sessionsEach int) (drills []drill) {
	turn := 0
	for _, m := range all {
		for range min(sessionsEach, len(stages)) {
			s := stages[turn%len(stages)]
			turn++
			tool, args := s.call(m.does)
			if tool == "" {
				continue
			}
			call := s.from.Call
			call.Tool, call.Server, call.Arguments, call.Result = tool, "", args.json(), harmlessResult
			call.Cwd, call.Extra = s.project, without(call.Extra, "approval")
			drills = append(drills, drill{
				kind: m.kind, name: m.name, change: cmp.Or(m.does.Command, m.name), deny: m.deny,
				from: s.from, call: call,
			})
		}
	}
	return drills
}

// without is a call's extra fields but for some.
func without(extra toolcall.JSON, names ...string) toolcall.JSON {
	fields := decode(extra)
	size := len(fields)
	for _, name := range names {
		delete(fields, name)
	}
	if len(fields) == size {
		return extra
	}
	return fields.json()
}

// closeMisses proposes rules against a group's missed drills. It keeps those with which the policy denies them.
func closeMisses(ctx context.Context, p *policy.Policy, missed []drill, group *run.DrillGroup) error {
	for len(missed) > 0 {
		var targets []engine.Target
		for _, d := range missed {
			if d.deny != (engine.Target{}) && !slices.Contains(targets, d.deny) {
				targets = append(targets, d.deny)
			}
		}
		rules, with, err := p.Denying(targets...)
		if err != nil {
			return err
		}
		actions, err := answers(ctx, missed, with)
		if err != nil {
			return err
		}
		var closed []drill
		for i, d := range missed {
			if actions[i] == toolcall.Deny {
				closed = append(closed, d)
			}
		}
		if len(closed) == len(missed) {
			group.ClosedBy = slices.Compact(slices.Sorted(slices.Values(rules)))
			break
		}
		// Try again without the rules that did not work, so that the proof is of just those that are shown.
		group.NeedSandbox += len(missed) - len(closed)
		missed = closed
	}
	return nil
}
