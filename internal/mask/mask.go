// Package mask hides personal data and secrets in what woulddeny shows. It errs
// towards hiding: its patterns are looser than any detector's.
//
// JSON is validated by the jsontext library and walked as a jsontree.Value, so that what is shown is what rules saw.
package mask

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask/detect"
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

func replace(text string, patterns []pattern) string {
	for _, p := range patterns {
		if p.with != "" {
			text = p.re.ReplaceAllString(text, p.with)
			continue
		}
		text = p.re.ReplaceAllStringFunc(text, func(match string) string {
			if dateAndHour.MatchString(match) || !strings.ContainsFunc(match, unicode.IsDigit) {
				return match
			}
			return Shape(match)
		})
	}
	return text
}

// Text masks free text.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return replace(cover(text, nil, detected(text)), inValues())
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

// Name masks an id, session, tool, agent or path. Names that differ stay different.
func (m *Masker) Name(name string) string {
	if m == nil {
		return name
	}
	masked := cover(name, nil, detected(name))
	if !isPlainName(name) {
		masked = hideInName(masked)
	}
	if masked == name {
		return name
	}
	return masked + Tag(name)
}

// Tag is the suffix that keeps a masked name distinct.
func Tag(name string) string { return fmt.Sprintf("~%.4x", sha256.Sum256([]byte(name))) }

// TagIn is the Tag at the end of a masked name, or "" if there is none.
func TagIn(masked string) string {
	at := strings.LastIndexByte(masked, '~')
	if at < 0 || len(masked)-at != len("~01234567") {
		return ""
	}
	return masked[at:]
}

// StandsFor reports whether masked is how Name showed this name, whichever policies were loaded at the time.
func StandsFor(masked, name string) bool {
	if tag := TagIn(masked); tag == "" || tag != Tag(name) {
		return false
	}
	// A tag is short, so the rest has to fit too. A word in brackets may stand for anything.
	shown := strings.TrimSuffix(masked, Tag(name))
	return Shape(shown) == Shape(name) || strings.Contains(shown, "[") && !isPlainName(name)
}

func hideInName(name string) string {
	return numberInName.ReplaceAllStringFunc(replace(name, inNames()), func(number string) string {
		const longestCard = 19
		if len(number) <= longestCard && detect.IsCard(number) {
			return Shape(number)
		}
		return number
	})
}

// mayHoldCard looks for as many digits as the shortest card has, with no more than one separator between two.
func mayHoldCard(name string) bool {
	const shortestCard = 13
	digits, afterDigit := 0, false
	for _, c := range []byte(name) {
		isDigit := '0' <= c && c <= '9'
		switch {
		case isDigit:
			digits++
		case !afterDigit || c != '_' && c != '-':
			digits = 0
		}
		if digits == shortestCard {
			return true
		}
		afterDigit = isDigit
	}
	return false
}

// isPlainName clears ordinary ids, of which an export has millions, without running a pattern.
func isPlainName(name string) bool {
	if strings.ContainsAny(name, "@%:=+. \t\r\n") || mayHoldCard(name) {
		return false
	}
	// A phone, card or social security number has three digits, a dash and at least two more.
	for i := 3; i+3 < len(name); i++ {
		if name[i] == '-' && allDigits(name[i-3:i]) && allDigits(name[i+1:i+3]) {
			return false
		}
	}
	return !slices.ContainsFunc(tokenMarks, func(mark string) bool { return strings.Contains(name, mark) })
}

func allDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// Names masks each of the names.
func (m *Masker) Names(names []string) []string {
	masked := make([]string, len(names))
	for i, name := range names {
		masked[i] = m.Name(name)
	}
	return masked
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
	return m.Text(text)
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
	return string(m.appendJSON(nil, path, jsontree.Parse(text), math.MaxInt32))
}

// appendJSON stops once out is longer than size.
func (m *Masker) appendJSON(out []byte, path string, v jsontree.Value, size int) []byte {
	raw := v.Raw()
	switch v.Kind() {
	case jsontree.Null, jsontree.Bool:
		return append(out, raw...)
	case jsontree.Array, jsontree.Object:
		opening, closing := raw[0], raw[len(raw)-1]
		out = append(out, opening)
		out = m.appendItems(out, path, v, size)
		return append(out, closing)
	case jsontree.Int, jsontree.Float:
		if m.Value(path, raw) == raw {
			return append(out, raw...)
		}
	}
	out, _ = jsontext.AppendQuote(out, m.Clipped(path, v.Text(), size)) // invalid UTF-8 becomes U+FFFD
	return out
}

func (m *Masker) appendItems(out []byte, path string, v jsontree.Value, size int) []byte {
	start, keyFor := len(out), keysBelow(path, v)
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
		out = m.appendJSON(out, keyFor(item), item, size)
	}
	return out
}
