package jsontree

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Unquote decodes a valid JSON string literal. Unlike Go's decoders it keeps a lone surrogate,
// in its three-byte form.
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
