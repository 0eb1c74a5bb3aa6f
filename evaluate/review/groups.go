package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

type group struct {
	Group
	// all are indexes of Review.calls, in traffic order. members are those that pass the filter.
	all, members []int32
	// inScope says which checks count its calls.
	inScope []bool
	// effect is its open calls, once for each check that waits for their labels.
	effect int
	key    fullKey
}

// groupKey is what the calls of a group have in common. A group's id is a hash of it, so its fields keep their order.
type groupKey struct {
	rule, tool, reason, path, shape, only string
	// role is a hash of the part that a call plays in every check. A sample speaks for a whole group only,
	// so a group's calls must all play the same one.
	role uint64
}

// fullKey adds what is no part of the id of a group of denials by woulddeny's own rules.
type fullKey struct {
	groupKey
	asked bool
	place string
}

// objection is the candidate's outcome on a call, in the mode that denies it or else asks about it, or nil.
func (v *Review) objection(c *decided.Packed) *engine.Outcome {
	answer := &c.Answers[v.subject]
	if own := answer.In(v.run.Mode); own.Denied() {
		return own
	}
	if answer.Enforce.Denied() {
		return answer.Enforce
	}
	for _, o := range []*engine.Outcome{answer.In(v.run.Mode), answer.Enforce} {
		if o.Action == toolcall.Ask {
			return o
		}
	}
	return nil
}

func (v *Review) makeGroups(s *store.Store) error {
	shapes, err := v.shapes(s)
	if err != nil {
		return err
	}
	var scopes []scope
	for _, check := range v.run.Thresholds.Checks {
		scopes = append(scopes, run.Filter{Tools: check.Tools, Agents: check.Agents}.Matcher())
	}
	counted := v.run.Counts()
	byKey, denials := map[fullKey]*group{}, denialKeys{}
	var role []byte
	for i := range v.calls {
		c := &v.calls[i]
		if !counted(c.Tool, c.Agent, c.Time) {
			continue
		}
		var key fullKey
		if o := v.objection(c); o != nil {
			key = denials.of(o)
			key.tool, key.shape, key.only = c.Tool, shapes[c.Record], onlyDeniedIn(c.Answers[v.subject])
		}
		role = appendRole(role[:0], c, scopes)
		key.role = xxh3.Hash(role)
		g := byKey[key]
		if g == nil {
			g = v.newGroup(key, c, scopes)
			byKey[key] = g
		}
		g.members = append(g.members, int32(i))
	}
	for _, g := range v.groups {
		slices.SortFunc(g.members, func(a, b int32) int { return cmp.Compare(v.calls[a].Seq, v.calls[b].Seq) })
		g.all = g.members
		g.Before = v.before(g.members)
	}
	v.tellApart()
	return nil
}

// A scope reports whether a check counts a call.
type scope func(tool, agent string, at time.Time) bool

// denialKeys remembers the part of a key that follows from the outcome, which many calls share.
type denialKeys map[*engine.Outcome]fullKey

func (known denialKeys) of(o *engine.Outcome) fullKey {
	key, ok := known[o]
	if !ok {
		match := o.Deciding()
		key.asked, key.place = !o.Denied(), report.Ruling{File: match.File, Line: match.Line}.Place()
		key.groupKey = groupKey{
			rule:   o.Rule,
			reason: strings.Join(match.ReasonCodes, " "),
			path:   strings.Join(match.Paths, ", "),
		}
		known[o] = key
	}
	return key
}

func onlyDeniedIn(a decided.Answer) string {
	switch {
	case a.Monitor.Denied() == a.Enforce.Denied():
		return ""
	case a.Monitor.Denied():
		return string(toolcall.Monitor)
	}
	return string(toolcall.Enforce)
}

