// Package mask hides personal data and secrets in what woulddeny shows. It errs towards hiding: its patterns are looser
// than any detector's. But a reviewer has to read a command, so in one it hides the secret and leaves the rest.
//
// JSON is validated by the jsontext library and walked as a jsontree.Value, so that what is shown is what rules saw.
package mask

import (
	"math"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// Masker hides the built-in kinds of data, and whatever the detectors of any policy in this process find.
// All Maskers are alike, but for the nil one, which reveals everything.
type Masker struct{}

// Default is the Masker for whatever has no option to reveal.
func Default() *Masker { return &Masker{} }

// Unless is the Masker of a command that has --reveal.
func Unless(reveal bool) *Masker {
	if reveal {
		return nil
	}
	return Default()
}

// Shape turns digits into # and letters into x.
func Shape(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsNumber(r):
			return '#'
		case unicode.IsLetter(r):
			return 'x'
		}
		return r
	}, text)
}

// Text masks free text.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return hideIn("", text)
}

// Secrets masks only credentials, for a message whose paths and numbers the reader needs.
func Secrets(text string) string { return cover(text, secretsIn(text), nil) }

// hideIn finds secrets in the original text, since hiding one thing can take another's context away.
func hideIn(key, text string) string {
	return hideNumbers(key, hideEmails(cover(text, secretsIn(text), detected(text))))
}

// Again is for a text that another process has masked, which may not have known the policies of this one.
func (m *Masker) Again(text string) string {
	switch {
	case m == nil || len(ownPatterns()) == 0:
		return text
	case startsLikeJSON(text) && isJSON(text): // a detector may need a value whole, or without its escapes
		return m.JSON(text)
	}
	return cover(text, nil, detected(text))
}

// Value masks text that stands under the given key or path.
func (m *Masker) Value(path, text string) string {
	if m == nil {
		return text
	}
	trimmed := strings.TrimSpace(text)
	switch {
	case isSensitive(path):
		return Shape(text)
	case strings.HasSuffix(strings.ToLower(path), "name") && personsName.MatchString(trimmed):
		return Shape(text)
	case startsLikeJSON(trimmed):
		return m.json(path, trimmed)
	}
	return hideIn(path, text)
}

// JSON masks the keys and values of a JSON document, or any other text as text.
func (m *Masker) JSON(text string) string { return m.json("", text) }

func startsLikeJSON(text string) bool {
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

func isJSON(text string) bool {
	const mostLevels = 200 // as in a call; anything deeper is masked as text
	return !jsontree.Deeper(text, mostLevels) &&
		jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (m *Masker) json(path, text string) string {
	if m == nil || !isJSON(text) {
		return m.Text(text)
	}
	return string(m.appendJSON(nil, place{key: path}, jsontree.Parse(text), math.MaxInt32))
}

// appendJSON stops once out is longer than size.
func (m *Masker) appendJSON(out []byte, at place, v jsontree.Value, size int) []byte {
	raw := v.Raw()
	switch v.Kind() {
	case jsontree.Null, jsontree.Bool:
		return append(out, raw...)
	case jsontree.Array, jsontree.Object:
		opening, closing := raw[0], raw[len(raw)-1]
		out = append(out, opening)
		out = m.appendItems(out, at, v, size)
		return append(out, closing)
	case jsontree.Int, jsontree.Float:
		if m.Value(at.key, raw) == raw {
			return append(out, raw...)
		}
	}
	out, _ = jsontext.AppendQuote(out, m.Clipped(at.key, at.text(v), size)) // invalid UTF-8 becomes U+FFFD
	return out
}

func (m *Masker) appendItems(out []byte, at place, v jsontree.Value, size int) []byte {
	start, placeFor := len(out), placesBelow(at, v)
	for item := range v.Items() {
		if len(out) > size {
			break
		}
		if len(out) > start {
			out = append(out, ", "...)
		}
		if v.Kind() == jsontree.Object {
			out, _ = jsontext.AppendQuote(out, m.Text(item.Key()))
			out = append(out, ": "...)
		}
		out = m.appendJSON(out, placeFor(item), item, size)
	}
	return out
}
