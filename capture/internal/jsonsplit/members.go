package jsonsplit

import (
	"iter"
	"strings"
)

// Members gives the keys and values of a valid object, or the items of a valid list with empty keys, as they are
// written. It decodes and copies nothing. On any other text it ends early.
func Members(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if text == "" || !Opens(text[0]) {
			return
		}
		for at := skipSeparators(text, 1); at < len(text) && !closes(text[at]); {
			var key string
			if text[0] == '{' {
				end := stringEnd(text, at)
				key, at = text[at:end], skipSeparators(text, end)
			}
			end := valueEnd(text, at)
			if end == at || !yield(key, text[at:end]) {
				return
			}
			at = skipSeparators(text, end)
		}
	}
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
