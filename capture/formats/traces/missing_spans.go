package traces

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

// withoutSpans takes the requests for tools that have spans, by tool. It gives those that were answered, though no
// span has their id or their arguments. Where that does not tell which spans are missing, it doubts the file.
func (f *forest) withoutSpans(byTool map[string][]*node) (missing []*node) {
	if len(byTool) == 0 {
		return nil
	}
	answers, spans := map[answerKey]bool{}, map[string][]*node{}
	askedIDs, askedArguments := hashSet{}, hashSet{}
	for _, requests := range byTool {
		for _, n := range requests {
			askedIDs.add(n.callID)
			askedArguments.add(n.arguments)
		}
	}
	ranIDs, ranArguments := hashSet{}, hashSet{}
	for i := range f.nodes {
		switch n := &f.nodes[i]; {
		case n.layer == modelResult:
			answers[answerKey{callID: n.callID}], answers[answerKey{n.callID, n.trace}] = true, true
		case !n.layer.isCall() && n.layer != outcomeSpan:
		case askedIDs[n.callID]:
			ranIDs.add(n.callID)
			spans[f.names[n.tool]] = append(spans[f.names[n.tool]], n)
		default:
			ranArguments.add(n.arguments)
			spans[f.names[n.tool]] = append(spans[f.names[n.tool]], n)
		}
	}
	for tool, requests := range byTool {
		// A span that is like no request may be that of any.
		canTell := true
		for _, n := range spans[tool] {
			canTell = canTell && (askedIDs[n.callID] || askedArguments[n.arguments])
		}
		others := map[answerKey]bool{}
		for _, n := range requests {
			switch {
			case !answers[n.answerKey()]:
			case canTell && !ranIDs[n.callID] && !ranArguments[n.arguments]:
				missing = append(missing, n)
			default:
				others[n.answerKey()] = true
			}
		}
		if len(others) > len(spans[tool]) {
			f.out.Doubt(missingSpansDoubt)
		}
	}
	return missing
}

// A hashSet never has 0, which stands for unknown.
type hashSet map[uint64]bool

func (s hashSet) add(hash uint64) { s[hash] = hash != 0 }
