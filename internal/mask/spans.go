package mask

import (
	"cmp"
	"slices"
	"strings"
)

// placeholder stands for a secret, of which not even the length is shown.
const placeholder = "[secret]"

// A span is a stretch of a text, in bytes.
type span struct{ start, end int }

// cover puts the placeholder for each secret, and turns the shaped stretches into their Shape. Spans may overlap.
func cover(text string, secrets, shaped []span) string {
	if len(secrets)+len(shaped) == 0 {
		return text
	}
	var out strings.Builder
	shaped = merged(shaped)
	at := 0
	copyUpTo := func(end int) {
		for ; len(shaped) > 0 && shaped[0].start < end; shaped = shaped[1:] {
			if shaped[0].end <= at {
				continue
			}
			from, to := max(at, shaped[0].start), min(end, shaped[0].end)
			out.WriteString(text[at:from])
			out.WriteString(Shape(text[from:to]))
			at = to
			if shaped[0].end > end {
				break // it goes on after the secret
			}
		}
		out.WriteString(text[at:end])
	}
	for _, secret := range merged(secrets) {
		copyUpTo(secret.start)
		out.WriteString(placeholder)
		at = secret.end
	}
	copyUpTo(len(text))
	return out.String()
}

// merged sorts spans, and joins those that touch.
func merged(spans []span) (joined []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		last := len(joined) - 1
		switch {
		case s.start >= s.end:
		case last >= 0 && s.start <= joined[last].end:
			joined[last].end = max(joined[last].end, s.end)
		default:
			joined = append(joined, s)
		}
	}
	return joined
}
