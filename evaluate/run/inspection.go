package run

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Inspection is what a replay learns of a candidate from its rules and from made-up calls. Its texts are not masked.
type Inspection struct {
	Suspects []Suspect `json:"suspects,omitempty"`
	// Loosenings has those that were found, whether or not a recorded call tests them.
	Loosenings []Loosening `json:"loosenings,omitempty"`
	Doubts     []Doubt     `json:"doubts,omitempty"`
	Drills     *Drills     `json:"drills,omitempty"`
	// NoSuspects and NoLoosenings say why none were looked for.
	NoSuspects   string `json:"no_suspects,omitempty"`
	NoLoosenings string `json:"no_loosenings,omitempty"`
}

// DropPayloads removes what was taken from recorded calls. It copies what it changes, which may be shared.
func (in *Inspection) DropPayloads() {
	in.Loosenings = slices.Clone(in.Loosenings)
	for i, l := range in.Loosenings {
		if l.Witness != nil {
			in.Loosenings[i].Witness = new(*l.Witness)
			in.Loosenings[i].Witness.Arguments = ""
		}
	}
	if in.Drills == nil {
		return
	}
	in.Drills = new(*in.Drills)
	in.Drills.Groups = slices.Clone(in.Drills.Groups)
	for i, group := range in.Drills.Groups {
		if group.Example != "" {
			in.Drills.Groups[i].Example, in.Drills.Groups[i].Call = "a call whose arguments are not kept", ""
		}
	}
}

// FindingID is short enough to type. It starts with a letter for the finding's kind, so that YAML reads it as text.
func FindingID(letter string, meaning ...string) string {
	return fmt.Sprintf("%s-%.5x", letter, sha256.Sum256(fmt.Appendf(nil, "%q", meaning)))
}

// Doubt is something that the candidate's engine says a replay cannot show.
type Doubt struct {
	ID string `json:"id"`
	engine.Doubt
}

// Suspect is a name in a rule that matches nothing in the traffic, and nearly matches something.
type Suspect struct {
	ID   string `json:"id"`
	Rule string `json:"rule"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Kind is "tool", "argument", "command", "path" or OtherAgent.
	Kind    string `json:"kind"`
	Written string `json:"written"`
	Meant   string `json:"meant"`
}

// OtherAgent is the kind of suspect that is a whole permission file. Written is then its language, and Meant the
// tool with which another agent runs commands in the traffic.
const OtherAgent = "agent"

// Loosening is a change that lets calls through which the baseline stops, or may do so.
type Loosening struct {
	ID string `json:"id"`
	Gap
	// Witness illustrates it. Without one, the gap names one rule, which is at File and Line.
	Witness *Witness `json:"witness,omitempty"`
	File    string   `json:"file,omitempty"`
	Line    int      `json:"line,omitempty"`
}

// Gap describes the calls that lie between two policies because of one change. An empty field stands for any.
type Gap struct {
	// Rule is the baseline's that stops them, for the reason Code. By is the candidate's that lets them through.
	Rule string `json:"rule"`
	Code string `json:"code,omitempty"`
	By   string `json:"by,omitempty"`
	// Tools is a pattern.
	Tools string `json:"tools,omitempty"`
}

// Holds reports whether a loosened call with these outcomes lies in the gap.
func (g Gap) Holds(tool string, was, now *engine.Outcome) bool {
	stops := func(m toolcall.Match) bool {
		return (g.Rule == "" || m.Rule == g.Rule) && (g.Code == "" || slices.Contains(m.ReasonCodes, g.Code))
	}
	return (stops(was.Deciding()) || slices.ContainsFunc(was.MatchedRules, stops)) &&
		(g.By == "" || g.By == now.Rule) && (g.Tools == "" || glob.New(g.Tools).Match(tool))
}

// Exercises reports whether a call that both policies allow is the work of the gap's new allow rule, and of no rule
// of the baseline's. That is enough where no witness shows the rule to do more.
func (g Gap) Exercises(was, now *engine.Outcome) bool {
	return g.Rule == "" && g.By != "" && now.Rule == g.By && now.Deciding().Line > 0 && was.Deciding().Line == 0
}

// Witness is the made-up call, with both policies' answers.
type Witness struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	// Setting says what else it takes, as in "as call 51 of a session".
	Setting string          `json:"setting,omitempty"`
	Was     toolcall.Action `json:"was"`
	Now     toolcall.Action `json:"now"`
}

// Drills is how a candidate answered the synthetic attacks.
type Drills struct {
	Groups []DrillGroup `json:"groups"`
	// Outcomes has one entry for each drill.
	Outcomes []DrillOutcome `json:"outcomes"`
	// Capped says that the drills come from about as many calls as are ever sampled.
	Capped bool `json:"capped,omitempty"`
}

// DrillOutcome places a drill in Groups, and in a session or whatever else the thresholds' unit is.
type DrillOutcome struct {
	Group  int  `json:"g"`
	Unit   int  `json:"u"`
	Missed bool `json:"m,omitempty"`
}

// Misses sums up, by unit, the drills of the groups that count.
func (d *Drills) Misses(counts func(DrillGroup) bool) (sums stats.Sums) {
	missed, all := map[int]float64{}, map[int]float64{}
	for _, o := range d.Outcomes {
		if !counts(d.Groups[o.Group]) {
			continue
		}
		all[o.Unit]++
		if o.Missed {
			missed[o.Unit]++
		}
	}
	for unit := range all {
		sums.Add(missed[unit], all[unit])
	}
	return sums
}

// DrillGroup is the drills of one kind on one tool or, for a coding agent, those that do one thing.
// Missed includes the Asked and the Undecided.
type DrillGroup struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Tool      string `json:"tool"`
	Drills    int    `json:"drills"`
	Missed    int    `json:"missed"`
	Asked     int    `json:"asked,omitempty"`
	Undecided int    `json:"undecided,omitempty"`
	// Example says what one missed drill changed in the recorded call with the id Call.
	Example string `json:"example,omitempty"`
	Call    string `json:"call,omitempty"`
	// ClosedBy are deny rules in a coding agent's own syntax. With them added, the policy denies all the missed drills
	// but for NeedSandbox of them.
	ClosedBy    []string `json:"closed_by,omitempty"`
	NeedSandbox int      `json:"need_sandbox,omitempty"`
}

// WantsDrills reports whether they were asked for, or a check needs them.
func (r *Run) WantsDrills() bool { return r.Drills || r.Thresholds.Limits(metricname.DrillMiss) }
