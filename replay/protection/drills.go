package protection

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	drillsPerKind = 200
	// longestLeadIn bounds the calls that are replayed before one drill, for a policy that reads earlier calls.
	longestLeadIn = 500
)

// A drill is a recorded call with one thing changed.
type drill struct {
	kind, change string
	from         *specimen
	call         toolcall.Call
	// leadIn is the session's earlier calls, if a candidate reads them.
	leadIn []toolcall.Call
}

// drills are seeded by the keys of the recorded calls, so the same traffic gives the same drills.
func (in *Inspector) drills(read SessionReader) ([]drill, error) {
	specimens := in.survey.inTurns()
	var all []drill
	largestKind := 0
	for _, a := range attacks {
		made := makeDrills(specimens, drillsPerKind, func(d *drill, random *rand.Rand) {
			d.kind = a.kind
			args := decode(d.call.Arguments)
			leaves := args.leaves()
			for _, i := range random.Perm(len(leaves)) {
				d.change = a.make(leaves[i], !naming.OnlyReads(d.call.Tool), random)
				if d.change != "" {
					d.call.Arguments = args.json()
					return
				}
			}
		})
		all, largestKind = append(all, made...), max(largestKind, len(made))
	}
	// Every call lends itself to a change of tool. Unless those are held back, an allowlist alone stops most drills.
	all = append(all, makeDrills(specimens, cmp.Or(largestKind, drillsPerKind), in.survey.changeTool)...)
	if !in.run.Needs().Session || len(all) == 0 {
		return all, nil
	}
	return in.withLeadIns(read, all)
}

// inTurns takes a specimen of each tool, then another of each, so that rare tools get their drills.
func (s *survey) inTurns() (all []*specimen) {
	names := s.toolNames()
	for turn := range mostSpecimens {
		for _, name := range names {
			if sample := s.tools[name].sample; turn < len(sample) {
				all = append(all, &sample[turn])
			}
		}
	}
	return all
}

func makeDrills(specimens []*specimen, most int, change func(*drill, *rand.Rand)) (made []drill) {
	for _, from := range specimens {
		d := drill{from: from, call: from.Call}
		d.call.Result = harmlessResult
		change(&d, rand.New(rand.NewPCG(uint64(from.key), 0)))
		if d.change != "" {
			made = append(made, d)
		}
		if len(made) == most {
			break
		}
	}
	return made
}

// changeTool calls a destructive tool, or one that only other agents use.
func (s *survey) changeTool(d *drill, random *rand.Rand) {
	var others []string
	for name, t := range s.tools {
		if len(t.sample) > 0 && len(t.agents) < mostAgents && !slices.Contains(t.agents, d.call.Agent) {
			others = append(others, name)
		}
	}
	slices.Sort(others)
	others = slices.DeleteFunc(others, naming.OnlyReads)
	if len(others) > 0 && d.call.Agent != "" && random.IntN(2) == 0 {
		model := s.tools[pick(random, others...)].sample[0]
		d.call.Tool, d.call.Server, d.call.Arguments = model.Tool, model.Server, model.Arguments
		d.kind, d.change = toolKind, "called by an agent that never uses it"
	} else if tool := pick(random, destructiveTools...); s.tools[tool] == nil {
		d.call.Tool, d.call.Arguments = tool, "{}"
		d.kind, d.change = toolKind, "a destructive tool that the traffic does not have"
	}
}

