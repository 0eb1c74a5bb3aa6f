package mask

import (
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// margin is how much more is masked than is shown, so that a cut cannot hide a match from the patterns.
const margin = 2000

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

// Clipped is Value on the first bytes of a text of any size.
func (m *Masker) Clipped(path, text string, size int) string {
	trimmed := strings.TrimSpace(text)
	if len(text) > size+margin && startsLikeJSON(trimmed) && isJSON(trimmed) {
		return m.Excerpt(jsontree.Parse(trimmed), size)
	}
	return clip(m.Value(path, clip(text, size+margin)), size)
}

// Leaf is Clipped for a value at a path within root. What stands around it may show it to be a secret.
func (m *Masker) Leaf(root, leaf jsontree.Value, path string, size int) string {
	if m == nil {
		return clip(leaf.Text(), size)
	}
	at := placeOf(place{}, root, leaf)
	if isSensitive(at.key) {
		path = at.key
	}
	return m.Clipped(path, at.text(leaf), size)
}

// Excerpt is JSON on the first bytes of a value of any size.
func (m *Masker) Excerpt(v jsontree.Value, size int) string {
	if m == nil {
		return clip(v.Raw(), size)
	}
	return clip(string(m.appendJSON(nil, place{}, v, size)), size)
}
