package traces

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// answerTools start the names of tools that frameworks offer a model only to take its answer or to change agents.
var answerTools = []string{"final_result", "final_answer", "transfer_to_"}

// untraced lists the requests for which a file has no span. They are all that shows of those calls.
func (f *forest) untraced(answered answers) (requests []*node) {
	ids, traced, spans := map[uint64]bool{}, map[string]bool{}, map[string][]*node{}
	for i := range f.nodes {
		if n := &f.nodes[i]; n.layer.isCall() || n.layer == outcomeSpan {
			ids[n.callID] = n.callID != 0
			name := f.names[n.tool]
			traced[name] = true
			if len(answered) > 0 {
				spans[name] = append(spans[name], n)
			}
		}
	}
	ofTraced := map[string][]*node{}
	for i := range f.nodes {
		n := &f.nodes[i]
		name := f.names[n.tool]
		if n.layer != modelRequest || hasAnyPrefix(name, answerTools) {
			continue
		}
		if tool := tracedAs(name, traced); tool != "" {
			ofTraced[tool] = append(ofTraced[tool], n)
		} else if !ids[n.callID] {
			requests = append(requests, n)
		}
	}
	for tool, asked := range ofTraced {
		requests = append(requests, withoutSpans(asked, spans[tool], answered)...)
	}
	return requests
}

// tracedAs is the traced tool that a model knows by a name, which may have a framework's prefix. It is empty for none.
func tracedAs(name string, traced map[string]bool) string {
	if traced[name] {
		return name
	}
	for i, c := range name {
		if strings.ContainsRune("_-./:", c) && traced[name[i+1:]] {
			return name[i+1:]
		}
	}
	return ""
}

// promote makes calls of requests. A framework, its client and the provider's library may each show one request, and
// then the innermost counts, or of those with a unique id the first.
func (f *forest) promote(requests []*node) {
	type sighting struct {
		trace, span, callID, arguments uint64
		tool                           int32
	}
	sightingIn := func(span uint64, n *node) sighting { return sighting{n.trace, span, n.callID, n.arguments, n.tool} }
	shownInside := map[sighting]bool{}
	for _, n := range requests {
		t := f.traceOf(n)
		outer := f.find(t, n.parent)
		for range maxAncestors {
			if outer == nil {
				break
			}
			if outer = f.find(t, outer.parent); outer != nil && outer.id != n.parent {
				shownInside[sightingIn(outer.id, n)] = true
			}
		}
	}
	slices.SortFunc(requests, inOrder)
	taken := map[uint64]bool{}
	for _, n := range requests {
		if shownInside[sightingIn(n.parent, n)] || n.hasUniqueID && taken[n.callID] {
			continue
		}
		taken[n.callID] = true
		n.layer, n.onlyAsked = frameworkSpan, true
	}
}

// traceOf is the range of the sorted nodes that a node is in.
func (f *forest) traceOf(n *node) trace {
	from := sort.Search(len(f.nodes), func(i int) bool { return f.nodes[i].trace >= n.trace })
	to := sort.Search(len(f.nodes), func(i int) bool { return f.nodes[i].trace > n.trace })
	return trace{from: from, to: to}
}

// joinResults gives each call that was only asked for the result with its id that a model was sent next.
func (f *forest) joinResults(calls []int32) {
	waiting := map[answerKey][]int32{}
	for _, at := range calls {
		if n := &f.nodes[at]; n.onlyAsked && n.callID != 0 {
			waiting[n.answerKey()] = append(waiting[n.answerKey()], at)
		}
	}
	for i := range f.nodes {
		result := &f.nodes[i]
		if result.layer != modelResult || len(waiting) == 0 {
			continue
		}
		asked := waiting[answerKey{result.callID, result.trace}]
		if asked == nil {
			asked = waiting[answerKey{result.callID, 0}]
		}
		before := sort.Search(len(asked), func(i int) bool { return f.nodes[asked[i]].start >= result.start }) - 1
		if before < 0 {
			continue
		}
		// Parallel calls that share an id cannot be told apart.
		call := &f.nodes[asked[before]]
		if call.next == 0 && (before == 0 || f.nodes[asked[before-1]].parent != call.parent) {
			f.join(call, i)
		}
	}
}

// encodeResult and addResult write and read the text of a modelResult.
func encodeResult(status string, result toolcall.JSON) string { return status + " " + string(result) }

func addResult(call *toolcall.Call, text string) {
	status, result, _ := strings.Cut(text, " ")
	call.Status, call.Result = status, cmp.Or(call.Result, toolcall.JSON(result))
}