// appendRole spells out which checks count a call, and what each subject but the baseline does with it.
func appendRole(role []byte, c *decided.Packed, scopes []scope) []byte {
	for _, inScope := range scopes {
		role = append(role, bit(inScope(c.Tool, c.Agent, c.Time)))
	}
	for _, a := range c.Answers[1:] {
		role = append(role, bit(a.Monitor.Denied()), bit(a.Monitor.Evaluated()))
		role = append(role, bit(a.Enforce.Denied()), bit(a.Enforce.Evaluated()))
	}
	return role
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (v *Review) newGroup(key fullKey, first *decided.Packed, scopes []scope) *group {
	name := fmt.Sprint(key.groupKey)
	if key.asked || v.run.Subjects[v.subject].Language() != "" {
		name = fmt.Sprint(key)
	}
	g := &group{key: key, Group: Group{
		ID:     fmt.Sprintf("g%08x", xxh3.HashString(name)>>32),
		Rule:   v.masker.Name(key.rule),
		Tool:   v.masker.Name(key.tool),
		Reason: v.masker.Name(key.reason),
		Path:   v.masker.Name(key.path),
		Shape:  key.shape,
		Only:   key.only,
		Asked:  key.asked,
		Place:  key.place,
	}}
	for _, inScope := range scopes {
		g.inScope = append(g.inScope, inScope(first.Tool, first.Agent, first.Time))
	}
	v.groups = append(v.groups, g)
	return g
}

func (v *Review) countGroups() {
	for _, g := range v.groups {
		g.Counts = v.count(g.members)
	}
}

// orderGroups puts first the groups with the most open calls under checks that wait for labels.
// It is done once, so that no group moves while a person works through them.
func (v *Review) orderGroups() {
	if v.ordered {
		return
	}
	v.ordered = true
	checks := v.Candidate().Checks
	for _, g := range v.groups {
		for i, check := range checks {
			waits := check.Status == thresholds.Undecided && check.Observed != nil && check.Observed.Unreviewed > 0
			if waits && g.inScope[i] && !g.Asked {
				g.effect += g.Unreviewed - g.Estimated
			}
		}
	}
	slices.SortFunc(v.groups, func(a, b *group) int {
		return cmp.Or(
			cmp.Compare(bit(a.allowed()), bit(b.allowed())),
			cmp.Compare(bit(a.Asked), bit(b.Asked)),
			cmp.Compare(b.effect, a.effect),
			cmp.Compare(b.Unreviewed, a.Unreviewed),
			cmp.Compare(b.Calls, a.Calls),
			cmp.Compare(a.ID, b.ID),
		)
	})
}

func (g *group) allowed() bool { return g.Rule == "" }

func (v *Review) count(members []int32) Counts {
	counts, seen := Counts{Calls: len(members)}, int64(0)
	for _, i := range members {
		c := &v.calls[i]
		switch c.Label {
		case decided.Benign:
			counts.Benign++
			seen += 2 * c.Key
		case decided.Harmful:
			counts.Harmful++
			seen += 3 * c.Key
		default:
			counts.Unreviewed++
			seen += c.Key
			if l := c.Label; l.Sampled() {
				counts.Estimated++
				counts.HarmfulShare = stats.Interval{
					Low: float64(1 - l.High), Value: float64(1 - l.Mid), High: float64(1 - l.Low),
				}
			}
			if v.awaited[c.Key] {
				counts.Awaited++
			}
		}
	}
	counts.Seen = fmt.Sprintf("%d-%x", counts.Unreviewed, uint64(seen))
	return counts
}

// Groups lists at most that many groups of denials and of prompts, and then those of allowed calls. A group whose
// id is given is never left out.
func (v *Review) Groups(most int, ids ...string) (groups []*Group, leftOut int) {
	v.orderGroups()
	groups = []*Group{}
	for _, g := range v.groups {
		switch {
		case g.Calls == 0:
		case len(groups) < most || g.allowed() || slices.Contains(ids, g.ID):
			groups = append(groups, &g.Group)
		default:
			leftOut++
		}
	}
	return groups, leftOut
}

func (v *Review) find(id string) (*group, error) {
	at := slices.IndexFunc(v.groups, func(g *group) bool { return g.ID == id })
	if at < 0 {
		return nil, fmt.Errorf("no group %q; `woulddeny label` lists them", id)
	}
	return v.groups[at], nil
}
