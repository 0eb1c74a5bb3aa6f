package pytext

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// Place is the part of a repr that a key or a leaf takes up.
type Place struct {
	Start, End int
	Path       string
}

// Str is Python's str() of the value.
func Str(v jsontree.Value) string {
	if v.Kind() == jsontree.String {
		return v.Text()
	}
	return string(AppendRepr(nil, v))
}

// AppendRepr appends Python's repr() of the value.
func AppendRepr(out []byte, v jsontree.Value) []byte { return appendRepr(out, v, "", nil) }

// Layout is the repr without the paths that omit (which may be nil) selects, and
// the place of every key and leaf in it, in order.
func Layout(v jsontree.Value, omit func(path string) bool) (string, []Place) {
	l := layout{omit: omit}
	return string(appendRepr(nil, v, "", &l)), l.places
}

type layout struct {
	omit   func(path string) bool
	places []Place
}

func (l *layout) add(start, end int, path string) {
	if l == nil {
		return
	}
	if n := len(l.places); n > 0 && l.places[n-1].Path == path {
		l.places[n-1].End = end
		return
	}
	l.places = append(l.places, Place{Start: start, End: end, Path: path})
}

func appendRepr(out []byte, v jsontree.Value, path string, l *layout) []byte {
	start := len(out)
	raw := v.Raw()
	switch v.Kind() {
	case jsontree.Array, jsontree.Object:
		opening, closing := raw[0], raw[len(raw)-1]
		out = append(out, opening)
		out = appendItems(out, v, path, l)
		return append(out, closing)
	case jsontree.String:
		out = appendStringRepr(out, raw)
	case jsontree.Float:
		out = appendFloatRepr(out, v.Float())
	case jsontree.Null:
		out = append(out, "None"...)
	case jsontree.Bool:
		if raw == "true" {
			out = append(out, "True"...)
		} else {
			out = append(out, "False"...)
		}
	case jsontree.Int:
		if raw == "-0" {
			raw = "0"
		}
		out = append(out, raw...)
	}
	l.add(start, len(out), path)
	return out
}

func appendItems(out []byte, v jsontree.Value, path string, l *layout) []byte {
	first := true
	for item := range v.Items() {
		itemPath := ""
		if l != nil {
			itemPath = v.PathOf(path, item)
			if l.omit != nil && l.omit(itemPath) {
				continue
			}
		}
		if !first {
			out = append(out, ", "...)
		}
		first = false
		if v.Kind() == jsontree.Object {
			start := len(out)
			out = append(appendStringRepr(out, item.RawKey()), ": "...)
			l.add(start, len(out), itemPath)
		}
		out = appendRepr(out, item, itemPath, l)
	}
	return out
}

// appendStringRepr appends the repr of the string that the JSON literal stands for.
func appendStringRepr(out []byte, literal string) []byte {
	if s := literal[1 : len(literal)-1]; isPlain(s) {
		out = append(out, '\'')
		out = append(out, s...)
		return append(out, '\'')
	}
	s, quote := jsontree.Unquote(literal), '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	out = append(out, byte(quote))
	for len(s) > 0 {
		plain := 0
		for plain < len(s) && standsForItself[s[plain]] {
			plain++
		}
		out, s = append(out, s[:plain]...), s[plain:]
		if s == "" {
			break
		}
		r, size := DecodeRune(s)
		s = s[size:]
		switch {
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return append(out, byte(quote))
}

// standsForItself has the bytes that no repr escapes.
var standsForItself = func() (is [256]bool) {
	for c := byte(' '); c <= '~'; c++ {
		is[c] = c != '\\' && c != '\'' && c != '"'
	}
	return is
}()

// isPlain reports whether the inside of a JSON string reads the same in a repr.
func isPlain(s string) bool {
	for i := range len(s) {
		if !standsForItself[s[i]] {
			return false
		}
	}
	return true
}

func appendFloatRepr(out []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(out, "inf"...)
	case math.IsInf(f, -1):
		return append(out, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, f, 'f', -1, 64)
	if bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}
