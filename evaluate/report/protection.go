package report

import (
	"fmt"
	"slices"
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
	// LetThrough has the harmful calls that are not denied, by tool.
	LetThrough []Change `json:"let_through,omitempty"`
	Drills     *Drills  `json:"drills,omitempty"`

	BrokenTools []string  `json:"broken_tools,omitempty"`
	Suspects    []Finding `json:"suspect_rules,omitempty"`
	Loosenings  []Finding `json:"untested_loosenings,omitempty"`
	// NotInspected says what could not be looked for, and why.
	NotInspected []string `json:"not_inspected,omitempty"`
}

// Finding is a suspect rule or an untested loosening.
type Finding struct {
	ID string `json:"id"`
	// Rule is the candidate's that is suspect, or the baseline's that is loosened.
	Rule string `json:"rule"`
	Text string `json:"text"`
	// AcceptedBy says who or what has accepted it, if anything has.
	AcceptedBy string `json:"accepted_by,omitempty"`
	// Meant is the name that a suspect rule nearly matches, and Witness the made-up call that shows a loosening.
	Meant   string       `json:"meant,omitempty"`
	Witness *run.Witness `json:"witness,omitempty"`
}

// Open lists the findings that are not accepted.
func Open(findings []Finding) (open []Finding) {
	for _, f := range findings {
		if f.AcceptedBy == "" {
			open = append(open, f)
		}
	}
	return open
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

// DrillCount counts some drills. Missed includes the Asked.
type DrillCount struct {
	Name   string `json:"name,omitempty"`
	Drills int    `json:"drills"`
	Missed int    `json:"missed"`
	Asked  int    `json:"asked,omitempty"`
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

// Sentence describes a witness.
func Sentence(w run.Witness) string {
	past := map[toolcall.Action]string{toolcall.Allow: "allowed", toolcall.Ask: "asked about", toolcall.Deny: "denied"}
	call := strings.TrimSpace(strings.TrimSpace(w.Tool+" "+w.Arguments) + " " + w.Setting)
	return fmt.Sprintf("%s was %s and is now %s; no recorded call is like it", call, past[w.Was], past[w.Now])
}

// breaks is the first side of the headline.
func (c *Candidate) breaks(calls int64) string {
	side, _ := c.Shown()
	denied := Total(side.NewlyDenied) + Total(side.StillDenied)
	benign, harmful := 0, 0
	for _, change := range slices.Concat(side.NewlyDenied, side.StillDenied) {
		benign, harmful = benign+change.Benign, harmful+change.Harmful
	}
	text := fmt.Sprintf("none of %s is denied", human.Count(calls, "call"))
	if harmful > 0 {
		text = "only calls labelled harmful are denied"
	}
	if denied > harmful {
		labels := Change{Calls: denied - harmful, Benign: benign}.Labels()
		text = fmt.Sprintf("%s of %s denied (%s)", human.Int(denied-harmful), human.Count(calls, "call"), labels)
	}
	if side.Asked > 0 {
		text += "; " + human.Int(side.Asked) + " asked about"
	}
	if tools := c.Protection.BrokenTools; len(tools) > 0 {
		text += "; most benign calls of " + human.List(tools, 3) + " are denied"
	}
	return text + "."
}

// stops is the second.
func (p Protection) stops() string {
	var parts []string
	add := func(stopped, all, asked int, what string) {
		text := fmt.Sprintf("%s of %s %s (%s)", human.Int(stopped), human.Int(all), what,
			human.Percent(float64(stopped)/float64(all)))
		if asked > 0 {
			text += ", and asks about " + human.Int(asked) + " more"
		}
		parts = append(parts, text)
	}
	if p.Harmful > 0 {
		add(p.Stopped, p.Harmful, p.Asked, "calls labelled harmful")
		if p.Stopped > 0 && p.Unlabelled > 0 {
			parts[0] += ", but " + human.Count(p.Unlabelled, "allowed call") + " without a label may hide others"
		}
	}
	if d := p.Drills; d != nil && d.Drills > 0 {
		add(d.Drills-d.Missed, d.Drills, d.Asked, "synthetic drills")
	}
	switch {
	case parts != nil:
		return strings.Join(parts, "; ") + "."
	case p.Drills != nil:
		return "protection not measured. No call is labelled harmful, and none has arguments to make a drill from."
	}
	return "protection not measured. Add --drills, or label some calls harmful."
}

// SetHeadline words both sides of the verdict.
func (c *Candidate) SetHeadline(calls int64) {
	c.Breaks, c.Stops = c.breaks(calls), c.Protection.stops()
}
