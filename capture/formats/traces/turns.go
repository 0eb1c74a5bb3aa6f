package traces

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// isTurn reports whether the node's text is a turn, and not a call.
func (n *node) isTurn() bool { return n.length > 0 && n.layer <= agentSpan }

// A turnNode is a model's span that counts as a turn.
type turnNode struct {
	*node
	// firstCall is the start of the first tool's span inside it, or 0. From then on its time is not the model's.
	firstCall int64
	called    bool
}

// callTurns are the turns that go with one call.
type callTurns struct {
	own    *turnNode
	others []*turnNode
}

func (f *forest) turnsOf(call *node) *callTurns {
	if f.turns[call] == nil {
		f.turns[call] = &callTurns{}
	}
	return f.turns[call]
}

// turnsIn lists a trace's turns in order of their start. A framework, its client and the provider's library may each
// have a span of one turn, one inside the other, and only the innermost counts.
func (f *forest) turnsIn(t trace) []*turnNode {
	byID := map[uint64]*turnNode{}
	for i := t.from; i < t.to; i++ {
		if n := &f.nodes[i]; n.isTurn() && byID[n.id] == nil {
			byID[n.id] = &turnNode{node: n}
		}
	}
	if len(byID) == 0 {
		return nil
	}
	wrappers := map[uint64]bool{}
	for i := t.from; i < t.to; i++ {
		n := &f.nodes[i]
		if !n.isTurn() && !n.layer.isCall() || n.onlyAsked {
			continue
		}
		switch outer := f.turnAround(t, n, byID); {
		case outer == nil:
		case n.isTurn():
			wrappers[outer.id] = true
		case outer.firstCall == 0 || n.start < outer.firstCall:
			outer.firstCall = n.start
		}
	}
	var turns []*turnNode
	for id, turn := range byID {
		if !wrappers[id] {
			turns = append(turns, turn)
		}
	}
	slices.SortFunc(turns, byStart)
	return turns
}

func byStart(a, b *turnNode) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.id, b.id))
}

// turnAround is the nearest turn above a span, or nil. What happens inside a tool is no part of the turn above that.
func (f *forest) turnAround(t trace, n *node, turns map[uint64]*turnNode) *turnNode {
	for range maxAncestors {
		if n = f.find(t, n.parent); n == nil || n.layer.isCall() {
			return nil
		}
		if turn := turns[n.id]; turn != nil {
			return turn
		}
	}
	return nil
}

// joinTurns gives each call of a trace the turn that names its id, or else the last to start before it.
// It returns the turns that are left.
func (f *forest) joinTurns(t trace, calls []int32) []*turnNode {
	turns := f.turnsIn(t)
	if len(turns) == 0 {
		return nil
	}
	askedAt := map[uint64][]int64{}
	for i := t.from; i < t.to; i++ {
		if n := &f.nodes[i]; n.layer == modelRequest && n.callID != 0 {
			askedAt[n.callID] = append(askedAt[n.callID], n.start)
		}
	}
	lastBy := func(start int64) int {
		return sort.Search(len(turns), func(i int) bool { return turns[i].start > start }) - 1
	}
	for _, at := range calls {
		call := &f.nodes[at]
		found := lastBy(call.start)
		if starts := askedAt[call.callID]; len(starts) == 1 { // an id that is used again tells nothing
			if named := lastBy(starts[0]); named >= 0 && turns[named].start == starts[0] {
				found = named
			}
		}
		if found >= 0 {
			f.turnsOf(call).own, turns[found].called = turns[found], true
		}
	}
	for _, turn := range turns {
		turn.session = cmp.Or(turn.session, t.session)
	}
	return slices.DeleteFunc(turns, func(turn *turnNode) bool { return turn.called })
}

// placeTurns gives each turn that made no call to its session's next call, or else to the last. The calls are in order.
func (f *forest) placeTurns(turns []*turnNode, calls []int32) {
	if len(turns) == 0 {
		return
	}
	sessions := f.bySession(calls)
	slices.SortFunc(turns, byStart)
	for _, turn := range turns {
		if own := sessions[turn.sessionOrTrace()]; len(own) > 0 {
			next := sort.Search(len(own)-1, func(i int) bool { return own[i].start >= turn.start })
			to := f.turnsOf(own[next])
			to.others = append(to.others, turn)
		}
	}
}

// addTurns puts its turns on a call.
func (f *forest) addTurns(call *toolcall.Call, outermost *node) error {
	found := f.turns[outermost]
	if found == nil {
		return nil
	}
	var turns toolcall.Turns
	for _, n := range found.all() {
		text, err := f.texts.get(n.offset, n.length)
		if err != nil {
			return err
		}
		turn := decodeTurn(text)
		if n.firstCall != 0 {
			untilCall := float64(n.firstCall-n.start) / float64(time.Millisecond)
			turn.DurationMS = max(min(turn.DurationMS, untilCall), 0)
		}
		if n == found.own {
			turns.Own = &turn
		} else {
			turns.Others = append(turns.Others, turn)
		}
	}
	call.AddTurns(turns)
	return nil
}

func (c *callTurns) all() []*turnNode {
	switch {
	case c == nil:
		return nil
	case c.own == nil:
		return c.others
	}
	return append([]*turnNode{c.own}, c.others...)
}

// encodeTurn writes a turn as a call record has it, since a live trace's texts outlast the process.
func encodeTurn(turn toolcall.Turn) string {
	var holder toolcall.Call
	holder.AddTurns(toolcall.Turns{Own: &turn})
	return string(holder.Extra)
}

func decodeTurn(text string) toolcall.Turn {
	turn, _ := toolcall.TurnsIn(toolcall.JSON(text))
	return *cmp.Or(turn, &toolcall.Turn{})
}
