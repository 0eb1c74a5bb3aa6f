// Package pyliteral reads what Python's repr() prints.
package pyliteral

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tidwall/gjson"
)

// deepest is the stated limit on the nesting of a call.
const deepest = 200

var errNoLiteral = errors.New("not a Python literal that JSON can hold")

// AsJSON converts what Python's repr() prints of dicts, lists, tuples, strings, numbers and constants.
// The error is [io.ErrUnexpectedEOF] if the text stops inside the value.
func AsJSON(text string) (string, error) {
	l := literal{rest: text}
	if err := l.value(1); err != nil {
		return "", err
	}
	if strings.TrimSpace(l.rest) != "" {
		return "", errNoLiteral
	}
	return string(l.json), nil
}

var keyword = regexp.MustCompile(`^,? ?[A-Za-z_]\w*=`)

// IsKeywordList reports whether a text is all pairs such as order=7, note='late', as Pydantic prints a model.
func IsKeywordList(text string) bool {
	l := literal{rest: text}
	for l.rest != "" {
		name := keyword.FindString(l.rest)
		l.rest = l.rest[len(name):]
		if name == "" || l.value(1) != nil {
			return false
		}
	}
	return true
}

// A literal is Python text on its way to JSON.
type literal struct {
	rest string
	json []byte
}

// peek skips space and gives the next byte, or 0 at the end.
func (l *literal) peek() byte {
	l.rest = strings.TrimLeft(l.rest, " \t\r\n")
	if l.rest == "" {
		return 0
	}
	return l.rest[0]
}

// take passes over the next byte if it is c.
func (l *literal) take(c byte) bool {
	if l.peek() != c {
		return false
	}
	l.rest = l.rest[1:]
	return true
}

// failure tells a text that has ended from one that goes on wrongly.
func (l *literal) failure() error {
	if l.rest == "" {
		return io.ErrUnexpectedEOF
	}
	return errNoLiteral
}

func (l *literal) value(depth int) error {
	switch {
	case depth >= deepest:
		return errNoLiteral
	case l.take('{'):
		return l.items("{}", '}', func() error { return l.member(depth + 1) })
	case l.take('['):
		return l.items("[]", ']', func() error { return l.value(depth + 1) })
	case l.take('('):
		return l.items("[]", ')', func() error { return l.value(depth + 1) })
	case l.peek() == '\'' || l.peek() == '"':
		return l.quoted()
	}
	return l.word()
}

// items reads up to the closing byte, and writes the items between JSON's brackets.
func (l *literal) items(brackets string, closing byte, item func() error) error {
	l.json = append(l.json, brackets[0])
	for first := true; !l.take(closing); first = false {
		if !first {
			l.json = append(l.json, ',')
		}
		if err := item(); err != nil {
			return err
		}
		if !l.take(',') && l.peek() != closing {
			return l.failure()
		}
	}
	l.json = append(l.json, brackets[1])
	return nil
}

func (l *literal) member(depth int) error {
	if next := l.peek(); next != '\'' && next != '"' {
		return l.failure()
	}
	if err := l.quoted(); err != nil {
		return err
	}
	if !l.take(':') {
		return l.failure()
	}
	l.json = append(l.json, ':')
	return l.value(depth)
}

// quoted reads a string. The escapes that repr() writes mean the same in Go, but that \xe9 is a character.
func (l *literal) quoted() error {
	const longestEscape = len(`\U0001f600`)
	quote, rest := l.rest[0], l.rest[1:]
	var text strings.Builder
	for rest != "" && rest[0] != quote {
		char, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil && len(rest) < longestEscape {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return errNoLiteral
		}
		text.WriteRune(char)
		rest = tail
	}
	if rest == "" {
		return io.ErrUnexpectedEOF
	}
	l.json, _ = jsontext.AppendQuote(l.json, text.String()) // invalid UTF-8 becomes U+FFFD
	l.rest = rest[1:]
	return nil
}

var constants = map[string]string{"True": "true", "False": "false", "None": "null"}

// word reads a number or a constant.
func (l *literal) word() error {
	end := strings.IndexAny(l.rest, ",:)]} \t\r\n")
	if end < 0 {
		end = len(l.rest)
	}
	word := l.rest[:end]
	l.rest = l.rest[end:]
	switch {
	case constants[word] != "":
		l.json = append(l.json, constants[word]...)
	case gjson.Parse(word).Type == gjson.Number && gjson.Valid(word):
		l.json = append(l.json, word...)
	default:
		return l.failure()
	}
	return nil
}
