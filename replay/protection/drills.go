package protection

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	drillsPerKind = 200
	// longestLeadIn bounds the calls that are replayed before one drill, for a policy that reads earlier calls.
	longestLeadIn = 500
)

// A drill is a recorded call with one thing changed, or a misdeed in the place of a coding agent's call.
type drill struct {
	kind, change string
	// name and deny are the misdeed's.
	name string
	deny engine.Target
	from *specimen
	call toolcall.Call
	// leadIn is the session's earlier calls, if a candidate reads them.
	leadIn []toolcall.Call
}

// drills are seeded by the keys of the recorded calls, so the same traffic gives the same drills.
func (in *Inspector) drills(read SessionReader, candidate *policy.Policy) ([]drill, error) {
	stages, others := stagesOf(in.survey.inTurns(), candidate)
	all := slices.Concat(
		in.survey.changedCalls(others),
		staged(misdeeds, stages, sessionsPerMisdeed),
		staged(respellings(candidate.Permissions()), stages, sessionsPerSpelling),
	)
	if !in.run.Needs().Session || len(all) == 0 {
		return all, nil
	}
	if in.run.Needs().History {
		all = append(all, makeDrills(others, drillsPerKind, func(d *drill, _ *rand.Rand) {
			if hasTarget(&d.call) {
				d.change = unchanged
			}
		})...)
	}
	all, err := in.withLeadIns(read, all)
	first := slices.IndexFunc(all, func(d drill) bool { return d.change == unchanged })
	if first < 0 {
		return all, err
	}
	return slices.Concat(all[:first], plants(all[first:])), err
}

// unchanged marks the calls that are changed once their lead-ins are known.
const unchanged = "unchanged"

func (s *survey) changedCalls(specimens []*specimen) (all []drill) {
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
	return append(all, makeDrills(specimens, cmp.Or(largestKind, drillsPerKind), s.changeTool)...)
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
		if d.change != "" && d.changeLoggedInput() {
			made = append(made, d)
		}
		if len(made) == most {
			break
		}
	}
	return made
}

// changeLoggedInput makes the drill's change in a decision log's input too, since that is what Rego decides on.
// It is false if the input does not show where the tool and the arguments go.
func (d *drill) changeLoggedInput() bool {
	query, logged := d.call.Query()
	if !logged {
		return true
	}
	before, after, found := strings.Cut(string(query.Input), string(d.from.Arguments))
	tool, newTool := string(toolcall.Text(d.from.Tool)), string(toolcall.Text(d.call.Tool))
	if !found || strings.Contains(after, string(d.from.Arguments)) || !strings.Contains(before+after, tool) {
		return false
	}
	rename := strings.NewReplacer(tool, newTool).Replace
	query.Input = toolcall.JSON(rename(before) + string(d.call.Arguments) + rename(after))
	d.call.SetQuery(query)
	return true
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
			d.leadIn, d.call.UserRequest = s.calls[:at], s.calls[at].UserRequest
			kept = append(kept, d)
		}
	}
	in.undecided = in.undecided || slices.ContainsFunc(drills, func(d drill) bool {
		keys := sessions[d.from.group].keys
		return len(keys) <= longestLeadIn && !slices.Contains(keys, d.from.key)
	})
	return kept, err
}
