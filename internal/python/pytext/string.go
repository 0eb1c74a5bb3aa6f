package pytext

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Unquote decodes a valid JSON string literal. Unlike Go's decoders it keeps lone surrogates.
func Unquote(literal string) string {
	s := literal[1 : len(literal)-1]
	at := strings.IndexByte(s, '\\')
	if at < 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for ; at >= 0; at = strings.IndexByte(s, '\\') {
		out.WriteString(s[:at])
		for s = s[at:]; s != "" && s[0] == '\\'; {
			r, size := decodeEscape(s)
			s = s[size:]
			if r < utf8.RuneSelf {
				out.WriteByte(byte(r))
			} else {
				out.Write(appendRune(make([]byte, 0, utf8.UTFMax), r))
			}
		}
	}
	out.WriteString(s)
	return out.String()
}

// meanings has what each letter stands for after a backslash.
var meanings = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '"': '"', '\\': '\\', '/': '/'}

// decodeEscape reads the escape that starts s. A surrogate pair counts as one.
func decodeEscape(s string) (r rune, size int) {
	if s[1] != 'u' {
		return rune(meanings[s[1]]), len(`\n`)
	}
	r = hexEscape(s)
	if rest := s[hexEscapeSize:]; utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
		if pair := utf16.DecodeRune(r, hexEscape(rest)); pair != utf8.RuneError {
			return pair, 2 * hexEscapeSize
		}
	}
	return r, hexEscapeSize
}

const hexEscapeSize = len(`\uFFFF`)

func hexEscape(s string) rune {
	n, _ := strconv.ParseUint(s[len(`\u`):hexEscapeSize], 16, 16) // the literal is valid
	return rune(n)
}

// appendRune is utf8.AppendRune that also writes surrogates.
func appendRune(out []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(out, r)
}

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
