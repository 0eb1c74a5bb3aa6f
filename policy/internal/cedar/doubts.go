package cedar

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Doubts are the new rules that cannot do what they say, and the changes that show in no recorded call's rule.
func (p *Policy) Doubts(before engine.Engine) []engine.Doubt {
	earlier, compared := before.(*Policy)
	mend := "mend each rule"
	if !p.isToolHives && p.mapping == nil {
		mend += " (one for neither ToolHive nor AgentCore needs a " + mappingKey + " file)"
	}
	var all []engine.Doubt
	for _, r := range slices.Concat(p.rules, p.unread) {
		for _, fault := range p.faults(r) {
			if !compared || !earlier.hadFault(r, fault) {
				all = append(all, r.doubt(fault, mend))
			}
		}
	}
	if !compared {
		return all
	}
	all = append(all, p.unreplayedSince(earlier)...)
	all = append(all, earlier.unreplayedForbids(p)...)
	const remedy = "undo each change"
	for _, uid := range p.entitiesThatMayLoosen(earlier) {
		all = append(all, engine.Doubt{
			Text: "The change to the entity " + uid.String() + " may allow more", Remedy: remedy,
			Meaning: entityText(earlier.entities[uid]) + entityText(p.entities[uid]),
		})
	}
	if was, now := earlier.setup(), p.setup(); !slices.Equal(was, now) {
		all = append(all, engine.Doubt{
			Text:   "The way in which a call is put to Cedar has changed, which may allow more",
			Remedy: remedy, Meaning: fmt.Sprint(was, now),
		})
	}
	return all
}

func (r *rule) doubt(what, remedy string) engine.Doubt {
	text := fmt.Sprintf("%s (%s:%d): %s", r.ID, r.File, r.Line, what)
	return engine.Doubt{Text: text, Remedy: remedy, Meaning: r.Text + what}
}

// faults are the ways in which a rule, or a part of it, can never hold.
func (p *Policy) faults(r *rule) []string {
	if slices.Contains(p.unread, r) {
		return []string{"ToolHive reads only the first rule of an item; give this one an item of its own"}
	}
	return p.gateway.faults(r)
}

func (p *Policy) hadFault(r *rule, fault string) bool {
	return slices.ContainsFunc(slices.Concat(p.rules, p.unread), func(old *rule) bool {
		return old.Text == r.Text && slices.Contains(p.faults(old), fault)
	})
}

const unreplayedRemedy = "undo each change to prompts and resources, which are not replayed"

func (p *Policy) unreplayedSince(earlier *Policy) (all []engine.Doubt) {
	for _, r := range p.rules {
		if !r.forbids() && r.namesOtherRequests() && !earlier.hasWider(r) {
			all = append(all, r.doubt("it newly permits requests that are no tool calls", unreplayedRemedy))
		}
	}
	return all
}

func (p *Policy) unreplayedForbids(later *Policy) (all []engine.Doubt) {
	for _, r := range p.rules {
		if r.forbids() && r.namesOtherRequests() && !later.hasWider(r) {
			all = append(all, r.doubt("it no longer forbids requests that are no tool calls", unreplayedRemedy))
		}
	}
	return all
}

func (r *rule) namesOtherRequests() bool {
	return slices.ContainsFunc(r.named.ids(toolHiveAction), func(id string) bool {
		return id != "call_tool" && slices.Contains(toolHiveActions, types.String(id))
	})
}

func (p *Policy) hasWider(r *rule) bool {
	return slices.ContainsFunc(p.rules, func(other *rule) bool {
		return other.Action == r.Action && (other.Text == r.Text || other.covers(r))
	})
}

// A membership change is an entity's joining or leaving a group. The zero group stands for every one.
type membershipChange struct {
	group types.EntityUID
	joins bool
}

// entitiesThatMayLoosen leaves out a change that no rule reads, or that can only deny more.
func (p *Policy) entitiesThatMayLoosen(earlier *Policy) (found []types.EntityUID) {
	gains := map[membershipChange]bool{}
	for _, r := range p.rules {
		noteGains(r.whole, !r.forbids(), gains)
	}
	mayGain := func(from, to types.EntityMap, uid types.EntityUID, joins bool) bool {
		had := ancestors(from, uid)
		for group := range ancestors(to, uid) {
			if !had[group] && (gains[membershipChange{group, joins}] || gains[membershipChange{joins: joins}]) {
				return true
			}
		}
		return false
	}
	either := maps.Clone(earlier.entities)
	maps.Copy(either, p.entities)
	for uid := range either {
		was, now := earlier.entities[uid], p.entities[uid]
		if entityText(was) != entityText(now) && (p.readsDifference(was, now) ||
			mayGain(earlier.entities, p.entities, uid, true) || mayGain(p.entities, earlier.entities, uid, false)) {
			found = append(found, uid)
		}
	}
	slices.SortFunc(found, func(a, b types.EntityUID) int { return strings.Compare(a.String(), b.String()) })
	return found
}

func (p *Policy) readsDifference(was, now types.Entity) bool {
	for _, name := range slices.Concat(slices.Collect(was.Attributes.Keys()), slices.Collect(now.Attributes.Keys())) {
		a, _ := was.Attributes.Get(name)
		b, _ := now.Attributes.Get(name)
		isRead := p.named.attributes[string(name)] || strings.HasPrefix(string(name), claimPrefix) // as groups, too
		if isRead && (a == nil || b == nil || !a.Equal(b)) {
			return true
		}
	}
	return p.named.usesTags && valueText(was.Tags) != valueText(now.Tags)
}

func ancestors(entities types.EntityMap, uid types.EntityUID) map[types.EntityUID]bool {
	found := map[types.EntityUID]bool{}
	for queue := []types.EntityUID{uid}; len(queue) > 0; queue = queue[1:] {
		for parent := range entities[queue[0]].Parents.All() {
			if !found[parent] {
				found[parent], queue = true, append(queue, parent)
			}
		}
	}
	return found
}

// noteGains notes the changes of membership that may allow more. truthAllows says which outcome of the node does.
func noteGains(node ast.IsNode, truthAllows bool, gains map[membershipChange]bool) {
	note := func(after ast.IsNode, joins bool) {
		groups, written := groupsOf(after)
		if !written {
			groups = []types.EntityUID{{}}
		}
		for _, group := range groups {
			gains[membershipChange{group, joins}] = true
		}
	}
	switch n := node.(type) {
	case ast.NodeTypeAnd:
		noteGains(n.Left, truthAllows, gains)
		noteGains(n.Right, truthAllows, gains)
	case ast.NodeTypeOr:
		noteGains(n.Left, truthAllows, gains)
		noteGains(n.Right, truthAllows, gains)
	case ast.NodeTypeNot:
		noteGains(n.Arg, !truthAllows, gains)
	case ast.NodeTypeIn:
		note(n.Right, truthAllows)
	case ast.NodeTypeIsIn:
		note(n.Entity, truthAllows)
	default:
		ast.Inspect(ast.NewNode(node), func(inner ast.IsNode) bool {
			switch inner.(type) {
			case ast.NodeTypeIn, ast.NodeTypeIsIn:
				gains[membershipChange{joins: true}], gains[membershipChange{joins: false}] = true, true
			}
			return true
		})
	}
}
