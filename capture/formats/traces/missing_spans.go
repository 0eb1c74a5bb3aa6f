package traces

import "slices"

const missingSpansDoubt = "a model got more results from a tool than the tool has spans, so calls are missing; " +
	"export every span"

// An answerKey is what a request and its result have in common.
type answerKey struct{ callID, scope uint64 }

func (n *node) answerKey() answerKey {
	if n.hasUniqueID { // without a span around them, each request to the model is a trace of its own
		return answerKey{callID: n.callID}
	}
	return answerKey{n.callID, n.trace}
}

// answers has the latest time at which a model was sent each result.
type answers map[answerKey]int64

func (f *forest) answers() answers {
	all := answers{}
	for i := range f.nodes {
		if n := &f.nodes[i]; n.layer == modelResult {
			for _, key := range []answerKey{{callID: n.callID}, {n.callID, n.trace}} {
				all[key] = max(all[key], n.start)
			}
		}
	}
	return all
}

func (a answers) has(request *node) bool {
	latest, sent := a[request.answerKey()]
	return sent && (request.hasUniqueID || latest > request.start)
}

// withoutSpans takes a tool's requests and its spans. It gives the answered requests whose id no span has, provided
// that every span has a request's id.
func withoutSpans(requests, spans []*node, answered answers) (missing []*node) {
	asked, ran := map[uint64]bool{}, map[uint64]bool{}
	for _, n := range requests {
		asked[n.callID] = n.callID != 0
	}
	if slices.ContainsFunc(spans, func(n *node) bool { return !asked[n.callID] }) {
		return nil
	}
	for _, n := range spans {
		ran[n.callID] = true
	}
	// A framework may show its client's request again, under an id of its own.
	type content struct{ trace, arguments uint64 }
	shown := map[content]bool{}
	for _, n := range requests {
		if ran[n.callID] {
			shown[content{n.trace, n.arguments}] = true
		}
	}
	for _, n := range requests {
		if n.callID != 0 && !ran[n.callID] && !shown[content{n.trace, n.arguments}] && answered.has(n) {
			missing = append(missing, n)
		}
	}
	return missing
}

// doubtMissingSpans doubts a file in which a tool that has spans has more answered requests than calls.
func (f *forest) doubtMissingSpans(calls []int32, answered answers) {
	if len(answered) == 0 {
		return
	}
	// spare is a tool's calls less its answered requests.
	traced, spare := map[string]bool{}, map[string]int{}
	for _, at := range calls {
		var names []string // each layer may have its own
		for n := range f.sightings(&f.nodes[at]) {
			if name := f.names[n.tool]; n.layer.isCall() && !n.onlyAsked && !slices.Contains(names, name) {
				names = append(names, name)
				traced[name] = true
				spare[name]++
			}
		}
	}
	// A short id may come again, or be missing. Then only the arguments tell requests apart.
	type request struct {
		answerKey
		tool      string
		arguments uint64
	}
	counted := map[request]bool{}
	for i := range f.nodes {
		n := &f.nodes[i]
		if n.layer != modelRequest && !n.onlyAsked {
			continue
		}
		r := request{answerKey: n.answerKey(), tool: tracedAs(f.names[n.tool], traced)}
		if !n.hasUniqueID {
			r.arguments = n.arguments
		}
		if n.onlyAsked {
			spare[r.tool]++
		}
		if r.tool != "" && answered.has(n) && !counted[r] {
			counted[r] = true
			spare[r.tool]--
		}
	}
	for _, count := range spare {
		if count < 0 {
			f.out.Doubt(missingSpansDoubt)
		}
	}
}
