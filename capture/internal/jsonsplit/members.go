package jsonsplit

import (
	"strings"
)

// These functions find the parts of JSON that is in memory and valid, and decode or copy nothing.
// On any other text they end early.

// EachMember gives the keys and values, as they are written, of the object that starts a text, and returns its end.
func EachMember(text string, each func(key, value string)) (end int) {
	at := skipSeparators(text, 1)
	for at < len(text) && text[at] == '"' {
		keyEnd := stringEnd(text, at)
		start := skipSeparators(text, keyEnd)
		end := valueEnd(text, start)
		each(text[at:keyEnd], text[start:end])
		at = skipSeparators(text, end)
	}
	return min(at+1, len(text))
}

// FirstValue is the value that starts a text.
func FirstValue(text string) string { return text[:valueEnd(text, 0)] }

// NextItem is the rest of a list from its next item on, or empty at its end.
func NextItem(rest string) string {
	at := skipSeparators(rest, 0)
	if at == len(rest) || closes(rest[at]) {
		return ""
	}
	return rest[at:]
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipSeparators(text string, at int) int {
	for at < len(text) && isSeparator(text[at]) {
		at++
	}
	return at
}

func valueEnd(text string, at int) int {
	for depth := 0; at < len(text); {
		switch c := text[at]; {
		case c == '"':
			at = stringEnd(text, at)
			if depth == 0 {
				return at
			}
			continue
		case Opens(c):
			depth++
		case depth == 0 && (isSeparator(c) || closes(c)):
			return at // a number or a word ends before this byte
		case closes(c):
			depth--
			if depth == 0 {
				return at + 1
			}
		}
		at++
	}
	return at
}

// stringEnd is the place after the string that starts at a quote.
func stringEnd(text string, start int) int {
	for at := start + 1; ; at++ {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		escaped := false
		for i := at - 1; i > start && text[i] == '\\'; i-- {
			escaped = !escaped
		}
		if !escaped {
			return at + 1
		}
	}
}
