package glob

import (
	"slices"
	"unicode"
)

// Overlaps reports whether some name fits both patterns.
func (g Pattern) Overlaps(other Pattern) bool {
	a, b := g.allParts(), other.allParts()
	// reached[i][j] says that some text fits both a[:i] and b[:j], or goes on into a star that follows them.
	reached := make([][]bool, len(a)+1)
	for i := range reached {
		reached[i] = make([]bool, len(b)+1)
	}
	reached[0][0] = true
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			if !reached[i][j] {
				continue
			}
			starInA, starInB := i < len(a) && a[i].star, j < len(b) && b[j].star
			// A star may end here, or take the other pattern's next character.
			if starInA || starInB && i < len(a) && a[i].shares(&a[i]) {
				reached[i+1][j] = true
			}
			if starInB || starInA && j < len(b) && b[j].shares(&b[j]) {
				reached[i][j+1] = true
			}
			if i < len(a) && j < len(b) && a[i].shares(&b[j]) {
				reached[i+1][j+1] = true
			}
		}
	}
	return reached[len(a)][len(b)]
}

// allParts spells out the plain start too.
func (g Pattern) allParts() (all []globPart) {
	for _, c := range g.start {
		all = append(all, globPart{ranges: [][2]rune{{c, c}}})
	}
	return append(all, g.parts...)
}

// shares reports whether both parts accept some character. The least of those is where a range begins or has ended.
func (p *globPart) shares(other *globPart) bool {
	tries := []rune{0}
	for _, bounds := range slices.Concat(p.ranges, other.ranges) {
		tries = append(tries, bounds[0], min(bounds[1]+1, unicode.MaxRune))
	}
	return slices.ContainsFunc(tries, func(r rune) bool { return p.accepts(r) && other.accepts(r) })
}

// Within reports whether the set is known to match every name that the pattern does:
// it has the same pattern, or matches the pattern's only name.
func (g Pattern) Within(set Set) bool {
	if slices.ContainsFunc(set, func(other Pattern) bool { return other.source == g.source }) {
		return true
	}
	var name []rune
	for _, part := range g.allParts() {
		if part.negated || len(part.ranges) != 1 || part.ranges[0][0] != part.ranges[0][1] {
			return false
		}
		name = append(name, part.ranges[0][0])
	}
	return set.Match(string(name))
}