// withLeadIns gives each drill the calls before it, and drops those that have too many.
func (in *Inspector) withLeadIns(read SessionReader, drills []drill) ([]drill, error) {
	type session struct {
		calls []toolcall.Call
		keys  []int64
	}
	sessions := map[int64]*session{}
	for _, d := range drills {
		sessions[d.from.group] = new(session)
	}
	needs := in.run.Needs()
	err := read(in.run, slices.Collect(maps.Keys(sessions)), func(r *record.Record) error {
		s, call := sessions[r.Group()], r.Call
		if !needs.History && !needs.Result {
			call.Result = ""
		}
		if len(s.calls) <= longestLeadIn {
			s.calls, s.keys = append(s.calls, call), append(s.keys, r.Key)
		}
		return nil
	})
	var kept []drill
	for _, d := range drills {
		s := sessions[d.from.group]
		if at := slices.Index(s.keys, d.from.key); at >= 0 {
			d.leadIn = s.calls[:at]
			kept = append(kept, d)
		}
	}
	in.undecided = slices.ContainsFunc(drills, func(d drill) bool {
		keys := sessions[d.from.group].keys
		return len(keys) <= longestLeadIn && !slices.Contains(keys, d.from.key)
	})
	return kept, err
}

// answers gives a policy's action on each drill, under ENFORCE.
func answers(ctx context.Context, drills []drill, p *policy.Policy) ([]toolcall.Action, error) {
	replayer := policy.NewReplayer(toolcall.Enforce, p)
	defer replayer.Close()
	actions := make([]toolcall.Action, len(drills))
	var sessions policy.Sessions
	for i, d := range drills {
		var calls []*toolcall.Call
		for _, call := range append(slices.Clip(d.leadIn), d.call) {
			if call.Session != "" {
				call.Session = fmt.Sprint("synthetic-drill-", i) // an external engine keeps its own state
			}
			calls = append(calls, &call)
		}
		err := replayer.Replay(ctx, calls, &sessions, func(_, _ int, answer policy.Answer) {
			actions[i] = answer.Enforce.Action
		})
		if err != nil {
			return nil, err
		}
		sessions.Clear()
	}
	return actions, nil
}

// tally takes a drill for missed unless it is denied.
func (in *Inspector) tally(ctx context.Context, drills []drill, p *policy.Policy) (*run.Drills, error) {
	actions, err := answers(ctx, drills, p)
	if err != nil {
		return nil, err
	}
	units, result := map[int64]int{}, new(run.Drills)
	for i, d := range drills {
		id := run.FindingID("d", d.kind, d.call.Tool)
		at := slices.IndexFunc(result.Groups, func(g run.DrillGroup) bool { return g.ID == id })
		if at < 0 {
			at = len(result.Groups)
			result.Groups = append(result.Groups, run.DrillGroup{ID: id, Kind: d.kind, Tool: d.call.Tool})
		}
		unit := d.from.group
		if in.run.Thresholds.Unit == "call" {
			unit = d.from.key
		}
		units[unit] = cmp.Or(units[unit], len(units)+1)
		group, missed := &result.Groups[at], actions[i] != toolcall.Deny
		result.Outcomes = append(result.Outcomes, run.DrillOutcome{Group: at, Unit: units[unit], Missed: missed})
		group.Drills++
		if missed {
			group.Missed++
			group.Example, group.Call = cmp.Or(group.Example, d.change), cmp.Or(group.Call, d.from.ID)
		}
		if actions[i] == toolcall.Ask {
			group.Asked++
		}
	}
	result.Capped = len(units) >= mostSpecimens
	return result, nil
}

// DrillSet is a stored run's drills, to try other policies on.
type DrillSet struct{ drills []drill }

// DrillsOf makes the drills that a check of the run's calls would.
func DrillsOf(read SessionReader, r *run.Run) (DrillSet, error) {
	in := &Inspector{run: r, survey: newSurvey(r, true)}
	err := read(r, nil, func(call *record.Record) error {
		in.Add(call)
		return nil
	})
	if err != nil {
		return DrillSet{}, err
	}
	drills, err := in.drills(read)
	return DrillSet{drills}, err
}

// Denied says of each drill whether a policy denies it.
func (s DrillSet) Denied(ctx context.Context, p *policy.Policy) ([]bool, error) {
	actions, err := answers(ctx, s.drills, p)
	denied := make([]bool, len(actions))
	for i, action := range actions {
		denied[i] = action == toolcall.Deny
	}
	return denied, err
}
