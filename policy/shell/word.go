package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Word is one word of a command.
type Word struct {
	// Text is the word's source.
	Text string
	// Value is the word without its quotes and escapes. Expansions stay in it as they were written.
	Value string
	// Has is the word's own quoting and expansions. It leaves out what is inside a substitution.
	Has Construct
}

// Literal reports whether Value is exactly what the program receives.
func (w Word) Literal() bool { return !w.Has.Any(Expansions) }

// A wordReader takes the quotes off a word's parts.
type wordReader struct {
	script string
	value  strings.Builder
	// unquoted has the characters that can form a glob or braces, and a placeholder for each quoted stretch.
	unquoted strings.Builder
	has      Construct
}

const placeholder = '_'

func readWord(script string, word *syntax.Word) Word {
	if word == nil || len(word.Parts) == 0 {
		return Word{}
	}
	text := source(script, word.Pos(), word.End())
	if !strings.ContainsAny(text, "\\'\"$`*?[{~(") {
		return Word{Text: text, Value: word.Lit()}
	}
	r := wordReader{script: script}
	for _, part := range word.Parts {
		r.readPart(part)
	}
	return Word{Text: text, Value: r.value.String(), Has: r.has | patternsIn(r.unquoted.String())}
}

func (r *wordReader) readPart(part syntax.WordPart) {
	if bare, ok := part.(*syntax.Lit); ok {
		r.readBare(bare.Value)
		return
	}
	r.unquoted.WriteByte(placeholder)
	switch part := part.(type) {
	case *syntax.SglQuoted:
		r.has |= Quotes
		if part.Dollar {
			r.has |= DollarQuotes
			r.value.WriteString(decodeEscapes(part))
		} else {
			r.value.WriteString(part.Value)
		}
	case *syntax.DblQuoted:
		r.has |= Quotes
		if part.Dollar {
			r.has |= DollarQuotes
		}
		for _, inner := range part.Parts {
			if text, ok := inner.(*syntax.Lit); ok {
				r.readDoubleQuoted(text.Value)
			} else {
				r.readExpansion(inner)
			}
		}
	default:
		r.readExpansion(part)
	}
}

func (r *wordReader) readBare(text string) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
			r.has |= Escape
			r.unquoted.WriteByte(placeholder)
		} else {
			r.unquoted.WriteByte(text[i])
		}
		r.value.WriteByte(text[i])
	}
}

func (r *wordReader) readDoubleQuoted(text string) {
	const escapable = "$`\"\\"
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0 {
			i++
			r.has |= Escape
		}
		r.value.WriteByte(text[i])
	}
}

func (r *wordReader) readExpansion(part syntax.WordPart) {
	r.has |= constructOf(part)
	r.value.WriteString(source(r.script, part.Pos(), part.End()))
}

// decodeEscapes gives the value of $'text'.
func decodeEscapes(quoted *syntax.SglQuoted) string {
	value, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{quoted}})
	if err != nil {
		return quoted.Value
	}
	return value
}

// patternsIn finds the expansions that the parser leaves as plain text.
func patternsIn(unquoted string) Construct {
	var has Construct
	if strings.HasPrefix(unquoted, "~") {
		has |= Tilde
	}
	if strings.ContainsAny(unquoted, "*?") || between(unquoted, "[", "]") != "" {
		has |= Glob
	}
	if inside := between(unquoted, "{", "}"); strings.Contains(inside, ",") || strings.Contains(inside, "..") {
		has |= Braces
	}
	return has
}

// between is the text from the first opening to the last closing.
func between(text, opening, closing string) string {
	_, rest, _ := strings.Cut(text, opening)
	return rest[:max(strings.LastIndex(rest, closing), 0)]
}

// source is the script's text between two positions. The parser's offsets can overshoot within backquotes.
func source(script string, from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(script))
	return script[min(int(from.Offset()), end):end]
}
