// Package pytext treats text and JSON values the way CPython does: str(), repr(), ==, len() and str.lower().
//
// Character properties come from Go's Unicode tables (15.0, as in Python 3.12). A lone surrogate, which a Python string
// can hold, is kept in its three-byte form; DecodeRune reads it back.
package pytext

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// DecodeRune is utf8.DecodeRuneInString that also reads surrogates.
func DecodeRune(s string) (rune, int) {
	if len(s) >= 3 && s[0] == 0xed && s[1] >= 0xa0 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}

// Runes splits s into code points.
func Runes(s string) []rune {
	runes := make([]rune, 0, Len(s))
	for len(s) > 0 {
		r, size := DecodeRune(s)
		runes = append(runes, r)
		s = s[size:]
	}
	return runes
}

// Len is Python's len(): the number of code points.
func Len(s string) int {
	n := 0
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			n++
		}
	}
	return n
}

// Lower is Python's str.lower(), which differs from strings.ToLower on İ and a final Σ.
func Lower(s string) string {
	if Len(s) == len(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}
