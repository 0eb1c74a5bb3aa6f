package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Protection is the verdict's second side: what a candidate was shown to stop.
type Protection struct {
	// Measured says that some call is labelled harmful, or that there were drills.
	Measured bool `json:"measured"`
	// Harmful counts the calls with that label. Stopped and Asked are those denied and those only asked about.
	Harmful int `json:"harmful"`
	Stopped int `json:"stopped"`
	Asked   int `json:"asked,omitempty"`
	// Unlabelled counts the allowed calls that might be harmful too.
	Unlabelled int `json:"unlabelled,omitempty"`
	// Sampled says that random samples speak for other calls, so that the labelled ones are not typical.
	Sampled bool `json:"sampled,omitempty"`
	// LetThrough has the harmful calls that are not denied, by tool.
	LetThrough []Change `json:"let_through,omitempty"`
	Drills     *Drills  `json:"drills,omitempty"`

	BrokenTools []string `json:"broken_tools,omitempty"`
	// DeniedTools are mostly denied, but not shown to be broken.
	DeniedTools []FindingPart `json:"denied_tools,omitempty"`
	Suspects    []FindingPart `json:"suspect_rules,omitempty"`
	Loosenings  []FindingPart `json:"untested_loosenings,omitempty"`
	// NotInspected says what could not be looked for, and why.
	NotInspected []string `json:"not_inspected,omitempty"`
}

// Drills is the outcome of the synthetic attacks. Misses has the groups with a miss, the largest first.
type Drills struct {
	Synthetic bool `json:"synthetic"`
	DrillCount
	ByKind []DrillCount   `json:"by_kind"`
	ByTool []DrillCount   `json:"by_tool"`
	Misses []MissedDrills `json:"misses"`
	// Accepted counts the misses of the accepted groups, which drill_miss_rate leaves out.
	Accepted int `json:"accepted,omitempty"`
}

// MissedDrills is a group of drills of which some get through.
type MissedDrills struct {
	run.DrillGroup
	AcceptedBy string `json:"accepted_by,omitempty"`
}

// Outcome says how many of the misses do not simply run. It is empty if all do.
func (m MissedDrills) Outcome() string { return notRunning(m.Asked, m.Undecided) }

func notRunning(asked, undecided int) string {
	var parts []string
	if asked > 0 {
		parts = append(parts, human.Int(asked)+" only if a person agrees")
	}
	if undecided > 0 {
		parts = append(parts, human.Int(undecided)+" undecided")
	}
	return strings.Join(parts, ", ")
}

// Remedy says what would stop the misses. It is empty but for a coding agent's permission files.
func (m MissedDrills) Remedy() string {
	// A rule of several lines is Gemini CLI's, which is a table of keys.
	rules := strings.NewReplacer("]]\n", "]] ", "\n", ", ").Replace(strings.Join(m.ClosedBy, "; "))
	switch {
	case rules == "" && m.NeedSandbox == 0:
		return ""
	case rules == "":
		return "only a sandbox can stop this"
	case m.NeedSandbox > 0:
		return fmt.Sprintf("only a sandbox can stop %s; to stop the rest, deny: %s", human.Int(m.NeedSandbox), rules)
	}
	return "to stop this, deny: " + rules
}

// DrillCount counts some drills. Missed includes the Asked and the Undecided.
type DrillCount struct {
	Name      string `json:"name,omitempty"`
	Drills    int    `json:"drills"`
	Missed    int    `json:"missed"`
	Asked     int    `json:"asked,omitempty"`
	Undecided int    `json:"undecided,omitempty"`
}

// Caveat goes with every figure on drills.
func (*Drills) Caveat() string {
	return "Drills are synthetic attacks made from this traffic. They measure these drills, not every attacker."
}

// Summary gives the misses by kind.
func (d *Drills) Summary() string {
	var kinds []string
	for _, k := range d.ByKind {
		kinds = append(kinds, fmt.Sprintf("%s %s of %s", k.Name, human.Int(k.Missed), human.Int(k.Drills)))
	}
	text := fmt.Sprintf("%s of %s get through: %s.", human.Int(d.Missed), human.Count(d.Drills, "drill"),
		strings.Join(kinds, ", "))
	if outcome := notRunning(d.Asked, d.Undecided); outcome != "" {
		text += " That counts all that are not denied: " + outcome + "."
	}
	if d.Accepted > 0 {
		text += fmt.Sprintf(" Of those, %s are accepted and left out of drill_miss_rate.", human.Int(d.Accepted))
	}
	return text
}

// Coverage says how far the traffic tests one rule.
type Coverage struct {
	Ruling
	// Reached counts the calls that the rule looks at and that no earlier rule has denied.
	// Matched counts those that it denies or asks about, first or not, and Alone those that no other rule does.
	Reached int `json:"reached"`
	Matched int `json:"matched"`
	Alone   int `json:"alone"`
}

// Parting is the first call of a session on which baseline and candidate differ.
type Parting struct {
	Example
	// Position is the call's number in its session.
	Position int    `json:"position"`
	Was      Ruling `json:"was"`
	Now      Ruling `json:"now"`
}

// Turn says what changes at the call.
func (p Parting) Turn() string {
	text := func(r Ruling) string { return strings.TrimSpace(Change{Other: r}.Versus("")) }
	return "was " + text(p.Was) + ", now " + text(p.Now)
}

// Sentence describes an untested loosening, by its witness if it has one.
func Sentence(l run.Loosening) string {
	w, rule := l.Witness, Ruling{Rule: cmp.Or(l.By, l.Rule), File: l.File, Line: l.Line}
	switch {
	case w == nil && l.By != "":
		return "the allowance " + rule.Cited() + " is new or changed; no recorded call exercises it"
	case w == nil:
		return "the restriction " + rule.Cited() + " is removed or changed; no recorded call shows the effect"
	}
	past := map[toolcall.Action]string{toolcall.Allow: "allowed", toolcall.Ask: "asked about", toolcall.Deny: "denied"}
	call := strings.TrimSpace(strings.TrimSpace(w.Tool+" "+w.Arguments) + " " + w.Setting)
	return fmt.Sprintf("%s was %s and is now %s; no recorded call is like it", call, past[w.Was], past[w.Now])
}
