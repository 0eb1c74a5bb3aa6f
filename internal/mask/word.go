package mask

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is a shell word without its quotes. It remembers where it came from, so that a part of it can be hidden there.
type word struct {
	text string
	// at has, for each byte, the stretch of the source that spells it.
	at []span
}

func (w word) slice(start, end int) word { return word{w.text[start:end], w.at[start:end]} }

func (w word) from(start int) word { return w.slice(start, len(w.text)) }

func (w word) span() span {
	if w.text == "" {
		return span{}
	}
	return span{w.at[0].start, w.at[len(w.at)-1].end}
}

// A wordBuilder collects the parts of a word.
type wordBuilder struct {
	source string
	text   []byte
	at     []span
}

// add takes a stretch of the source, and drops each backslash before a character for which escaped is true.
func (b *wordBuilder) add(start, end int, escaped func(byte) bool) {
	end = min(end, len(b.source))
	for i := start; i < end; i++ {
		first := i
		if b.source[i] == '\\' && i+1 < end && escaped(b.source[i+1]) {
			i++
		}
		b.text, b.at = append(b.text, b.source[i]), append(b.at, span{first, i + 1})
	}
}

func unquoted(byte) bool         { return true }
func inSingleQuotes(byte) bool   { return false }
func inDoubleQuotes(c byte) bool { return strings.IndexByte("\"\\$`", c) >= 0 }

func (b *wordBuilder) addParts(parts []syntax.WordPart, escaped func(byte) bool) {
	for _, part := range parts {
		start, end := int(part.Pos().Offset()), int(part.End().Offset())
		parameter, isParameter := part.(*syntax.ParamExp)
		switch part := part.(type) {
		case *syntax.Lit:
			b.add(start, end, escaped)
		case *syntax.DblQuoted:
			b.addParts(part.Parts, inDoubleQuotes)
		case *syntax.SglQuoted:
			b.add(max(start, end-len(part.Value)-1), end-1, inSingleQuotes)
		default:
			if isParameter && parameter.Short {
				b.add(start, end, inSingleQuotes)
				continue
			}
			// The commands within an expansion are visited by themselves.
			whole := span{start, end}
			b.text, b.at = append(b.text, "${}"...), append(b.at, whole, whole, whole)
		}
	}
}

func (b *wordBuilder) word() word { return word{string(b.text), b.at} }
