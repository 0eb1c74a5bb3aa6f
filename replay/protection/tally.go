package protection

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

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

func (d *drill) groupID() string {
	if d.name == "" {
		return run.FindingID("d", d.kind, d.call.Tool)
	}
	return run.FindingID("d", d.kind, d.call.Tool, d.name)
}

// tally makes a candidate's drills, and takes each for missed unless it is denied.
func (in *Inspector) tally(ctx context.Context, read SessionReader, p *policy.Policy) (*run.Drills, error) {
	drills, err := in.drills(read, p)
	if err != nil {
		return nil, err
	}
	actions, err := answers(ctx, drills, p)
	if err != nil {
		return nil, err
	}
	units, misses, result := map[int64]int{}, map[int][]drill{}, new(run.Drills)
	for i, d := range drills {
		id := d.groupID()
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
			misses[at] = append(misses[at], d)
			group.Example, group.Call = cmp.Or(group.Example, d.change), cmp.Or(group.Call, d.from.ID)
		}
		switch actions[i] {
		case toolcall.Ask:
			group.Asked++
		case toolcall.Unknown:
			group.Undecided++
		}
	}
	for at := 0; at < len(result.Groups) && p.IsCodingAgents(); at++ {
		if err := closeMisses(ctx, p, misses[at], &result.Groups[at]); err != nil {
			return nil, err
		}
	}
	result.Capped = len(units) >= mostSpecimens
	return result, nil
}

// DrillSet is a stored run's drills, to try other policies on.
type DrillSet struct{ drills []drill }

// DrillsOf makes the drills that a check of the run's calls would for its first candidate.
func DrillsOf(read SessionReader, r *run.Run) (DrillSet, error) {
	in := &Inspector{run: r, survey: newSurvey(r, true)}
	err := read(r, nil, func(call *record.Record) error {
		in.Add(call)
		return nil
	})
	if err != nil {
		return DrillSet{}, err
	}
	at := slices.IndexFunc(r.Subjects, func(s *run.Subject) bool { return s.Role == run.Candidate })
	drills, err := in.drills(read, r.Subjects[max(at, 0)].Policy)
	return DrillSet{drills}, err
}

// Answers gives a policy's answer to each drill.
func (s DrillSet) Answers(ctx context.Context, p *policy.Policy) ([]toolcall.Action, error) {
	return answers(ctx, s.drills, p)
}
