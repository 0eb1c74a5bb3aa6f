package traces

import (
	"cmp"
	"slices"
)

// settle decides what the spans of a trace are where that depends on their parents.
func (f *forest) settle(t trace) {
	for i := t.from; i < t.to; i++ {
		n := &f.nodes[i]
		if !n.needsToolNode && !n.isEvent {
			continue
		}
		switch parent := f.find(t, n.parent); {
		case parent == nil:
		case n.needsToolNode && !parent.isToolNode:
			n.layer = otherSpan // a step inside a tool
		case n.isEvent && parent.layer == agentSpan:
			n.tool = cmp.Or(parent.tool, n.tool) // an event's name has the tool's namespace, not its name
		}
	}
}

// joinOutcomes joins each span that tells how a call ended to that call: its parent, or for an event the start
// beside it. An event without a start is the only sign of its call, and so becomes one.
func (f *forest) joinOutcomes(t trace) {
	var events []int
	for i := t.from; i < t.to; i++ {
		n := &f.nodes[i]
		isRepeat := i > t.from && n.id != 0 && f.nodes[i-1].id == n.id
		switch {
		case isRepeat:
		case n.isEvent && (n.layer == outcomeSpan || n.layer.isCall()):
			events = append(events, i)
		case n.layer == outcomeSpan:
			if parent := f.find(t, n.parent); parent != nil && parent.layer.isCall() {
				f.join(parent, i)
			}
		}
	}
	slices.SortFunc(events, func(a, b int) int {
		first, second := &f.nodes[a], &f.nodes[b]
		return cmp.Or(cmp.Compare(first.start, second.start), cmp.Compare(second.layer, first.layer))
	})
	type key struct {
		parent, arguments uint64
		tool              int32
	}
	// An error need not repeat the arguments, so each start is also kept under none.
	started := map[key]*node{}
	for _, i := range events {
		n := &f.nodes[i]
		own := key{n.parent, n.arguments, n.tool}
		switch start := started[own]; {
		case n.layer.isCall():
			started[own] = n
			started[key{n.parent, 0, n.tool}] = n
		case start != nil:
			f.join(start, i)
		default:
			n.layer = frameworkSpan
		}
	}
}
