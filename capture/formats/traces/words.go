package traces

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// wordsIn lists the nodes of a trace that have a person's words. A program also puts its own texts to models in the
// user's role. So only the trace's first conversation counts, and nothing that happens inside a tool.
func (f *forest) wordsIn(t trace) (found []*node) {
	for i := t.from; i < t.to; i++ {
		if n := &f.nodes[i]; n.layer == personsWords && f.placeWords(t, n) {
			found = append(found, n)
		}
	}
	if found == nil {
		return nil
	}
	opening := slices.MinFunc(found, inOrder).arguments
	return slices.DeleteFunc(found, func(n *node) bool { return n.arguments != opening })
}

func inOrder(a, b *node) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.offset, b.offset))
}

// placeWords gives words their session, and reports whether they lie outside all tools.
func (f *forest) placeWords(t trace, words *node) bool {
	n := words
	for range maxAncestors {
		if n = f.find(t, n.parent); n == nil {
			break
		}
		if n.layer.isCall() {
			return false
		}
		words.session = cmp.Or(words.session, n.session)
	}
	words.session = cmp.Or(words.session, t.session)
	return true
}

// giveWords hands words to their session's next call. The calls are in order.
func (f *forest) giveWords(words []*node, calls []int32) {
	if len(words) == 0 {
		return
	}
	sessions := f.bySession(calls)
	slices.SortFunc(words, inOrder)
	// Where calls are only text, as in smolagents, each history has the same words after its last call.
	latest := map[uint64]uint64{}
	for _, n := range words {
		session := n.sessionOrTrace()
		own, said := sessions[session], n.callID^n.trace
		next := sort.Search(len(own), func(i int) bool { return own[i].start >= n.start })
		if next < len(own) && latest[session] != said {
			f.words[own[next]] = append(f.words[own[next]], n)
		}
		latest[session] = said
	}
}

// request is what the person wrote before a call.
func (f *forest) request(call *node) (request string, _ error) {
	for _, n := range f.words[call] {
		words, err := f.texts.get(n.offset, n.length)
		if err != nil {
			return "", err
		}
		if strings.HasPrefix(words, request) { // a later history repeats an earlier one
			request = ""
		}
		request = reader.JoinRequests(request, words)
	}
	return strings.ToValidUTF8(request, "\uFFFD"), nil
}
