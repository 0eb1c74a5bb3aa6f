package pytext

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Place is the part of a repr that a key or a leaf takes up.
type Place struct {
	Start, End int
	Path       string
}

// AppendRepr appends Python's repr() of the value.
func (v Value) AppendRepr(out []byte) []byte { return v.appendRepr(out, "", nil) }

// Layout is the repr without the paths that omit (which may be nil) selects, and
// the place of every key and leaf in it, in order.
func (v Value) Layout(omit func(path string) bool) (string, []Place) {
	l := layout{omit: omit}
	return string(v.appendRepr(nil, "", &l)), l.places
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

func (v Value) appendRepr(out []byte, path string, l *layout) []byte {
	start := len(out)
	raw := v.Raw()
	switch v.Kind() {
	case List, Dict:
		opening, closing := raw[0], raw[len(raw)-1]
		out = append(out, opening)
		out = v.appendItems(out, path, l)
		return append(out, closing)
	case String:
		out = appendStringRepr(out, raw)
	case Float:
		out = appendFloatRepr(out, v.Float())
	case None:
		out = append(out, "None"...)
	case Bool:
		if raw == "true" {
			out = append(out, "True"...)
		} else {
			out = append(out, "False"...)
		}
	case Int:
		if raw == "-0" {
			raw = "0"
		}
		out = append(out, raw...)
	}
	l.add(start, len(out), path)
	return out
}

func (v Value) appendItems(out []byte, path string, l *layout) []byte {
	first := true
	for i := v.node().child; i != 0; i = v.doc.nodes[i].next {
		item, itemPath := Value{v.doc, i}, ""
		if l != nil {
			itemPath = v.pathOf(path, item)
			if l.omit != nil && l.omit(itemPath) {
				continue
			}
		}
		if !first {
			out = append(out, ", "...)
		}
		first = false
		if v.Kind() == Dict {
			start := len(out)
			out = append(appendStringRepr(out, v.doc.text(item.node().key)), ": "...)
			l.add(start, len(out), itemPath)
		}
		out = item.appendRepr(out, itemPath, l)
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
	s, quote := Unquote(literal), '\''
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
