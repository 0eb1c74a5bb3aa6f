// Package glob matches the patterns that name tools and agents. They are Python's fnmatch, as in AG2.
package glob

import (
	"slices"
	"strings"
	"unicode"

	"github.com/woulddeny/woulddeny/internal/python/pytext"
)

// Pattern is a pattern of Python's fnmatch.fnmatchcase. Every string is a valid one.
type Pattern struct {
	source string
	// The pattern is a plain start, and then the parts.
	start string
	parts []globPart
}

// A globPart is a star, or one character that is (or is not) in the ranges.
type globPart struct {
	star, negated bool
	ranges        [][2]rune
}

// New compiles a pattern.
func New(pattern string) Pattern {
	plain := strings.IndexFunc(pattern, isSpecial)
	if plain < 0 {
		return Pattern{source: pattern, start: pattern}
	}
	g := Pattern{source: pattern, start: pattern[:plain]}
	for rest := pytext.Runes(pattern[plain:]); len(rest) > 0; {
		c := rest[0]
		rest = rest[1:]
		part := globPart{ranges: [][2]rune{{c, c}}}
		switch c {
		case '*':
			part = globPart{star: true}
		case '?':
			part = globPart{negated: true}
		case '[':
			if end := bracketEnd(rest); end >= 0 {
				part, rest = bracket(rest[:end]), rest[end+1:]
			}
		}
		g.parts = append(g.parts, part)
	}
	return g
}

// Matches is Match for a pattern that is used once. Most are ruled out by their start, before they are compiled.
func Matches(pattern, name string) bool {
	for i := 0; i < len(pattern) && !isSpecial(rune(pattern[i])); i++ {
		if i == len(name) || name[i] != pattern[i] {
			return false
		}
	}
	return New(pattern).Match(name)
}

func isSpecial(c rune) bool { return c == '*' || c == '?' || c == '[' || c > unicode.MaxASCII }

// bracketEnd finds the closing bracket. One that comes first is an ordinary member.
func bracketEnd(rest []rune) int {
	from := 1
	if len(rest) > 0 && rest[0] == '!' {
		from = 2
	}
	if from < len(rest) {
		if at := slices.Index(rest[from:], ']'); at >= 0 {
			return from + at
		}
	}
	return -1
}

func bracket(body []rune) globPart {
	var part globPart
	if body[0] == '!' {
		part.negated, body = true, body[1:]
	}
	for len(body) > 0 {
		low, high, size := body[0], body[0], 1
		if len(body) >= 3 && body[1] == '-' {
			high, size = body[2], 3
		}
		body = body[size:]
		switch {
		case low > high: // Python drops a reversed range.
		case low == '!' && !part.negated && len(part.ranges) == 0:
			// Python looks for the "!" only afterwards, so one that a dropped range leaves first negates.
			part.negated = true
			if size == 3 {
				part.ranges = append(part.ranges, [2]rune{'-', '-'}, [2]rune{high, high})
			}
		default:
			part.ranges = append(part.ranges, [2]rune{low, high})
		}
	}
	return part
}

func (p *globPart) accepts(r rune) bool {
	for _, bounds := range p.ranges {
		if bounds[0] <= r && r <= bounds[1] {
			return !p.negated
		}
	}
	return p.negated
}

// Match reports whether the whole name fits the pattern.
func (g Pattern) Match(name string) bool {
	if !strings.HasPrefix(name, g.start) {
		return false
	}
	part, at := 0, len(g.start)
	// After a mismatch, the latest star takes one more character and matching resumes behind it.
	starPart, starAt := -1, 0
	for at < len(name) {
		r, size := pytext.DecodeRune(name[at:])
		switch {
		case part < len(g.parts) && g.parts[part].star:
			part++
			if part == len(g.parts) {
				return true
			}
			starPart, starAt = part, at
		case part < len(g.parts) && g.parts[part].accepts(r):
			part, at = part+1, at+size
		case starPart < 0:
			return false
		default:
			_, size = pytext.DecodeRune(name[starAt:])
			starAt += size
			part, at = starPart, starAt
		}
	}
	for part < len(g.parts) && g.parts[part].star {
		part++
	}
	return part == len(g.parts)
}

func (g Pattern) String() string { return g.source }

// MarshalText writes the pattern as it was given.
func (g Pattern) MarshalText() ([]byte, error) { return []byte(g.source), nil }

// Set matches what any of its patterns matches.
type Set []Pattern

// NewSet compiles patterns.
func NewSet(patterns []string) Set {
	globs := make(Set, len(patterns))
	for i, pattern := range patterns {
		globs[i] = New(pattern)
	}
	return globs
}

// Match reports whether one of the patterns fits the name.
func (gs Set) Match(name string) bool {
	for i := range gs {
		if gs[i].Match(name) {
			return true
		}
	}
	return false
}

// Admits is Match for a filter: an empty one lets everything through.
func (gs Set) Admits(name string) bool { return len(gs) == 0 || gs.Match(name) }

// Escape returns the pattern that matches name alone.
func Escape(name string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(name)
}
