package protection

import (
	_ "embed"
	"path"
	"strings"
	"sync"
)

//go:embed words.txt
var wordsFile string

// realWords are programs, subcommands and file names that rules often name on purpose, and that are one edit away
// from others.
var realWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(wordsFile) {
		words[word] = true
	}
	return words
})

// isTypo reports whether a word of a rule is probably a slip for a recorded one. Commands are short and crowded, so
// this is far stricter than the test for tools' names.
func isTypo(written, recorded string, isProgram bool) bool {
	const shortestSwapped, shortestEdited, longestShortOptions = 3, 4, 4
	if max(len(written)-len(recorded), len(recorded)-len(written)) > 1 || written == recorded {
		return false
	}
	extra, lacking := differingParts(written, recorded)
	size := max(len(written), len(recorded))
	switch {
	case strings.HasPrefix(written, "-") && size <= longestShortOptions: // -rf, -fr and -Rf are all meant
		return false
	case strings.ContainsAny(extra+lacking, "0123456789") || realWords()[written]: // pip3 is not pip
		return false
	case strings.EqualFold(written, recorded):
		return true
	case len(extra) == 2 && len(lacking) == 2:
		return size >= shortestSwapped && extra[0] == lacking[1] && extra[1] == lacking[0]
	case len(extra) > 1 || len(lacking) > 1 || size < shortestEdited:
		return false
	case len(recorded) < shortestEdited: // tree is not tee
		return strings.Contains(written, extra+extra)
	case len(extra) == len(lacking): // app.js is not app.ts
		stem := strings.TrimSuffix(written, path.Ext(written))
		return stem == "" || !strings.HasPrefix(recorded, stem+".")
	}
	// A letter before or after a program's name makes a relative, as in zcat and dockerd, unless it is doubled.
	isRelative := written == extra+recorded && !strings.HasPrefix(recorded, extra) ||
		written == recorded+extra && !strings.HasSuffix(recorded, extra)
	return !isProgram || !isRelative
}

// differingParts are two texts without the start and the end that they share.
func differingParts(a, b string) (string, string) {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}
