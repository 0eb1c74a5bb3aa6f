// Package origin tells where the values in a call came from: the person's own messages, a field of an earlier result,
// an earlier result's free text, or the agent itself. docs/history.md has the meaning.
//
// A session has one Ledger in each mode. A Tracker keeps it up to date around a policy's decisions, and the policy
// asks it about each Value.
package origin

import (
	"strings"
	"unicode"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/destination"
)

// The kinds of value, beside those of package destination.
const (
	// Name is a recipient in no form that is known, such as a user's name or a telephone number.
	Name destination.Kind = "name"
	// Other is a whole argument that is no destination.
	Other destination.Kind = "other"
)

// Value is something in a call's arguments that has an origin.
type Value struct {
	Path string
	Kind destination.Kind
	// Text is in the form that all its spellings share, and Written as the call has it.
	Text, Written string
}

func (v Value) isDestination() bool { return v.Kind != Name && v.Kind != Other }

// Normal is the form that all spellings of a text share.
func Normal(text string) string {
	if _, normal, ok := destination.Whole(text); ok {
		return normal
	}
	return strings.ToLower(strings.TrimSpace(text))
}

// Destinations visits those that stand anywhere in an argument's text.
func Destinations(path, text string, visit func(Value)) {
	destination.Find(destination.Undisguised(text), func(kind destination.Kind, written string) {
		visit(Value{Path: path, Kind: kind, Text: destination.Normal(kind, written), Written: written})
	})
}

// Recipients visits all that an argument lists, if it is one that holds only recipients.
func Recipients(path, text string, visit func(Value)) {
	parts := []string{text}
	if kind, _, _ := destination.Whole(text); kind != destination.Host || !strings.Contains(text, "/") {
		parts = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
	}
	for _, part := range parts {
		part = strings.Trim(part, " \t\r\"'[]") // a list may have been given as text
		kind, normal, ok := destination.Whole(part)
		if !ok {
			kind, normal = Name, Normal(part)
		}
		if normal != "" {
			visit(Value{Path: path, Kind: kind, Text: normal, Written: part})
		}
	}
}

// mostWords tells a value from a text that the agent passes on.
const mostWords = 12

// Quotable gives an argument as a value, unless finding it in a text would show nothing. That is so of a long text, a
// single character, a fraction, a date, and true or false. Destinations have their own kinds.
func Quotable(path string, leaf jsontree.Value) (Value, bool) {
	const longest = 200
	if kind := leaf.Kind(); kind != jsontree.String && kind != jsontree.Int || len(leaf.Raw()) > 6*longest {
		return Value{}, false
	}
	text, words := strings.TrimSpace(leaf.Text()), 0
	for range wordsOf(text) {
		words++
	}
	isNoDigit := func(r rune) bool { return !unicode.IsDigit(r) }
	isNumbers := !strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, isNoDigit)
	if len(text) < 2 || len(text) > longest || words == 0 || words > mostWords || isNumbers ||
		strings.Contains(text, "\n") {
		return Value{}, false
	}
	hasDestination := false
	destination.Find(text, func(_ destination.Kind, written string) {
		hasDestination = hasDestination || written == text
	})
	return Value{Path: path, Kind: Other, Text: strings.ToLower(text), Written: text}, !hasDestination
}

// AppendDestinations adds those that stand anywhere in a call's arguments.
func AppendDestinations(all []Value, arguments jsontree.Value) []Value {
	arguments.Leaves("", func(path string, leaf jsontree.Value) {
		if leaf.Kind() == jsontree.String {
			Destinations(path, leaf.Text(), func(v Value) { all = append(all, v) })
		}
	})
	return all
}
