package traces

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// maxAncestors ends the climb through spans that name each other as parents.
const maxAncestors = 200

// calls joins the sightings of each call, and returns the indexes of the outermost ones in order of their start.
func (f *forest) calls() []int32 {
	slices.SortFunc(f.nodes, func(a, b node) int {
		return cmp.Or(
			cmp.Compare(a.trace, b.trace),
			cmp.Compare(a.id, b.id),
			cmp.Compare(b.detail(), a.detail()),
			cmp.Compare(a.offset, b.offset),
		)
	})
	var traces []trace
	for from := 0; from < len(f.nodes); from = traces[len(traces)-1].to {
		traces = append(traces, f.traceAt(from))
		f.settle(traces[len(traces)-1])
	}
	answered := f.answers()
	if f.isFile {
		f.promote(f.untraced(answered))
	}
	var calls []int32
	var otherTurns []*turnNode
	var words []*node
	for _, t := range traces {
		f.joinOutcomes(t)
		first := len(calls)
		for i := t.from; i < t.to; i++ {
			if !f.nodes[i].layer.isCall() {
				continue
			}
			f.place(t, i)
			if !f.nodes[i].joined {
				calls = append(calls, int32(i))
			}
		}
		f.doubtLogRecords(t)
		f.joinRequests(t, calls[first:])
		otherTurns = append(otherTurns, f.joinTurns(t, calls[first:])...)
		words = append(words, f.wordsIn(t)...)
	}
	slices.SortFunc(calls, func(a, b int32) int { return inOrder(&f.nodes[a], &f.nodes[b]) })
	f.placeTurns(otherTurns, calls)
	f.giveWords(words, calls)
	f.doubtMissingSpans(calls, answered)
	f.joinResults(calls)
	return calls
}

func (n *node) sessionOrTrace() uint64 { return cmp.Or(uint64(n.session), n.trace) }

// bySession sorts calls into their sessions, in the same order.
func (f *forest) bySession(calls []int32) map[uint64][]*node {
	sessions := map[uint64][]*node{}
	for _, at := range calls {
		call := &f.nodes[at]
		sessions[call.sessionOrTrace()] = append(sessions[call.sessionOrTrace()], call)
	}
	return sessions
}

// detail ranks the copies of a span, so that the fullest is found. A Langfuse download has one without metadata.
func (n *node) detail() int {
	switch {
	case n.layer.isCall():
		return 2
	case n.layer != otherSpan, n.isToolNode:
		return 1
	}
	return 0
}

// A trace is a range of the sorted nodes, and the first session that any of them names.
type trace struct {
	from, to int
	session  int32
	sampled  bool
}

func (f *forest) traceAt(from int) trace {
	t := trace{from: from, to: from}
	for t.to < len(f.nodes) && f.nodes[t.to].trace == f.nodes[from].trace {
		t.session = cmp.Or(t.session, f.nodes[t.to].session)
		t.sampled = t.sampled || f.nodes[t.to].sampled
		t.to++
	}
	if t.sampled && t.session != 0 {
		f.sampled[t.session] = true
	}
	return t
}

// find is the node of a trace with an id, or nil.
func (f *forest) find(t trace, id uint64) *node {
	at, found := slices.BinarySearchFunc(f.nodes[t.from:t.to], id, func(n node, id uint64) int {
		return cmp.Compare(n.id, id)
	})
	if !found || id == 0 {
		return nil
	}
	return &f.nodes[t.from+at]
}

// place gives a tool span its session and agent, and joins it to an outer sighting of the same call.
func (f *forest) place(t trace, i int) {
	n := &f.nodes[i]
	if i > t.from && n.id != 0 && f.nodes[i-1].id == n.id && f.nodes[i-1].layer.isCall() {
		f.join(&f.nodes[i-1], i) // exported twice
		return
	}
	mayJoin := true
	parent := n.parent
	for range maxAncestors {
		outer := f.find(t, parent)
		if outer == nil || outer == n {
			break
		}
		if mayJoin && f.sameCall(outer, n) {
			f.join(outer, i)
		}
		mayJoin = mayJoin && (outer.layer == otherSpan || outer.layer == outcomeSpan)
		n.session = cmp.Or(n.session, outer.session)
		n.agent = cmp.Or(n.agent, outer.agent)
		parent = outer.parent
	}
	n.session = cmp.Or(n.session, t.session)
	// If the session was among the lost attributes, the trace that stands in for it is only a part of it.
	n.sampled = t.sampled || n.lostAttributes && n.session == 0
}

// join puts a node, with the sightings that were joined to it, right behind an outer one.
func (f *forest) join(outer *node, inner int) {
	last := &f.nodes[inner]
	last.joined = true
	for n := range f.sightings(last) {
		last = n
	}
	last.next = outer.next
	outer.next = int32(inner + 1)
}

// sightings gives a node and those behind it. It ends even if spans that are each other's parents have made a ring.
func (f *forest) sightings(first *node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		n := first
		for range f.nodes {
			if !yield(n) || n.next == 0 {
				return
			}
			n = &f.nodes[n.next-1]
		}
	}
}

var sameSeparators = strings.NewReplacer("-", "_", ".", "_", "/", "_", ":", "_")

// sameCall allows for a framework's prefix on the name, as in github_create_issue.
func (f *forest) sameCall(outer, inner *node) bool {
	if !outer.layer.isCall() || outer.layer > inner.layer {
		return false
	}
	name, prefixed := f.names[inner.tool], f.names[outer.tool]
	if outer.layer == inner.layer {
		if inner.callID != 0 && outer.callID != 0 {
			return name == prefixed && inner.callID == outer.callID
		}
		return name == prefixed && inner.arguments == outer.arguments
	}
	if name != "" && !strings.HasSuffix("_"+sameSeparators.Replace(prefixed), "_"+sameSeparators.Replace(name)) {
		return false
	}
	// A second request with other arguments is another call; with the same, it is a retry or another round.
	for other := range f.sightings(outer) {
		if other.layer == inner.layer && other.parent == inner.parent && other.arguments != inner.arguments {
			return false
		}
	}
	return true
}
